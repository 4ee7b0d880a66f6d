"""The files in deploy/, held against the manual and the program."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["crimeforecast.service", "crimeforecast-run@.service"])
def test_a_unit_lets_sql_readers_in_and_the_manuals_exports_out(name):
    unit = dict(re.findall(r"(?m)^(\w+)=(.*)", (ROOT / "deploy" / name).read_text()))
    out = Path(re.search(r"--out (\S+)", unit["ExecStart"])[1])
    assert {Path("/var/lib", folder) for folder in unit["StateDirectory"].split()} == {out, out.parent}
    assert int(unit["StateDirectoryMode"], 8) & 0o007 == 0o001  # others pass through, and list nothing
    assert int(unit["UMask"], 8) & 0o007 == 0o007
    exports = re.findall(r'\[\[export]]\npath = "(.*?)"', (ROOT / "docs/exports.md").read_text())
    assert {str(Path(path).parent) for path in exports} == {unit["ReadWritePaths"].removeprefix("-")}


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_the_crontab_passes_a_secret_as_it_is_written(tmp_path):
    secret = "postgresql://a:p$HOME${HOME}`x`@/rms?a=1&b=2;c"
    (tmp_path / "secrets.env").write_text(f"RMS_URL={secret}\nOTHER='two # words'\n")
    (tmp_path / "program.py").write_text(
        "import atexit, os\nfrom crimeforecast.cli import main\n"
        "atexit.register(lambda: print(os.environ['RMS_URL'], os.environ['OTHER']))\nmain()"
    )
    nightly = re.search(
        r"(?m)^30 3 \* \* \* +crimeforecast (.*) \| logger", (ROOT / "deploy/crontab").read_text()
    )
    command = nightly[1].replace(
        "/opt/crimeforecast/bin/crimeforecast", f"{sys.executable} {tmp_path}/program.py"
    )
    command = re.sub("/(etc|var/lib)/crimeforecast", str(tmp_path), command)
    printed = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
    assert f"{secret} two # words" in printed


def test_the_container_is_handed_every_secret_of_the_mail():
    secrets = set(re.findall(r"CRIMEFORECAST_\w+", (ROOT / "docs/mail.md").read_text()))
    assert len(secrets) == 2
    assert secrets <= set(re.findall(r"\w+", (ROOT / "deploy/compose.yaml").read_text()))
