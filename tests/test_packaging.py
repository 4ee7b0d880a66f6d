"""What is imported is declared and pinned, and `make` takes PyTorch's CPU wheel where it can."""

import ast
import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
import zipfile
from contextlib import closing
from importlib.metadata import packages_distributions
from io import BytesIO
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.portal_server import Reply, Server

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINS = [
    line for line in (ROOT / "deploy/constraints.txt").read_text().splitlines() if not line.startswith("#")
]
PINNED = {canonicalize_name(name): version for name, _, version in (pin.partition("==") for pin in PINS)}


def declared(*extras):
    lines = [
        *PROJECT["dependencies"],
        *(line for extra in extras for line in PROJECT["optional-dependencies"][extra]),
    ]
    return {canonicalize_name(wanted.name): wanted for wanted in map(Requirement, lines)}


def imported(*folders):
    names = set()
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        if "node_modules" in file.parts:
            continue
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module.split(".")[0])
    return names - sys.stdlib_module_names - {"crimeforecast", "tests", "benchmarks", "docs"}


@pytest.mark.parametrize(
    ("folders", "extras"),
    [
        (["crimeforecast", "flows"], PROJECT["optional-dependencies"].keys() - {"test"}),
        (["tests", "benchmarks", "docs"], PROJECT["optional-dependencies"].keys()),
    ],
)
def test_what_is_imported_is_declared(folders, extras):
    owners, known = packages_distributions(), declared(*extras).keys()
    undeclared = [
        name
        for name in imported(*folders) & owners.keys()
        if not known & set(map(canonicalize_name, owners[name]))
    ]
    assert undeclared == []


def test_what_is_tested_is_pinned_within_its_bounds():
    assert [pin for pin in PINS if not re.fullmatch(r"[\w.-]+==[\w.]+", pin)] == []
    tested = declared("test").items()
    unpinned = [name for name, wanted in tested if name not in PINNED or PINNED[name] not in wanted.specifier]
    assert unpinned == [], "Run `make constraints`."


def index_with(version):
    """A package index that holds one empty wheel of torch."""
    wheel, name = BytesIO(), f"torch-{version}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as files:
        about = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\nRequires-Dist: not-on-this-index\n"
        files.writestr(f"torch-{version}.dist-info/METADATA", about)
        files.writestr(f"torch-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr(f"torch-{version}.dist-info/RECORD", "")
    listing = Reply(
        f'<!DOCTYPE html><a href="/{name}">{name}</a>'.encode(), headers={"Content-Type": "text/html"}
    )
    return Server(lambda request: wheel.getvalue() if request.path.endswith(".whl") else listing)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("make"), reason="needs make, on Linux")
@pytest.mark.parametrize("cpu_index", ["answers", "is blocked", "says nothing", "is skipped by CI"])
def test_make_takes_the_cpu_wheel_or_falls_back(tmp_path, cpu_index):
    usual = PINNED["torch"]
    with (
        closing(index_with(f"{usual}+cpu")) as cpu,
        closing(index_with(usual)) as pypi,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        if cpu_index == "is blocked":
            cpu.answer = lambda request: Reply(status=403)
        address = f"http://127.0.0.1:{silent.getsockname()[1]}" if cpu_index == "says nothing" else cpu.url
        environment = {
            "PATH": os.environ["PATH"],
            "CI": "true" if "CI" in cpu_index else "",
            "PIP_CONFIG_FILE": os.devnull,  # so that only these two indexes are asked
            "PIP_INDEX_URL": pypi.url,
            "PIP_TARGET": str(tmp_path),
            "PIP_NO_CACHE_DIR": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }
        command = ["make", "torch", f"BIN={Path(sys.executable).parent}", f"TORCH_INDEX={address}"]
        subprocess.run(command, cwd=ROOT, env=environment, check=True, timeout=120)
    version = f"{usual}+cpu" if cpu_index == "answers" else usual
    assert [path.name for path in tmp_path.glob("*.dist-info")] == [f"torch-{version}.dist-info"]
    assert bool(pypi.requests) == (cpu_index != "answers")
    assert bool(cpu.requests) == (cpu_index in ("answers", "is blocked"))
