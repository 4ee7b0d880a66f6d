"""Chooses the hotspots of a backtest's dates. Workers do that while the next dates are being forecast."""

from collections import deque
from datetime import date

import numpy as np
import shapely
from scipy import sparse

from crimeforecast.forecasting.backtest.keys import Arrays, Cache, CacheKeys
from crimeforecast.forecasting.lists.request import list_request
from crimeforecast.forecasting.question import Question
from crimeforecast.hotspots.overlay import cell_shares
from crimeforecast.hotspots.request import Request
from crimeforecast.hotspots.selection import Selection, select_hotspots
from crimeforecast.incidents.known import Known
from crimeforecast.workers import MAX_LOCAL_PROCESSES, Job, Workers


class PastLists:
    """The hotspot lists of a backtest. Periods with the same `shape_date` share the first one's shapes."""

    def __init__(
        self, question: Question, keys: CacheKeys, cache: Cache, workers: Workers, *, elsewhere: bool
    ) -> None:
        self._question, self._keys, self._cache = question, keys, cache
        self._workers, self._elsewhere = workers, elsewhere
        self._jobs: deque[tuple[str, Job[Arrays]]] = deque()
        self._started: dict[date, tuple[str, np.ndarray]] = {}

    def start(self, shape_date: date, known: Known, prior: np.ndarray) -> None:
        """Start choosing hotspots from the cell forecast `prior`, unless that is done or under way."""
        if shape_date in self._started:
            return
        key = self._keys.hotspots(known.as_of, prior)
        self._started[shape_date] = key, prior
        if key not in self._cache:
            request = list_request(self._question, known, prior)
            self._jobs.append((key, self._workers.share(_select, request, elsewhere=self._elsewhere)))
        # Each job holds its incidents, so only a few may be under way.
        if self._elsewhere or (self._workers.fits_ahead and not self._question.inputs.incidents.is_large):
            self._wait(MAX_LOCAL_PROCESSES)
        else:
            self._wait(int(self._workers.fits_ahead))

    def selection(self, shape_date: date, prior: np.ndarray) -> Selection:
        """The hotspots, with their expected counts rescaled to the cell forecast `prior`."""
        self._wait(0)
        key, first_prior = self._started[shape_date]
        arrays = self._cache[key]
        shapes = shapely.from_wkb(arrays["wkb"].astype(object))
        expected = arrays["expected"]
        if not np.array_equal(prior, first_prior):
            under = sparse.csr_array((arrays["share"], arrays["under"]), shape=(len(shapes), len(prior)))
            expected = expected * (under @ prior + 1e-12) / (under @ first_prior + 1e-12)
        return Selection(shapes, expected, arrays["cells"], shape=arrays["shape"].item())

    def _wait(self, left: int) -> None:
        """Finishes all jobs but the newest `left`."""
        due = [self._jobs.popleft() for _ in range(len(self._jobs) - left)]
        # The workers go from the oldest on, so this process starts at the other end.
        for key, job in reversed(due):
            self._cache[key] = job()


def _select(request: Request) -> Arrays:
    selection = select_hotspots(request)
    under = cell_shares(request.grid, selection.shapes).tocoo()
    return {
        "wkb": shapely.to_wkb(selection.shapes, hex=True).astype(str),
        "expected": selection.expected,
        "cells": selection.cells,
        "shape": np.array(selection.shape),
        "under": np.array(under.coords),
        "share": under.data,
    }
