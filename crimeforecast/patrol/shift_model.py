"""A regression that predicts the share of a place's incidents that falls in each slot of the week.

Past incidents go in, and a row of shares for each place comes out. A slot is one shift on one weekday.

    share of slot s at place h  ∝  city[s] * exp(sum over k of coefficient[k] * feature[h, s, k])

Each feature is a log ratio: the share of some incidents that fell in that part of the week, over the city's
share. The incidents are the place's own, its neighbours', those of its offences anywhere, or those of places
like it. The coefficients are the non-negative ones that best predict the busiest cells in each of the last
few years from the years before. If they gain no more than chance would, they are set to zero, and every place
gets the city's shares.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize, sparse, special

from crimeforecast.arrays import take_in_batches
from crimeforecast.config.shifts import Shifts
from crimeforecast.grid import Grid
from crimeforecast.patrol.place_types import as_shares, typical_weeks
from crimeforecast.patrol.week import SlotShares, WeekTimes, slot_minutes

HALF_LIFE_DAYS, RECENT_HALF_LIFE_DAYS = 1000, 365
FOLDS, FOLD_DAYS, LEARNING_CELLS = 3, 365, 300
# Standard deviations, in cells, of two Gaussian kernels over a place's neighbours.
NEAR_CELLS, FAR_CELLS = 1.3, 4.0
BUSY_CELL = 20  # a neighbour's total is scaled to stay under this, so that one shop cannot dominate the rest
CITY_PRIOR, LABEL_PRIOR = 100, 50  # pseudo-counts that smooth the city's shares, and each offence's
RIDGE = 50  # holds the coefficients near zero where there are few incidents to learn from
LEAST_GAIN = 3  # in log likelihood; chance alone gains this much about one time in twenty
NEWTON_STEPS = 4
# Each feature names whose incidents it counts, the days over which a shift is pooled (see `_pools`), and the
# pseudo-count with which it is shrunk toward the city's shares.
FEATURES = (
    ("own", "week", 8),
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
GOING_OUT = (4 * 24 + 15) * 60, (6 * 24 + 15) * 60  # minutes of the week, from Friday 15:00 to Sunday 15:00


@dataclass(frozen=True, eq=False)
class PastIncidents:
    """The incidents before `day`, weighted toward recent ones, and the features that are made from them."""

    times: WeekTimes
    events: np.ndarray  # what each incident counts for
    day: int  # an ordinal; incidents on or after it get no weight
    grid: Grid
    shifts: Shifts

    @cached_property
    def weights(self) -> np.ndarray:
        return self._decayed(HALF_LIFE_DAYS)

    @cached_property
    def city(self) -> np.ndarray:
        """The whole area's share in each slot, shrunk toward the weekday's share times the shift's."""
        seen, even = self.times.shares.total(self.weights).clip(0), slot_minutes(self.shifts)
        padded = (seen + len(seen) * as_shares(even)).reshape(7, -1)
        return as_shares(
            seen + CITY_PRIOR * as_shares(np.outer(padded.sum(axis=1), padded.sum(axis=0)).ravel())
        )

    @cached_property
    def label_weeks(self) -> np.ndarray:
        """The share of each offence label's incidents (rows) in each slot (columns), in the whole area."""
        return as_shares(slot_totals(self._labels, self.weights, self.times.shares) + LABEL_PRIOR * self.city)

    def label_counts(self, inside: sparse.csr_array) -> np.ndarray:
        """The weighted count at each place (rows) of each label (columns). `inside` is as for `features`."""
        return (_weighted(inside, self.weights) @ self._labels.T).toarray().clip(0)

    def features(self, inside: sparse.csr_array, cells: np.ndarray) -> np.ndarray:
        """The value of each of the `FEATURES`, indexed by place, slot and feature.

        `inside` marks the incidents (columns) that lie in each place (rows). `cells` has each place's grid
        cell.
        """
        times, weights, pools, unblurred = self.times, self.weights, _pools(self.shifts), self.city
        in_cells = membership(times.cell, len(self.grid))
        used = np.flatnonzero(np.diff(in_cells.indptr))
        in_cells = in_cells[used]
        by_cell = slot_totals(in_cells, weights, times.blurred)
        city = as_shares(by_cell.sum(axis=0) + len(unblurred) * unblurred)  # blurred like the counts below
        by_cell *= BUSY_CELL / (by_cell.sum(axis=1, keepdims=True) + BUSY_CELL)
        typical = typical_weeks(
            by_cell=slot_totals(in_cells, weights, times.shares),
            by_place=slot_totals(inside, weights, times.shares),
            city=unblurred,
            same_shift=pools["week"],
        )
        seen = {
            "own": slot_totals(inside, weights, times.blurred),
            "recent": slot_totals(inside, self._decayed(RECENT_HALF_LIFE_DAYS), times.blurred),
            "near": _surroundings(self.grid, cells, NEAR_CELLS)[:, used] @ by_cell,
            "far": _surroundings(self.grid, cells, FAR_CELLS)[:, used] @ by_cell,
            "offences": self.label_counts(inside) @ self.label_weeks / unblurred * city,
            "type": typical / unblurred * city,
        }
        ratios = [
            as_shares(seen[whose] + prior * city) @ pools[days] / (city @ pools[days])
            for whose, days, prior in FEATURES
        ]
        return np.log(np.stack(ratios, axis=-1))

    def _decayed(self, half_life_days: float) -> np.ndarray:
        age = (self.day - self.times.day).astype(np.float32)
        return self.events.astype(np.float32) * (age > 0) * np.exp2(-age.clip(0) / half_life_days)

    @cached_property
    def _labels(self) -> sparse.csr_array:
        return membership(self.times.label, self.times.label.max(initial=0) + 1)


def learn_coefficients(past: PastIncidents) -> np.ndarray:
    """A coefficient for each of the `FEATURES`, fitted to predict `FOLDS` spans from their pasts."""
    times = past.times
    fold_days = int(min(FOLD_DAYS, (past.day - times.day.min(initial=past.day)) / (FOLDS + 1)))
    in_cells, features, cities, happened = membership(times.cell, len(past.grid)), [], [], []
    for fold in range(1, FOLDS + 1):
        then = replace(past, day=past.day - fold * fold_days)
        cells = np.argsort(-(in_cells @ then.weights), kind="stable")[:LEARNING_CELLS]
        inside = in_cells[cells]
        held_out = past.events * (times.day >= then.day) * (times.day < then.day + fold_days)
        features.append(then.features(inside, cells))
        cities.append(np.tile(np.log(then.city), (len(cells), 1)))
        happened.append(slot_totals(inside, held_out, times.shares))
    return fit_coefficients(np.vstack(features), np.vstack(cities), np.vstack(happened))


def fit_coefficients(features: np.ndarray, log_city: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """Multinomial ridge regression with non-negative coefficients, by Newton's method.

    `happened` has the counts to predict and `log_city` the offsets, both by place and slot. The result is all
    zeros unless it gains `LEAST_GAIN` over the offsets alone.
    """
    coefficients, totals = np.zeros(features.shape[2]), happened.sum(axis=1, keepdims=True)
    for _ in range(NEWTON_STEPS):
        shares = special.softmax(log_city + features @ coefficients, axis=1)
        centred = (features - shares[:, None] @ features).reshape(-1, len(coefficients))
        gradient = happened.ravel() @ centred - RIDGE * coefficients
        hessian = centred.T @ (centred * (shares * totals).reshape(-1, 1)) + RIDGE * np.eye(len(coefficients))
        root = np.linalg.cholesky(hessian)
        coefficients = optimize.nnls(root.T, np.linalg.solve(root, hessian @ coefficients + gradient))[0]
    gain = np.sum(happened * (special.log_softmax(log_city + features @ coefficients, axis=1) - log_city))
    return coefficients * (gain >= LEAST_GAIN)


def week_shares(
    past: PastIncidents, inside: sparse.csr_array, cells: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """The predicted share of each place's incidents (rows) in each slot (columns). Rows add up to one."""
    if not coefficients.any():
        return np.tile(past.city, (len(cells), 1))
    return special.softmax(np.log(past.city) + past.features(inside, cells) @ coefficients, axis=1)


def membership(group: np.ndarray, groups: int) -> sparse.csr_array:
    """A 0/1 matrix of groups by incidents. `group` has each incident's group, or -1 for none."""
    held = np.flatnonzero(group >= 0)
    return sparse.csr_array((np.ones(len(held), np.float32), (group[held], held)), shape=(groups, len(group)))


def slot_totals(groups: sparse.csr_array, weights: np.ndarray, shares: SlotShares) -> np.ndarray:
    """The weighted count of each group (rows) in each slot (columns), clipped at zero."""
    incidents = groups.indices
    entries = (
        take_in_batches(weights, incidents).astype(np.float32),
        take_in_batches(shares.window, incidents),
        groups.indptr,
    )
    by_window = sparse.csr_array(entries, shape=(groups.shape[0], len(shares.by_window)))
    return (by_window @ shares.by_window).clip(0).astype(float)


def _weighted(groups: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    entries = weights[groups.indices].astype(np.float32), groups.indices, groups.indptr
    return sparse.csr_array(entries, shape=groups.shape)


def _surroundings(grid: Grid, cells: np.ndarray, width: float) -> sparse.csr_array:
    """Gaussian weights from each of `cells` (rows) to every cell of the grid (columns)."""
    reach = int(2.5 * width)
    up, across = np.indices((2 * reach + 1,) * 2).reshape(2, -1)
    padded = np.pad(grid.index_raster, reach, constant_values=-1)
    neighbours = padded[grid.rows[cells, None] + up, grid.columns[cells, None] + across]
    kernel = np.exp(-0.5 * ((up - reach) ** 2 + (across - reach) ** 2) / width**2) * (neighbours >= 0)
    rows = (kernel.ravel(), neighbours.clip(0).ravel(), np.arange(len(cells) + 1) * len(up))
    return sparse.csr_array(rows, shape=(len(cells), len(grid)))


def _pools(shifts: Shifts) -> dict[str, np.ndarray]:
    """For each way of pooling days, a matrix that says which two slots are pooled.

    Only slots of the same shift are pooled: over the whole week, within or outside `GOING_OUT`, within the
    weekend or the working week, or not at all ("day").
    """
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
