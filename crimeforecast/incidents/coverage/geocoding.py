"""Stretches in which fewer rows than usual were given a position."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

CHANGE_COST = 25.0  # log odds; batches of rows fail together, so this is twice what independent rows need
USUAL_DAYS = 90  # the usual rate is the best that was kept up for this long
NOTABLE_SHARE, NOTABLE_DAYS = 0.95, 7  # a smaller loss, or a shorter one that has ended, changes no forecast
STEP = 0.02  # shares are rounded, so that a judgement of old days stays the same from night to night


def geocoding_losses(located: np.ndarray, rows: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """From both counts a day: each stretch's start, end, and share of the usual rate."""
    if not 0 < located.sum() < rows.sum():
        return
    running = np.zeros((2, len(rows) + 1))
    np.cumsum([located, rows], axis=1, out=running[:, 1:])
    edges = _changes(running)
    found, total = np.diff(running[:, edges])
    rates = found / total
    usual = rates[(np.diff(edges) >= USUAL_DAYS) | (total >= total.max() / 2)].max()
    shares = [round(rate / usual / STEP) * STEP if rate < NOTABLE_SHARE * usual else 1 for rate in rates]
    for share, alike in groupby(zip(shares, pairwise(edges), strict=True), key=lambda stretch: stretch[0]):
        spans = [span for _, span in alike]
        start, end = spans[0][0], spans[-1][1]
        if share < 1 and (end - start >= NOTABLE_DAYS or end == len(rows)):
            yield start, end, round(share, 2)


def _changes(running: np.ndarray) -> list[int]:
    """The days on which the rate changed, and both ends, by binary segmentation."""
    edges = [0, running.shape[1] - 1]
    stretches = [(edges[0], edges[1])]
    while stretches:
        start, end = stretches.pop()
        before, whole = running[:, start:end] - running[:, [start]], running[:, [end]] - running[:, [start]]
        gain = _log_likelihood(*before) + _log_likelihood(*(whole - before)) - _log_likelihood(*whole)
        if gain.max() > CHANGE_COST:
            edges.append(start + int(gain.argmax()))
            stretches += [(start, edges[-1]), (edges[-1], end)]
    return sorted(edges)


def _log_likelihood(located: np.ndarray, rows: np.ndarray) -> np.ndarray:
    rate = np.clip(located / np.maximum(rows, 1e-9), 1e-9, 1 - 1e-9)
    return located * np.log(rate) + (rows - located) * np.log1p(-rate)
