"""Finds police desks among the busiest points, by how many of their rows are paperwork.

A desk is a police station whose address is put on reports of incidents elsewhere, making a false hotspot.

Paperwork is what people report at a counter, or officers write up there: lost property, fraud, arrests and
the other kinds of `words.PAPERWORK`. Each point's counts by kind go in, and the desks come out. A bank has
fraud and an airport has lost property, so a desk must usually stand out in two kinds at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from crimeforecast.incidents.desks.points import MIN_ROWS
from crimeforecast.incidents.desks.words import PAPERWORK

# One kind adds no more than the first share to a point's paperwork, unless it is common everywhere. It needs
# the second to stand out.
KIND_AT_MOST, KIND_AT_LEAST = 0.13, 0.05
# Only a police counter has this share of these kinds, so one of them is then enough.
COUNTER_KINDS, COUNTER_SHARE = ("lost and found property", "arrests", "assists"), 0.5


class Threshold(NamedTuple):
    """What a point's paperwork must reach for it to be a desk."""

    share: float  # of the point's rows
    ratio: float  # to the usual share
    p_value: float  # of so much paperwork at a point with the usual share


# Hundreds of points are tested every night, so chance must be all but ruled out.
STRICT = Threshold(share=0.25, ratio=2, p_value=1e-4)
# A department that records reports at some of its stations does so at all. So once several desks are found,
# other points that have at least SIMILAR_SIZE of their median rows need less.
LENIENT = Threshold(share=0.2, ratio=1.6, p_value=0.05)
DESKS_BEFORE_LENIENT, SIMILAR_SIZE = 3, 0.25
FALSE_DESKS = 0.1  # the number that may be expected to pass the lenient test by chance


def find_desks(
    counts: np.ndarray, elsewhere: np.ndarray, is_shop: np.ndarray
) -> Iterator[tuple[np.intp, str]]:
    """Each desk's row of `counts`, and the evidence in words.

    `counts` has a row for each point. Its first column counts the rows that are not paperwork, and the others
    each kind of `PAPERWORK`. `elsewhere` has the same columns, summed over the rest of the area. A point that
    `is_shop` is never a desk.
    """
    size = counts.sum(axis=1)
    shares = counts[:, 1:] / size[:, None]
    # If the other busy points are all shops, an estate would stand out from them, but not from homes.
    usual = np.maximum(shares.mean(axis=0), elsewhere[1:] / max(elsewhere.sum(), 1))
    capped = np.minimum(shares, np.maximum(KIND_AT_MOST, STRICT.ratio * usual)).sum(axis=1)
    counter = shares[:, np.isin(list(PAPERWORK), COUNTER_KINDS)].sum(axis=1) >= COUNTER_SHARE
    share = np.where(counter, shares.sum(axis=1), capped)
    p_value = bdtrc(np.ceil(share * size).astype(int) - 1, size, min(usual.sum(), 1))

    def passes(threshold: Threshold) -> np.ndarray:
        several = (shares >= np.maximum(KIND_AT_LEAST, threshold.ratio * usual)).sum(axis=1) >= 2
        far_above = share >= max(threshold.share, threshold.ratio * usual.sum())
        return far_above & (p_value <= threshold.p_value) & (several | counter) & ~is_shop

    desks = passes(STRICT)
    if desks.sum() >= DESKS_BEFORE_LENIENT:
        similar = ~desks & (size >= max(MIN_ROWS, SIMILAR_SIZE * np.median(size[desks])))
        desks |= passes(LENIENT) & similar & (p_value * similar.sum() <= FALSE_DESKS)
    for at in np.flatnonzero(desks):
        chief = [list(PAPERWORK)[kind] for kind in np.argsort(-shares[at])[:2] if shares[at, kind]]
        yield (
            at,
            f"{shares[at].sum():.0%} of its rows are paperwork, chiefly {' and '.join(chief)}, "
            f"against a usual {usual.sum():.0%}",
        )
