"""The share of a place's incidents that falls in each slot of the week.

    share of slot s at place h  ∝  city[s] * exp(sum over clues k of strength[k] * clue[h, s, k])

A clue is the log of how much more than the city's share some incidents put in that part of the week: the
place's own, its neighbours', those of its offences anywhere, or those of places like it. The strengths are
the non-negative ones that best predict the area's busiest cells in each of the last few years, from the years
before. If they predict no better than chance would, they are zero, and every place has the city's week.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize, sparse, special

from crimeforecast.arrays import looked_up
from crimeforecast.config.shifts import Shifts
from crimeforecast.grid import Grid
from crimeforecast.patrol.place_types import as_shares, typical_weeks
from crimeforecast.patrol.week import SlotShares, WeekTimes, slot_minutes

HALF_LIFE_DAYS, RECENT_HALF_LIFE_DAYS = 1000, 365
FOLDS, FOLD_DAYS, LEARNING_CELLS = 3, 365, 300
NEAR_CELLS, FAR_CELLS = 1.3, 4.0  # the widths of the surroundings
BUSY_CELL = 20  # incidents; a neighbour counts for no more, or one shop would speak for a whole quarter
CITY_PRIOR, LABEL_PRIOR = 100, 50  # incidents' worth of a plainer week
RIDGE = 50  # holds the strengths near zero where there are few incidents to learn from
LEAST_GAIN = 3  # in log likelihood; chance alone gains this much about one time in twenty
NEWTON_STEPS = 4
# Whose incidents; over which days a shift is pooled; and how many incidents' worth of the city is added.
CLUES = (
    ("own", "week", 8),
    ("own", "week", 50),
    ("own", "going out", 30),
    ("own", "days off", 30),
    ("own", "day", 60),
    ("recent", "week", 15),
    ("near", "week", 30),
    ("near", "days off", 50),
    ("near", "day", 100),
    ("far", "week", 100),
    ("far", "day", 300),
    ("offences", "day", 5),
    ("type", "day", 0),
)
GOING_OUT = (4 * 24 + 15) * 60, (6 * 24 + 15) * 60  # from Friday afternoon to Sunday afternoon


@dataclass(frozen=True, eq=False)
class Past:
    """What the incidents before one day say."""

    times: WeekTimes
    events: np.ndarray  # what each incident counts for
    day: int
    grid: Grid
    shifts: Shifts

    @cached_property
    def weights(self) -> np.ndarray:
        return self._decayed(HALF_LIFE_DAYS)

    @cached_property
    def city(self) -> np.ndarray:
        """The whole area's week. With few incidents it is close to its weekdays times its shifts."""
        seen, even = self.times.shares.total(self.weights).clip(0), slot_minutes(self.shifts)
        padded = (seen + len(seen) * as_shares(even)).reshape(7, -1)
        return as_shares(
            seen + CITY_PRIOR * as_shares(np.outer(padded.sum(axis=1), padded.sum(axis=0)).ravel())
        )

    @cached_property
    def label_weeks(self) -> np.ndarray:
        """Labels by slots: each offence's own week, in the whole area."""
        return as_shares(sums(self._labels, self.weights, self.times.shares) + LABEL_PRIOR * self.city)

    def label_counts(self, inside: sparse.csr_array) -> np.ndarray:
        """Places by labels."""
        return (_weighted(inside, self.weights) @ self._labels.T).toarray().clip(0)

    def clues(self, inside: sparse.csr_array, cells: np.ndarray) -> np.ndarray:
        """Places by slots by clues. `inside` is places by incidents, and `cells` has each place's."""
        times, weights, pools, plain = self.times, self.weights, _pools(self.shifts), self.city
        in_cells = members(times.cell, len(self.grid))
        used = np.flatnonzero(np.diff(in_cells.indptr))
        in_cells = in_cells[used]
        by_cell = sums(in_cells, weights, times.blurred)
        city = as_shares(by_cell.sum(axis=0) + len(plain) * plain)  # blurred, as what it is compared with
        by_cell *= BUSY_CELL / (by_cell.sum(axis=1, keepdims=True) + BUSY_CELL)
        typical = typical_weeks(
            by_cell=sums(in_cells, weights, times.shares),
            by_place=sums(inside, weights, times.shares),
            city=plain,
            same_shift=pools["week"],
        )
        seen = {
            "own": sums(inside, weights, times.blurred),
            "recent": sums(inside, self._decayed(RECENT_HALF_LIFE_DAYS), times.blurred),
            "near": _surroundings(self.grid, cells, NEAR_CELLS)[:, used] @ by_cell,
            "far": _surroundings(self.grid, cells, FAR_CELLS)[:, used] @ by_cell,
            "offences": self.label_counts(inside) @ self.label_weeks / plain * city,
            "type": typical / plain * city,
        }
        ratios = [
            as_shares(seen[whose] + prior * city) @ pools[days] / (city @ pools[days])
            for whose, days, prior in CLUES
        ]
        return np.log(np.stack(ratios, axis=-1))

    def _decayed(self, half_life_days: float) -> np.ndarray:
        age = (self.day - self.times.day).astype(np.float32)
        return self.events.astype(np.float32) * (age > 0) * np.exp2(-age.clip(0) / half_life_days)

    @cached_property
    def _labels(self) -> sparse.csr_array:
        return members(self.times.label, self.times.label.max(initial=0) + 1)


def learn_strengths(past: Past) -> np.ndarray:
    """One for each of the `CLUES`."""
    times = past.times
    fold_days = int(min(FOLD_DAYS, (past.day - times.day.min(initial=past.day)) / (FOLDS + 1)))
    in_cells, clues, cities, happened = members(times.cell, len(past.grid)), [], [], []
    for fold in range(1, FOLDS + 1):
        then = replace(past, day=past.day - fold * fold_days)
        cells = np.argsort(-(in_cells @ then.weights), kind="stable")[:LEARNING_CELLS]
        inside = in_cells[cells]
        held_out = past.events * (times.day >= then.day) * (times.day < then.day + fold_days)
        clues.append(then.clues(inside, cells))
        cities.append(np.tile(np.log(then.city), (len(cells), 1)))
        happened.append(sums(inside, held_out, times.shares))
    return fit_strengths(np.vstack(clues), np.vstack(cities), np.vstack(happened))


def fit_strengths(clues: np.ndarray, log_city: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """Multinomial regression with a ridge and no negative slope, by Newton's method."""
    strengths, totals = np.zeros(clues.shape[2]), happened.sum(axis=1, keepdims=True)
    for _ in range(NEWTON_STEPS):
        shares = special.softmax(log_city + clues @ strengths, axis=1)
        centred = (clues - shares[:, None] @ clues).reshape(-1, len(strengths))
        slope = happened.ravel() @ centred - RIDGE * strengths
        curve = centred.T @ (centred * (shares * totals).reshape(-1, 1)) + RIDGE * np.eye(len(strengths))
        root = np.linalg.cholesky(curve)
        strengths = optimize.nnls(root.T, np.linalg.solve(root, curve @ strengths + slope))[0]
    gain = np.sum(happened * (special.log_softmax(log_city + clues @ strengths, axis=1) - log_city))
    return strengths * (gain >= LEAST_GAIN)


def week_shares(past: Past, inside: sparse.csr_array, cells: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Places by slots; each row adds up to one."""
    if not strengths.any():
        return np.tile(past.city, (len(cells), 1))
    return special.softmax(np.log(past.city) + past.clues(inside, cells) @ strengths, axis=1)


def members(group: np.ndarray, groups: int) -> sparse.csr_array:
    """Groups by incidents, from each incident's group, or -1 for none."""
    held = np.flatnonzero(group >= 0)
    return sparse.csr_array((np.ones(len(held), np.float32), (group[held], held)), shape=(groups, len(group)))


def sums(groups: sparse.csr_array, weights: np.ndarray, shares: SlotShares) -> np.ndarray:
    """Groups by slots. Retractions take nothing below zero."""
    incidents = groups.indices
    entries = (
        looked_up(weights, incidents).astype(np.float32),
        looked_up(shares.window, incidents),
        groups.indptr,
    )
    by_window = sparse.csr_array(entries, shape=(groups.shape[0], len(shares.by_window)))
    return (by_window @ shares.by_window).clip(0).astype(float)


def _weighted(groups: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    entries = weights[groups.indices].astype(np.float32), groups.indices, groups.indptr
    return sparse.csr_array(entries, shape=groups.shape)


def _surroundings(grid: Grid, cells: np.ndarray, width: float) -> sparse.csr_array:
    """`cells` by all cells: a bell around each."""
    reach = int(2.5 * width)
    up, across = np.indices((2 * reach + 1,) * 2).reshape(2, -1)
    padded = np.pad(grid.index_raster, reach, constant_values=-1)
    neighbours = padded[grid.rows[cells, None] + up, grid.columns[cells, None] + across]
    bell = np.exp(-0.5 * ((up - reach) ** 2 + (across - reach) ** 2) / width**2) * (neighbours >= 0)
    rows = (bell.ravel(), neighbours.clip(0).ravel(), np.arange(len(cells) + 1) * len(up))
    return sparse.csr_array(rows, shape=(len(cells), len(grid)))


def _pools(shifts: Shifts) -> dict[str, np.ndarray]:
    """Slots by slots: whether two are the same shift on any day, in one part of the week, or on one day."""
    lengths = slot_minutes(shifts)
    middle = shifts.starts[0] + lengths.cumsum() - lengths / 2
    weekday, shift = np.divmod(np.arange(len(lengths)), len(shifts))
    parts = {
        "week": 0 * weekday,
        "going out": (middle >= GOING_OUT[0]) & (middle < GOING_OUT[1]),
        "days off": weekday >= 5,
        "day": weekday,
    }
    return {name: (shift[:, None] == shift) & (part[:, None] == part) for name, part in parts.items()}
