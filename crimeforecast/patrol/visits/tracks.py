"""From pings in any order to each unit's track: where it stood, walked or drove. Places play no part yet.

A step leads from one ping to the next, so arrays of steps are one shorter than those of pings.
"""

from dataclasses import dataclass

import numpy as np

from crimeforecast.arrays import Columns

NOISE_M = 50  # two pings of a parked car are seldom further apart
LEAST_MOVE_M = 30  # the same for two means of several pings, whose errors do not wholly cancel
MEAN_S = 12  # frequent pings are averaged over this long on each side of a step
JUMP_M = 100  # a ping this far from both neighbours, which lie close together, is an error
FASTEST_M_S = 30  # a car's top speed
WALKING_M_S = 1.5
SLOWEST_PING_S = 150  # a longer step is a gap
LONGEST_GAP_S = 1800  # a device that is off while parked is bridged for this long
SPOT_M = 75  # a halt that wanders further is a walk


@dataclass(frozen=True, eq=False)
class Pings(Columns):
    """Reported positions, with an entry in each array for each."""

    unit: np.ndarray  # a number from 0
    time: np.ndarray  # in seconds
    xy: np.ndarray  # in metres, as x + iy
    patrol: np.ndarray  # False while the unit is on a call


@dataclass(frozen=True, eq=False)
class Tracks:
    """The pings in order, and what the unit was doing in each step between two of them."""

    pings: Pings  # by unit and time
    seconds: np.ndarray  # of each step; infinite from one unit to the next
    still: np.ndarray  # the steps in which the unit stayed where it was
    slow: np.ndarray  # those, and the steps at a walking pace
    spot: np.ndarray  # each ping's position; in a halt, the mean of the halt's

    @classmethod
    def of(cls, pings: Pings) -> "Tracks":
        """Sorts the pings, and drops repeated ones and GPS jumps."""
        pings = pings[np.lexsort((pings.xy.real, pings.time, pings.unit))]
        pings = pings[np.append(True, _step_seconds(pings) > 0)]
        for length in (1, 2, 3, 1):  # one jump can hide another beside it
            pings = pings[~_jumps(pings, length)]
        seconds = _step_seconds(pings)
        moved, averaged = _moves(pings, seconds)
        noise = np.maximum(NOISE_M / np.sqrt(averaged), LEAST_MOVE_M)
        patrol = pings.patrol[:-1] & pings.patrol[1:]
        still = patrol & (seconds <= LONGEST_GAP_S) & (moved < noise)
        walking = patrol & (seconds <= SLOWEST_PING_S) & (moved < noise + WALKING_M_S * seconds)
        return cls(pings, seconds, still, still | walking, _spots(pings.xy, still, seconds))


def _step_seconds(pings: Pings) -> np.ndarray:
    return np.where(np.diff(pings.unit) == 0, np.diff(pings.time), np.inf)


def _jumps(pings: Pings, length: int) -> np.ndarray:
    """A mask of the runs of `length` pings that lie far from both neighbours, which lie close together.

    Several rare pings may be a real stop up a side road, so a run must also be out of any car's reach.
    """
    seconds, metres = _step_seconds(pings), np.abs(np.diff(pings.xy))
    reach = JUMP_M if length == 1 else JUMP_M + FASTEST_M_S * seconds
    wild = (metres > reach) & (seconds <= 2 * SLOWEST_PING_S)
    out = np.flatnonzero(wild[:-length] & wild[length:])
    across = np.abs(pings.xy[out + length + 1] - pings.xy[out])
    out = out[across < np.minimum(metres[out], metres[out + length]) / 2]
    jumps = np.zeros(len(pings.xy), bool)
    jumps[out[:, None] + 1 + np.arange(length)] = True
    return jumps & pings.patrol  # a ping on a call stays, since it parts the time before from the time after


def _moves(pings: Pings, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each step, the distance between the mean positions before it and after it.

    Also returns the number of pings in whichever of the two means has fewer.
    """
    clock = np.append(0, np.minimum(seconds, 2 * MEAN_S).cumsum())
    sums = np.append(0, (pings.xy - pings.xy[:1]).cumsum())
    middle = np.arange(1, len(clock))
    first, end = clock.searchsorted(clock[:-1] - MEAN_S), clock.searchsorted(clock[1:] + MEAN_S, "right")
    before, after = (
        (sums[middle] - sums[first]) / (middle - first),
        (sums[end] - sums[middle]) / (end - middle),
    )
    return np.abs(after - before), np.minimum(middle - first, end - middle)


def _spots(xy: np.ndarray, still: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """One position for a whole halt, so that noise cannot carry a parked car in and out of a shape."""
    together = still.copy()
    for _ in range(3):  # noise cuts a halt into pieces, which are joined again
        halt = np.append(0, (~together).cumsum())
        pings = np.bincount(halt)
        middles = (np.bincount(halt, xy.real) + 1j * np.bincount(halt, xy.imag)) / pings
        close = (np.abs(np.diff(middles)) < NOISE_M) & (np.maximum(pings[:-1], pings[1:]) >= 3)
        together[~together] = close & (seconds[~together] <= SLOWEST_PING_S)
    return np.where(np.abs(xy - middles[halt]) < SPOT_M, middles[halt], xy)
