"""Caches arrays that were computed for past periods in the store, under a hash of their inputs."""

import io
from collections import UserDict

import numpy as np

from crimeforecast.store.database import Store

Arrays = dict[str, np.ndarray]


class StoredCache(UserDict):
    """One forecast's cache: a dict from a key to named arrays, which is written through to the store.

    `program` identifies the code and libraries in use. Entries that any other version made are deleted.
    """

    def __init__(self, store: Store, forecast: str, program: str) -> None:
        self._store, self._forecast, self._program = store, forecast, program
        store.execute("forecast/drop_other_programs", program=program)
        rows = store.records("private.cache", forecast=forecast)
        self.data = {row["fingerprint"]: row["content"] for row in rows}
        self._used: set[str] = set()

    def __getitem__(self, key: str) -> Arrays:
        self._used.add(key)
        return dict(np.load(io.BytesIO(self.data[key]), allow_pickle=False))

    def __setitem__(self, key: str, arrays: Arrays) -> None:
        content = io.BytesIO()
        np.savez(content, **arrays)  # type: ignore[arg-type]  # no array is named `allow_pickle`
        self.data[key] = content.getvalue()
        origin = {"forecast": self._forecast, "program": self._program}
        self._store.insert("private.cache", fingerprint=key, content=self.data[key], **origin)

    def drop_unused(self) -> None:
        """Deletes the oldest entries that this run has not read, but keeps as many as it has read.

        The spare ones are needed again when a feed's lag comes and goes.
        """
        unused = [key for key in self.data if key not in self._used]
        for key in unused[: max(len(unused) - len(self._used), 0)]:
            del self.data[key]
            self._store.delete("private.cache", forecast=self._forecast, fingerprint=key)
