"""Arrays computed for past periods, found again by a digest of their inputs."""

import io
from collections.abc import Iterator, MutableMapping

import numpy as np

from crimeforecast.store.database import Store

Arrays = dict[str, np.ndarray]


class StoredCache(MutableMapping[str, Arrays]):
    """`program` names the code and libraries at work. What others have left is not found."""

    def __init__(self, store: Store, forecast: str, program: str) -> None:
        self._store, self._forecast, self._program = store, forecast, program
        store.execute("forecast/drop_other_programs", program=program)
        self._stored = {
            row["fingerprint"]: row["content"] for row in store.records("private.cache", forecast=forecast)
        }
        self._used: set[str] = set()

    def __contains__(self, key: object) -> bool:
        return key in self._stored

    def __getitem__(self, key: str) -> Arrays:
        self._used.add(key)
        return dict(np.load(io.BytesIO(self._stored[key]), allow_pickle=False))

    def __setitem__(self, key: str, arrays: Arrays) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        self._stored[key] = content.getvalue()
        self._store.insert(
            "private.cache",
            forecast=self._forecast,
            program=self._program,
            fingerprint=key,
            content=self._stored[key],
        )

    def __delitem__(self, key: str) -> None:
        del self._stored[key]
        self._store.delete("private.cache", forecast=self._forecast, fingerprint=key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def drop_unused(self) -> None:
        """As many unused results stay as are in use, the newest first: a feed's lag comes and goes."""
        unused = [key for key in self._stored if key not in self._used]
        for key in unused[: max(len(unused) - len(self._used), 0)]:
            del self[key]
