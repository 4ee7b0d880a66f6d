"""Starts a Prefect server for `serve`, so that a user need not install and run one.

The server runs in a thread of this process, so it never outlives it, and listens only on the loopback
address.
"""

import logging
import os
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from threading import Thread

import uvicorn
from prefect import settings

from crimeforecast.errors import CrimeForecastError

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
LOGIN_FILE = "crimeforecast-login"


@contextmanager
def local_server(port: int) -> Iterator[None]:
    """Runs a server on `port`. Prefect's clients use it inside the `with` block, as do child processes."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise CrimeForecastError(
            f"The Prefect server cannot listen on port {port}: {error.strerror}. Choose another with --port, "
            "or set PREFECT_API_URL to use a server that is running."
        ) from None
    # An office proxy cannot reach this machine's loopback.
    os.environ["no_proxy"] = f"{HOST},{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
    home, address = settings.get_current_settings().home, f"http://{HOST}:{port}"
    login = _login(home / LOGIN_FILE)
    changes = {
        settings.PREFECT_API_URL: f"{address}/api",
        settings.PREFECT_API_AUTH_STRING: login,
        settings.PREFECT_SERVER_API_AUTH_STRING: login,
        settings.PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: address,
        settings.PREFECT_SERVER_ANALYTICS_ENABLED: False,
        settings.PREFECT_SERVER_UI_API_URL: "/api",
        settings.PREFECT_SERVER_UI_STATIC_DIRECTORY: str(home / "ui"),
    }
    with listener, settings.temporary_settings(changes):
        from prefect.server.api.server import create_app

        log.info("Starting a Prefect server")
        server = uvicorn.Server(uvicorn.Config(create_app(final=True), log_level="error", lifespan="on"))
        thread = Thread(target=copy_context().run, args=(server.run, [listener]), daemon=True)
        thread.start()
        while not server.started:
            if not thread.is_alive():
                raise CrimeForecastError(f"The Prefect server did not start. Its files are in {home}.")
            time.sleep(0.1)
        log.info("Run history is at %s, and its login is in %s", address, home / LOGIN_FILE)
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(10)


def _login(file: Path) -> str:
    """The server's "user:password", which is made on first use and kept in a file that only this user can
    read.

    A login is needed because every local account can reach the loopback address, and whoever reaches the
    server can run code as this user.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(0o600)
    if not file.read_text().strip():
        file.write_text(f"admin:{secrets.token_urlsafe(24)}")
    return file.read_text().strip()
