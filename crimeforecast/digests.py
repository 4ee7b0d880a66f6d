"""Short digests that tell whether the inputs of a piece of work have changed."""

import hashlib

import numpy as np
from pydantic import BaseModel


def digest(*parts: object) -> str:
    """A 32-character hash of the parts: arrays, bytes, pydantic models, plain values or sequences of them."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            content = np.ascontiguousarray(part).tobytes()
        elif isinstance(part, list | tuple | np.ndarray):
            content = digest(*part).encode()
        elif isinstance(part, BaseModel):
            content = part.model_dump_json().encode()
        else:
            content = part if isinstance(part, bytes) else repr(part).encode()
        whole.update(b"%d:" % len(content))
        whole.update(content)
    return whole.hexdigest()[:32]
