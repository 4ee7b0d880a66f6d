"""Finds a morning's flare-ups among the cases, by trying circles and spans of days.

A kind of offence is a category, or one label. A circle's usual share of a kind is that of its last three
years, or of its last months if those were clearly busier. The count that is due is that share of the whole
area's cases of the same days, which allows for seasons, citywide surges and reports still to come. Counts are
negative binomial.

Positions lie on a lattice, and a key holds a case's kind, row and column. With the keys in order, the cases
in a circle are a few runs, one for each row, so the work does not depend on the area's size.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from crimeforecast.flare_ups.cases import Cases

STEP_M = 25  # of the lattice
RADII = np.array([2, 4, 6, 8])  # in steps: from one address to two or three blocks each way
SPANS_DAYS = np.array([4, 7, 14, 21])
FEWEST_CASES = 3
# A flare-up is over after so many days with no new report, or after a week with no new incident.
QUIET_DAYS, OVER_DAYS = 4, 7
USUAL_DAYS, LATELY_DAYS = 1095, 112
LATELY_PRIOR = 5  # incidents at the long-run rate, which the last months must outweigh
DRIFT = 0.15  # the relative variance of a circle's true rate
LEAST_EXPOSURE = 0.25  # ground that the feed has covered for less of the past has no usual rate
# The chance below which a week in a circle of 150 m is a flare-up. It is lower for a wider or longer one.
CHANCE, CHANCE_RADIUS, CHANCE_DAYS = 1e-4, 6, 7
ROW, KIND = 1 << 22, 1 << 44


@dataclass(frozen=True, eq=False)
class FlareUp:
    cases: np.ndarray  # indices in `Cases`
    centre: int  # as a key
    radius: int
    share: float  # the circle's usual share of the area's cases of this kind
    usual: float  # the cases due there since the first of them


class Scanner:
    """Prepared once, and then asked about any morning up to the cases' own. Days are ordinals."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        # A label that is alone in its category would only repeat it.
        category_of = np.zeros(cases.label.max(initial=0) + 1, int)
        category_of[cases.label] = cases.category
        labels_in = np.bincount(category_of, np.bincount(cases.label, minlength=1) > 0)
        by_label = np.flatnonzero(~cases.one_kind | (labels_in[cases.category] > 1))
        by_category = np.flatnonzero(cases.one_kind)
        case = np.concatenate([by_label, by_category])
        kind = np.concatenate(
            [cases.label[by_label], cases.category[by_category].astype(int) + len(category_of)]
        )
        column, row = ((metres // STEP_M).astype(np.int64) + 4 * RADII[-1] for metres in (cases.x, cases.y))
        keys = kind.astype(np.int64) * KIND + (row * ROW + column)[case]
        order = np.argsort(keys, kind="stable")
        self._keys, self._case = keys[order], case[order].astype(np.int32)
        self._day, self._reported = cases.day[self._case], cases.reported[self._case]

    def on(self, morning: int, categories: np.ndarray | None = None, lag: int = 0) -> list[FlareUp]:
        """Best first. No two share a case. Where a feed runs behind, `morning` is `lag` days before today."""
        age, known = morning - self._day, self._reported < morning + lag
        if categories is not None:
            known &= np.isin(self.cases.category, categories)[self._case]
        past = known & (age > SPANS_DAYS[-1])
        usual, lately = (self._keys[past & (age <= days)] for days in (USUAL_DAYS, LATELY_DAYS))
        recent = np.flatnonzero(known & ~past)
        recent = recent[self.cases.dated[self._case[recent]]]
        found = [each for radius in RADII for each in self._unusual(morning, recent, radius, usual, lately)]
        found.sort(key=lambda each: each[0])
        return _distinct([flare_up for _, flare_up in found])

    def following(self, flare_ups: list[FlareUp], morning: int, days: int) -> np.ndarray:
        """For each, its circle's cases of its kind in the days from `morning`, and the usual number."""
        keys = self._keys[(self._day >= morning) & (self._day < morning + days)]
        counts = np.zeros((len(flare_ups), 2))
        for row, each in enumerate(flare_ups):
            centre = np.array([each.centre])
            counts[row] = _within(keys, centre, each.radius)[0], each.share * _of_kind(keys, centre)[0]
        return counts

    def _unusual(
        self, morning: int, recent: np.ndarray, radius: int, usual: np.ndarray, lately: np.ndarray
    ) -> Iterator[tuple[float, FlareUp]]:
        """The circles and spans that pass, each with its chance. `recent` are positions among the keys."""
        keys, age, case = self._keys[recent], morning - self._day[recent], self._case[recent]
        fresh = (age <= OVER_DAYS) & (morning - self._reported[recent] <= QUIET_DAYS)
        centres, circle, member = _circles(keys, fresh, radius)
        cases = np.array([np.bincount(circle, age[member] <= days, len(centres)) for days in SPANS_DAYS])
        totals = np.array([_of_kind(keys[age <= days], centres) for days in SPANS_DAYS])

        exposure = np.zeros(len(centres))
        np.maximum.at(exposure, circle, self.cases.exposure[case[member]])
        # One incident more, so that ground with no past is rare and not impossible.
        seen = _within(usual, centres, radius) + 1
        share = seen / (_of_kind(usual, centres) + 1) / exposure.clip(LEAST_EXPOSURE)
        late_seen, late_total = _within(lately, centres, radius), _of_kind(lately, centres)
        share = np.maximum(share, (late_seen + LATELY_PRIOR) / (late_total + LATELY_PRIOR / share))
        due, size = share * totals, 1 / (1 / seen + DRIFT)
        chance = betainc(cases.clip(1), size, due / (due + size))
        chance *= SPANS_DAYS[:, None] / CHANCE_DAYS * radius / CHANCE_RADIUS
        passing = (chance < CHANCE) & (cases >= FEWEST_CASES) & (exposure >= LEAST_EXPOSURE)

        for span, at in zip(*np.nonzero(passing), strict=True):
            inside = member[slice(*circle.searchsorted([at, at + 1]))]
            inside = inside[age[inside] <= SPANS_DAYS[span]]
            if fresh[inside].any():
                since_first = _of_kind(keys[age <= age[inside].max()], centres[[at]])[0]
                found = FlareUp(
                    np.sort(case[inside]), centres[at], radius, share[at], share[at] * since_first
                )
                yield chance[span, at], found


def _circles(keys: np.ndarray, fresh: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres, half a radius apart, whose circles hold a fresh case and enough others.

    With them, each pair of such a circle and a case in it, as indices in order of circle.
    """
    spacing, steps = radius // 2, np.arange(-2, 4)
    east, north = (steps * spacing - (axis % ROW % spacing)[:, None] for axis in (keys, keys // ROW))
    member, row, column = np.nonzero(north[:, :, None] ** 2 + east[:, None, :] ** 2 <= radius * (radius + 1))
    centre = keys[member] + north[member, row] * ROW + east[member, column]
    order = np.argsort(centre)
    centre, member = centre[order], member[order]
    circle = np.cumsum(np.diff(centre, prepend=centre[:1]) > 0)
    kept = ((np.bincount(circle) >= FEWEST_CASES) & (np.bincount(circle, fresh[member]) > 0))[circle]
    centres, circle = np.unique(centre[kept], return_inverse=True)
    return centres, circle, member[kept]


def _within(keys: np.ndarray, centres: np.ndarray, radius: int) -> np.ndarray:
    """How many of the sorted keys are in each circle."""
    north = np.arange(-radius, radius + 1)[:, None]
    middles, reach = centres + north * ROW, np.sqrt(radius * (radius + 1) - north**2).astype(int)
    return (keys.searchsorted(middles + reach, "right") - keys.searchsorted(middles - reach)).sum(axis=0)


def _of_kind(keys: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """How many of the sorted keys are of each circle's kind."""
    first = centres // KIND * KIND
    return keys.searchsorted(first + KIND) - keys.searchsorted(first)


def _distinct(best_first: list[FlareUp]) -> list[FlareUp]:
    """Each that shares no case with a better one, grown to the largest that holds all its cases."""
    sets = [frozenset(each.cases.tolist()) for each in best_first]
    kept, taken = [], set[int]()
    for own in sets:
        if taken.isdisjoint(own):
            holding = [at for at, other in enumerate(sets) if own <= other and taken.isdisjoint(other)]
            largest = max(holding, key=lambda at: len(sets[at]))
            kept.append(best_first[largest])
            taken |= sets[largest]
    return kept
