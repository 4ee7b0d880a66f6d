"""Finds a morning's flare-ups among the cases, by trying circles and spans of days.

A kind of offence is a category, or one label. A circle's usual share of a kind is that of its last three
years, or of its last months if those were clearly busier. The count that is due is that share of the whole
area's cases of the same days, which allows for seasons, citywide surges and reports still to come. Counts are
negative binomial.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import betainc

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.flare_ups.cases import Cases
from crimeforecast.flare_ups.lattice import (
    KIND,
    circles_around,
    count_nearby,
    count_of_kind,
    count_within,
    keys_of,
)

RADII = (2, 4, 6, 8)  # in steps of 25 m: from one address to two or three blocks each way
# Spans end on a circle's newest case, so that a flare-up holds still on a day with no news.
SPANS_DAYS = np.array([4, 7, 14, 21])
FEWEST_CASES = np.array([3, 3, 4, 4])  # in each span
# A flare-up is over after so many days with no new report, or after a week with no new incident.
QUIET_DAYS, OVER_DAYS = 4, 7
RECENT_DAYS = int(SPANS_DAYS[-1]) + OVER_DAYS - 1
USUAL_DAYS, LATELY_DAYS = 1095, 118
LATELY_PRIOR = 5  # incidents at the long-run rate, which the last months must outweigh
DRIFT = 0.15  # the relative variance of a circle's true rate
LEAST_EXPOSURE = 0.25  # ground that the feed has covered for less of the past has no usual rate
# The chance below which a week in a circle of 150 m is a flare-up. It is lower in proportion for a wider or
# longer one, and in a category of more cases a day, which would otherwise crowd out the rest.
CHANCE, BLOCKS_RADIUS, WEEK_DAYS, CASES_A_DAY = 1e-4, 6, 7, 10
JOINED_GAP_M, JOINED_LENGTH_M = 200, 500  # flare-ups of a kind that are this close are one, up to this length


@dataclass(frozen=True, eq=False)
class FlareUp:
    cases: np.ndarray  # indices in `Cases`
    centre: int  # as a key, which also gives its kind
    usual: float  # the cases due on its ground from the first of them to the last


@dataclass(frozen=True, eq=False)
class _Past:
    """The sorted keys of the cases that came before the longest span."""

    years: np.ndarray
    months: np.ndarray
    a_day: np.ndarray  # by category, in those months; a case that is also sought by its label counts twice

    def long_run_shares(
        self, centres: np.ndarray, radius: int, exposure: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each circle's share of its kind over the years, and the incidents on which that rests."""
        # One incident more, so that ground with no past is rare and not impossible.
        seen = count_within(self.years, centres, radius) + 1
        return seen / (count_of_kind(self.years, centres) + 1) / exposure, seen

    def raised_if_busier(self, share: np.ndarray, centres: np.ndarray, radius: int) -> np.ndarray:
        """Each circle's usual share: its long-run `share`, or more if the last months were busier."""
        lately, total = count_within(self.months, centres, radius), count_of_kind(self.months, centres)
        return np.maximum(share, (lately + LATELY_PRIOR) / (total + LATELY_PRIOR / share))


class Scanner:
    """Prepared once, and then asked about any morning up to the cases' own. Days are ordinals."""

    def __init__(self, cases: Cases) -> None:
        self.cases, self._labels = cases, int(cases.label.max(initial=0)) + 1
        # A label that is alone in its category would only repeat it.
        category_of = np.zeros(self._labels, int)
        category_of[cases.label] = cases.category
        labels_in = np.bincount(category_of, np.bincount(cases.label, minlength=1) > 0)
        by_label = np.flatnonzero(~cases.one_kind | (labels_in[cases.category] > 1))
        by_category = np.flatnonzero(cases.one_kind)
        case = np.concatenate([by_label, by_category]).astype(np.int32)
        kind = np.concatenate([cases.label[by_label], cases.category[by_category].astype(int) + self._labels])
        keys = keys_of(kind, cases.x[case], cases.y[case])
        order = np.argsort(keys)
        self._keys, self._case = keys[order], case[order]
        self._day, self._reported = cases.day[self._case], cases.reported[self._case]

    def on(self, morning: int, lag: int = 0) -> list[FlareUp]:
        """Best first. No two share a case. Where a feed runs behind, `morning` is `lag` days before today."""
        recent = np.flatnonzero((self._day >= morning - RECENT_DAYS) & (self._reported < morning + lag))
        recent = recent[self.cases.dated[self._case[recent]]]
        past = self._past(morning, lag)
        found = [each for radius in RADII for each in self._unusual(morning, recent, radius, past)]
        found.sort(key=lambda each: each[0])
        return self._joined(_distinct([flare_up for _, flare_up in found]))

    def following(self, flare_ups: list[FlareUp], morning: int) -> np.ndarray:
        """For each, the next week's cases of its kind within 150 m of its centre, and the usual number."""
        keys = self._keys[(self._day >= morning) & (self._day < morning + WEEK_DAYS)]
        centres = np.array([each.centre for each in flare_ups])
        years = self._past(morning, 0).years
        shares = count_within(years, centres, BLOCKS_RADIUS) / count_of_kind(years, centres).clip(1)
        return np.column_stack(
            [count_within(keys, centres, BLOCKS_RADIUS), shares * count_of_kind(keys, centres)]
        )

    def _past(self, morning: int, lag: int) -> _Past:
        past = (self._day < morning - RECENT_DAYS) & (self._reported < morning + lag)
        years, months = (
            np.flatnonzero(past & (self._day >= morning - days)) for days in (USUAL_DAYS, LATELY_DAYS)
        )
        by_category = np.bincount(self.cases.category[self._case[months]], minlength=len(CATEGORIES))
        return _Past(self._keys[years], self._keys[months], by_category / (LATELY_DAYS - RECENT_DAYS))

    def _unusual(
        self, morning: int, recent: np.ndarray, radius: int, past: _Past
    ) -> Iterator[tuple[float, FlareUp]]:
        """The circles and spans that pass, each with its chance. `recent` are positions among the keys."""
        keys, age, case = self._keys[recent], (morning - self._day[recent]).clip(1), self._case[recent]
        fresh = (age <= OVER_DAYS) & (morning - self._reported[recent] <= QUIET_DAYS)
        centres, circle, member = _busy_circles(keys, fresh, radius)
        starts = circle.searchsorted(np.arange(len(centres) + 1))
        newest = np.minimum.reduceat(age[member], starts[:-1])
        oldest = newest + SPANS_DAYS[:, None] - 1
        cases = np.array([np.bincount(circle, age[member] <= own[circle], len(centres)) for own in oldest])
        kind, within = centres // KIND, _within_ages(keys // KIND, age)
        totals = within[kind, oldest.clip(max=RECENT_DAYS)] - within[kind, newest - 1]

        exposure = np.minimum.reduceat(self.cases.exposure[case[member]], starts[:-1])
        category = self.cases.category[case]
        a_day = np.maximum(past.a_day, np.bincount(category, minlength=len(CATEGORIES)) / RECENT_DAYS)
        a_day = a_day[category[member[starts[:-1]]]]
        looks = SPANS_DAYS[:, None] / WEEK_DAYS * radius / BLOCKS_RADIUS * np.maximum(a_day / CASES_A_DAY, 1)
        passing = (cases >= FEWEST_CASES[:, None]) & (exposure >= LEAST_EXPOSURE)
        share, seen, chance = np.zeros(len(centres)), np.ones(len(centres)), np.ones(cases.shape)

        def still_passing() -> np.ndarray:
            span, at = np.nonzero(passing)
            due, size = share[at] * totals[span, at], 1 / (1 / seen[at] + DRIFT)
            chance[span, at] = betainc(cases[span, at], size, due / (due + size)) * looks[span, at]
            return passing & (chance < CHANCE)

        # Counting the past is slow, so each test is made only of the circles that passed the one before.
        left = passing.any(axis=0)
        share[left], seen[left] = past.long_run_shares(centres[left], radius, exposure[left])
        passing = still_passing()
        left = passing.any(axis=0)
        share[left] = past.raised_if_busier(share[left], centres[left], radius)

        for span, at in zip(*np.nonzero(still_passing()), strict=True):
            inside = member[starts[at] : starts[at + 1]]
            inside = inside[age[inside] <= oldest[span, at]]
            if fresh[inside].any():
                since_first = within[kind[at], age[inside].max()] - within[kind[at], newest[at] - 1]
                yield chance[span, at], FlareUp(np.sort(case[inside]), centres[at], share[at] * since_first)

    def _joined(self, best_first: list[FlareUp]) -> list[FlareUp]:
        """A run along a street can fill two circles. Each flare-up joins the first better one that it can."""
        joined: list[FlareUp] = []
        for each in best_first:
            for at, better in enumerate(joined):
                if self._belong_together(better, each):
                    cases = np.union1d(better.cases, each.cases)
                    joined[at] = replace(better, cases=cases, usual=better.usual + each.usual)
                    break
            else:
                joined.append(each)
        return joined

    def _belong_together(self, first: FlareUp, second: FlareUp) -> bool:
        cases, kinds = self.cases, {first.centre // KIND, second.centre // KIND}
        two_labels = len(kinds) > 1 and max(kinds) < self._labels
        if two_labels or cases.category[first.cases[0]] != cases.category[second.cases[0]]:
            return False
        points = [np.column_stack([cases.x[each.cases], cases.y[each.cases]]) for each in (first, second)]
        return cdist(*points).min() <= JOINED_GAP_M and pdist(np.vstack(points)).max() <= JOINED_LENGTH_M


def _busy_circles(
    keys: np.ndarray, fresh: np.ndarray, radius: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres of the circles that hold a fresh case and enough others.

    With them, each pair of such a circle and a case in it, as indices in order of circle.
    """
    # Most cases are far from any fresh one, or from all others, and need no circles.
    near = np.flatnonzero(count_nearby(keys, fresh, radius))
    near = near[count_nearby(keys[near], np.ones(len(near), bool), radius) >= FEWEST_CASES[0]]
    centre, member = circles_around(keys[near], radius)
    member = near[member]
    circle = np.cumsum(np.diff(centre, prepend=centre[:1]) > 0)
    kept = ((np.bincount(circle) >= FEWEST_CASES[0]) & (np.bincount(circle, fresh[member]) > 0))[circle]
    centres, among_kept = np.unique(centre[kept], return_inverse=True)
    return centres, among_kept, member[kept]


def _within_ages(kind: np.ndarray, age: np.ndarray) -> np.ndarray:
    """Kinds by ages in days: the cases that are no older."""
    counts = np.zeros((kind.max(initial=0) + 1, RECENT_DAYS + 1))
    np.add.at(counts, (kind, age), 1)
    return counts.cumsum(axis=1)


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
