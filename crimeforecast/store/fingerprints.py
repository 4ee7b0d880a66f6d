"""Digests of stored work. The program is an input too, so an upgrade never reuses older results."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

import crimeforecast
from crimeforecast.digests import digest

NUMERICAL_LIBRARIES = ("numpy", "scipy", "pandas", "shapely", "pyproj", "scikit-learn", "torch", "cubist")


def fingerprint(*parts: object) -> str:
    return digest(_program(), *parts)


@cache
def _program() -> str:
    package = Path(crimeforecast.__file__).parent
    files = sorted([*package.rglob("*.py"), *package.rglob("*.toml"), *(package / "sql").rglob("*.sql")])
    return digest([file.read_bytes() for file in files], [version(name) for name in NUMERICAL_LIBRARIES])
