"""Arrays computed for past periods, found again by the fingerprint of their inputs."""

import io

import numpy as np

from crimeforecast.store.database import Store

Arrays = dict[str, np.ndarray]


class Cache:
    def __init__(self, store: Store, forecast: str) -> None:
        self.store, self.forecast = store, forecast
        self._stored = {
            row["fingerprint"]: row["content"] for row in store.records("private.cache", forecast=forecast)
        }
        self._used: set[str] = set()

    def __contains__(self, fingerprint: str) -> bool:
        return fingerprint in self._stored

    def __getitem__(self, fingerprint: str) -> Arrays:
        self._used.add(fingerprint)
        return dict(np.load(io.BytesIO(self._stored[fingerprint]), allow_pickle=False))

    def __setitem__(self, fingerprint: str, arrays: Arrays) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        self._stored[fingerprint] = content.getvalue()
        self.store.insert(
            "private.cache", forecast=self.forecast, fingerprint=fingerprint, content=content.getvalue()
        )

    def drop_unused(self) -> None:
        for fingerprint in self._stored.keys() - self._used:
            self.store.delete("private.cache", forecast=self.forecast, fingerprint=fingerprint)
