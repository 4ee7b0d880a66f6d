"""Draws which hotspots of a trial get extra patrols on which days.

Hotspots that lie close together form a "neighbourhood", and are always treated alike. Both designs make
pairs, and a seeded coin picks the half of each pair that is patrolled. In a trial by days, a pair is one
neighbourhood on the same weekday of two consecutive weeks. In a trial by places, it is two neighbourhoods
that expect about as many incidents, for the whole trial.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

UNPAIRED = -1  # marks a hotspot's day that is randomised too, but has nothing to be compared with


@dataclass(frozen=True, eq=False)
class Assignment:
    """The outcome of the draw. Both arrays have a row for each hotspot and a column for each day."""

    pair: np.ndarray  # the number of its pair, from 0, or UNPAIRED
    patrol: np.ndarray  # whether it is to get patrols

    def by_pair(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sum of `values` in each pair's patrolled half, and in its other half."""
        paired = self.pair != UNPAIRED
        halves = 2 * self.pair[paired] + self.patrol[paired]
        sums = np.bincount(halves, values[paired], minlength=2 * (self.pair.max(initial=0) + 1))
        return sums[1::2], sums[::2]


def neighbourhoods(shapes: np.ndarray, reach: float) -> np.ndarray:
    """Numbers the shapes from 0, so that any two within `reach` of each other have the same number."""
    near = shapely.STRtree(shapes).query(shapes, "dwithin", distance=reach)
    return connected_components(coo_array((np.ones(near.shape[1]), tuple(near))), directed=False)[1]


def by_days(neighbourhood: np.ndarray, days: int, seed: int) -> Assignment:
    """Assigns the days of each hotspot, given the number of its `neighbourhood`.

    Every fortnight is balanced within place and weekday, so a trial that ends early is balanced too.
    """
    day = np.arange(days)
    first = np.where(day % 14 < 7, day, day - 7)
    # Days of a last, odd week have no like weekday to go with, so they go with each other.
    odd = day[first + 7 >= days]
    half = len(odd) // 2
    first[odd[len(odd) - half :]] = odd[:half]
    _, pair, members = np.unique(first, return_inverse=True, return_counts=True)
    pairs = neighbourhood[:, None] * len(members) + pair
    heads = _coins(seed, pairs.max() + 1)[pairs]
    return Assignment(np.where(members[pair] == 2, pairs, UNPAIRED), heads == (first == day))


def by_places(neighbourhood: np.ndarray, expected: np.ndarray, days: int, seed: int) -> Assignment:
    """Assigns whole neighbourhoods, paired in order of their `expected` incidents.

    If their number is odd, the quietest is left unpaired.
    """
    order = np.argsort(-np.bincount(neighbourhood, expected), kind="stable")
    rank = np.argsort(order)[neighbourhood]
    patrol = _coins(seed, len(order))[rank // 2] == (rank % 2 == 0)
    pair = np.where(rank < len(order) // 2 * 2, rank // 2, UNPAIRED)
    return Assignment(pair[:, None].repeat(days, axis=1), patrol[:, None].repeat(days, axis=1))


def _coins(seed: int, count: int) -> np.ndarray:
    return np.random.default_rng(seed).random(count) < 0.5
