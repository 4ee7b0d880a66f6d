"""Finds a morning's flare-ups, with a space-time scan over circles and spans of days.

`Cases` go in, and `FlareUp`s come out. Each *kind* of offence is scanned alone, and a kind is a category or
one label. A circle's usual share of a kind is its share in the last three years, or in the last months if
those were clearly busier. Its expected count is that share of the whole area's cases on the same days, which
allows for seasons, citywide surges and late reports. A circle is a flare-up if its count is far above that,
by a negative binomial test.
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
# A flare-up is over after QUIET_DAYS with no new report, or after OVER_DAYS with no new incident.
QUIET_DAYS, OVER_DAYS = 4, 7
RECENT_DAYS = int(SPANS_DAYS[-1]) + OVER_DAYS - 1
USUAL_DAYS, LATELY_DAYS = 1095, 118  # how far back the long run and the last months reach
LATELY_PRIOR = 5  # the pseudo-count that shrinks the last months' share toward the long run's
DRIFT = 0.15  # the relative variance of a circle's true rate
LEAST_EXPOSURE = 0.25  # a place has no usual rate if the feed covered it for a smaller share of the past
# A flare-up needs a p-value below P_VALUE for a week in a circle of BLOCKS_RADIUS (150 m). A wider circle or
# a longer span needs a p-value that is smaller in proportion. So does a category with over CASES_A_DAY, which
# would otherwise crowd out the rest.
P_VALUE, BLOCKS_RADIUS, WEEK_DAYS, CASES_A_DAY = 1e-4, 6, 7, 10
JOINED_GAP_M, JOINED_LENGTH_M = 200, 500  # flare-ups of a kind that are this close are one, up to this length


@dataclass(frozen=True, eq=False)
class FlareUp:
    """A group of cases that is too large to be chance."""

    cases: np.ndarray  # indices in `Cases`
    centre: int  # of its circle, as a `lattice` key, which also gives its kind
    usual: float  # the cases to expect in that circle, from its first case's day to its last's


@dataclass(frozen=True, eq=False)
class _Past:
    """The sorted keys of the cases that came before the longest span."""

    years: np.ndarray
    months: np.ndarray
    a_day: np.ndarray  # by category, in those months; a case that is also sought by its label counts twice

    def long_run_shares(
        self, centres: np.ndarray, radius: int, exposure: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each circle's share of its kind's cases over the years, and the number of its own, plus one."""
        # One incident more, so that a place with no past has a low rate, and not a rate of zero.
        seen = count_within(self.years, centres, radius) + 1
        return seen / (count_of_kind(self.years, centres) + 1) / exposure, seen

    def raised_if_busier(self, share: np.ndarray, centres: np.ndarray, radius: int) -> np.ndarray:
        """Each circle's usual share: its long-run `share`, or more if the last months were busier."""
        lately, total = count_within(self.months, centres, radius), count_of_kind(self.months, centres)
        return np.maximum(share, (lately + LATELY_PRIOR) / (total + LATELY_PRIOR / share))


class Scanner:
    """Sorts the cases once, so that any morning that they reach can be scanned. Days are ordinals."""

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
        """The flare-ups of a morning, the most unusual first. No two share a case.

        Where a feed runs behind, `morning` is the day after its last, and today is `lag` days later.
        """
        recent = np.flatnonzero((self._day >= morning - RECENT_DAYS) & (self._reported < morning + lag))
        recent = recent[self.cases.dated[self._case[recent]]]
        past = self._past(morning, lag)
        found = [each for radius in RADII for each in self._unusual(morning, recent, radius, past)]
        found.sort(key=lambda each: each[0])
        return self._joined(_distinct([flare_up for _, flare_up in found]))

    def following(self, flare_ups: list[FlareUp], morning: int) -> np.ndarray:
        """A row for each flare-up: the next week's cases of its kind within 150 m, and the usual number."""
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
        """The circles of one radius that pass the test over some span, each with its adjusted p-value.

        `recent` are positions among the keys. Arrays with two axes are spans by circles.
        """
        keys, age, case = self._keys[recent], (morning - self._day[recent]).clip(1), self._case[recent]
        fresh = (age <= OVER_DAYS) & (morning - self._reported[recent] <= QUIET_DAYS)

        # Count each circle's cases in each span, and the whole area's cases of that kind on the same days.
        centres, circle, member = _busy_circles(keys, fresh, radius)
        starts = circle.searchsorted(np.arange(len(centres) + 1))
        newest = np.minimum.reduceat(age[member], starts[:-1])
        oldest = newest + SPANS_DAYS[:, None] - 1
        cases = np.array([np.bincount(circle, age[member] <= own[circle], len(centres)) for own in oldest])
        kind, within = centres // KIND, _within_ages(keys // KIND, age)
        in_area = within[kind, oldest.clip(max=RECENT_DAYS)] - within[kind, newest - 1]

        # The p-value is multiplied by a penalty, for a wide circle, a long span or a busy category.
        exposure = np.minimum.reduceat(self.cases.exposure[case[member]], starts[:-1])
        category = self.cases.category[case]
        a_day = np.maximum(past.a_day, np.bincount(category, minlength=len(CATEGORIES)) / RECENT_DAYS)
        a_day = a_day[category[member[starts[:-1]]]]
        penalty = (
            SPANS_DAYS[:, None] / WEEK_DAYS * radius / BLOCKS_RADIUS * np.maximum(a_day / CASES_A_DAY, 1)
        )
        passing = (cases >= FEWEST_CASES[:, None]) & (exposure >= LEAST_EXPOSURE)
        share, seen, p_value = np.zeros(len(centres)), np.ones(len(centres)), np.ones(cases.shape)

        def still_passing() -> np.ndarray:
            span, at = np.nonzero(passing)
            expected, size = share[at] * in_area[span, at], 1 / (1 / seen[at] + DRIFT)
            p_value[span, at] = (
                betainc(cases[span, at], size, expected / (expected + size)) * penalty[span, at]
            )
            return passing & (p_value < P_VALUE)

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
                yield p_value[span, at], FlareUp(np.sort(case[inside]), centres[at], share[at] * since_first)

    def _joined(self, best_first: list[FlareUp]) -> list[FlareUp]:
        """Joins each flare-up to the first better one nearby, since a run along a street can fill two."""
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
    """Finds the circles that hold enough cases, of which at least one is `fresh` (newly reported).

    Returns their centres, and then two arrays with an entry for each case in each circle: the circle's index,
    in rising order, and the case's index in `keys`.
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
    """For each kind (rows) and age in days (columns), the number of cases that are no older."""
    counts = np.zeros((kind.max(initial=0) + 1, RECENT_DAYS + 1))
    np.add.at(counts, (kind, age), 1)
    return counts.cumsum(axis=1)


def _distinct(best_first: list[FlareUp]) -> list[FlareUp]:
    """Keeps those that share no case with a better one, each grown to the largest that holds its cases."""
    sets = [frozenset(each.cases.tolist()) for each in best_first]
    kept, taken = [], set[int]()
    for own in sets:
        if taken.isdisjoint(own):
            holding = [at for at, other in enumerate(sets) if own <= other and taken.isdisjoint(other)]
            largest = max(holding, key=lambda at: len(sets[at]))
            kept.append(best_first[largest])
            taken |= sets[largest]
    return kept
