"""Short digests that tell whether the inputs of a piece of work have changed."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel

import crimeforecast


def fingerprint(*parts: object) -> str:
    """Digest arrays, bytes, configuration tables, plain values, and sequences of them.

    The program's own code is an input too, so an upgrade never reuses an older release's results.
    """
    digest = hashlib.sha256(_code_digest())
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            content = np.ascontiguousarray(part).tobytes()
        elif isinstance(part, list | tuple | np.ndarray):
            content = fingerprint(*part).encode()
        elif isinstance(part, BaseModel):
            content = part.model_dump_json().encode()
        else:
            content = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(b"%d:" % len(content))
        digest.update(content)
    return digest.hexdigest()[:32]


@cache
def _code_digest() -> bytes:
    package = Path(crimeforecast.__file__).parent
    files = sorted([*package.rglob("*.py"), *(package / "sql").rglob("*.sql")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
