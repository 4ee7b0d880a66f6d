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
    """The hotspot lists of a backtest. Call `start` for each date, oldest first, and then `selection`.

    Shapes are slow to fit, so periods may share them. A `shape_date` names a group of periods, which all get
    the shapes of the first one that was started. It is a period's own as-of date if nothing is shared.

    If `elsewhere`, hotspots are chosen in the workers' pool. Otherwise they are chosen in this process, or in
    the fitter if there is one. The fitter is the one extra process that `workers` keeps for fitting models.
    """

    def __init__(
        self, question: Question, keys: CacheKeys, cache: Cache, workers: Workers, *, elsewhere: bool
    ) -> None:
        self._question, self._keys, self._cache = question, keys, cache
        self._workers, self._in_pool = workers, elsewhere
        self._jobs: deque[tuple[str, Job[Arrays]]] = deque()  # each with its cache key, oldest first
        self._started: dict[date, tuple[str, np.ndarray]] = {}  # each shape date's cache key and `prior`

    def start(self, shape_date: date, known: Known, prior: np.ndarray) -> None:
        """Start choosing hotspots from the cell forecast `prior`, unless that is done or under way.

        It waits for older jobs if too many are unfinished.
        """
        if shape_date in self._started:
            return
        key = self._keys.hotspots(known.as_of, prior)
        self._started[shape_date] = key, prior
        if key not in self._cache:
            request = list_request(self._question, known, prior)
            self._jobs.append((key, self._workers.share(_select, request, elsewhere=self._in_pool)))
        has_fitter = self._workers.fits_ahead
        # Each unfinished job holds its incidents in memory, so a large city queues just one for the fitter.
        if self._in_pool or (has_fitter and not self._question.inputs.incidents.is_large):
            self._finish_jobs(leave=MAX_LOCAL_PROCESSES)
        else:
            self._finish_jobs(leave=1 if has_fitter else 0)

    def selection(self, shape_date: date, prior: np.ndarray) -> Selection:
        """The hotspots of a `shape_date`, with their expected counts rescaled to the cell forecast `prior`.

        Each count changes in proportion to the forecast for the parts of cells that its hotspot covers.
        """
        self._finish_jobs(leave=0)
        key, first_prior = self._started[shape_date]
        arrays = self._cache[key]
        shapes = shapely.from_wkb(arrays["wkb"].astype(object))
        expected = arrays["expected"]
        if not np.array_equal(prior, first_prior):
            shares = sparse.csr_array((arrays["share"], arrays["under"]), shape=(len(shapes), len(prior)))
            expected = expected * (shares @ prior + 1e-12) / (shares @ first_prior + 1e-12)
        return Selection(shapes, expected, arrays["cells"], shape=arrays["shape"].item())

    def _finish_jobs(self, leave: int) -> None:
        """Finishes all jobs but the newest `leave`, and caches their results."""
        due = [self._jobs.popleft() for _ in range(len(self._jobs) - leave)]
        # This process does any job that the fitter has not begun, and the fitter starts with the oldest.
        for key, job in reversed(due):
            self._cache[key] = job()


def _select(request: Request) -> Arrays:
    """The chosen hotspots, as arrays that the cache can hold.

    "under" and "share" are the coordinates and values of `cell_shares`, a sparse matrix of hotspots by cells.
    """
    selection = select_hotspots(request)
    shares = cell_shares(request.grid, selection.shapes).tocoo()
    return {
        "wkb": shapely.to_wkb(selection.shapes, hex=True).astype(str),
        "expected": selection.expected,
        "cells": selection.cells,
        "shape": np.array(selection.shape),
        "under": np.array(shares.coords),
        "share": shares.data,
    }
