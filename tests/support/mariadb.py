"""A MariaDB server of the tests' own, on a socket in a temporary folder."""

import getpass
import os
import shutil
import subprocess
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import pytest
from sqlalchemy import URL


@contextmanager
def mariadb():
    """Yields its URL."""
    server = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not server:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("MariaDB is not installed")
    with TemporaryDirectory() as folder:  # pytest's own folders are too long for a socket
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, capture_output=True)
        serve = [server, *options, f"--socket={folder}/socket", "--skip-networking"]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("ready for connections" in line for line in process.stderr)
                yield URL.create(
                    "mysql+pymysql", "root", database="test", query={"unix_socket": f"{folder}/socket"}
                )
            finally:
                process.kill()
