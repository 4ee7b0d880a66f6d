"""Hashes the inputs of stored work, so that a later run can tell whether to do it again.

The program's own code and numerical libraries count as inputs, so an upgrade never reuses older results.
"""

from functools import cache
from importlib.metadata import version
from pathlib import Path

import crimeforecast
from crimeforecast.digests import digest

NUMERICAL_LIBRARIES = ("numpy", "scipy", "pandas", "shapely", "pyproj", "scikit-learn", "torch", "cubist")


def fingerprint(*parts: object) -> str:
    """A hash of the `parts` and of this version of the program."""
    return digest(_program(), *parts)


@cache
def _program() -> str:
    package = Path(crimeforecast.__file__).parent
    files = sorted([*package.rglob("*.py"), *package.rglob("*.toml"), *(package / "sql").rglob("*.sql")])
    return digest([file.read_bytes() for file in files], [version(name) for name in NUMERICAL_LIBRARIES])
