"""Stretches in which a count fell abruptly, and further than its season explains.

In goes a `Series`: the rows of each day, and an exposure that they should be in proportion to. Out come its
`Dip`s. The change-point fit cuts the series into stretches, and each low stretch is then compared with the
weeks on either side of it. What a dip means, such as an outage or a new level, is for the caller to say.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import kl_div

from crimeforecast.incidents.coverage.change_points import change_points, log_likelihood, penalty_for

# How far a count has dropped, as a share of the rows that were expected.
LOW_SHARE = 0.6  # ordinary ups and downs stay above this
VERY_LOW_SHARE = 0.4  # real crime seldom stays below this for weeks
SILENT_SHARE = 0.1  # below this, the rows are taken to have stopped
STRAY_SHARE = 0.02  # typos and old cases, which even a feed that has ended has

NEARBY_DAYS, NEARBY_ROWS = 28, 40  # the weeks beside a dip are at least so long, and hold at least so many
BURST_DAYS = 14  # a high rate that holds for fewer days is no level
STRAY_ROWS = 5  # so few rows in a silence do not end it
STEEPEST_SEASON = 0.05  # the share by which a season can change the rate in one day
STEP_MARGIN = 2  # the log-likelihood by which a step must beat such a slope, since its day was fitted
YEAR = 365

Days = tuple[int, int]  # a first day and the day after the last, as positions in a series


class Dip(NamedTuple):
    """A low stretch. Its `days`, `expected` and `share` leave out any deeper dip that lies within it."""

    start: int
    end: int  # the day after its last
    days: int  # that have exposure
    expected: float  # the rows that it should have had
    share: float  # of those, that it had
    at_start: bool  # the series begins with it
    ongoing: bool  # the series ends with it


@dataclass(frozen=True, eq=False)
class Series:
    """One entry a day, oldest first. A day with no exposure is unknown, and is ignored."""

    rows: np.ndarray
    exposure: np.ndarray

    def dips(self, below: float = LOW_SHARE) -> list[Dip]:
        """The dips to under a share of the rows expected, deepest first. One may lie within a later one."""
        edges = change_points(self.rows, self.exposure, self._penalty, least_change=(1 - below) / 2)
        if len(edges) <= 2:
            return []
        rows, exposure, days = np.array([self._totals(*stretch) for stretch in pairwise(edges)]).T
        rates = np.where(rows < STRAY_ROWS, 0, rows / exposure)
        found, rest = [], self._with_bursts_capped(edges, rates)
        # A short stretch may be one batch of rows in the middle of a dip, so a second search looks past it.
        valleys = [*_valleys(edges, rates), *_valleys(edges, np.where(days < BURST_DAYS, 0, rates))]
        for start, end in dict.fromkeys(valleys):
            if dip := rest._as_dip(start, end, below, self._penalty):
                found.append(dip._replace(at_start=start == edges[0], ongoing=end == edges[-1]))
                rest = rest.without([dip])
        return found

    def empty_end(self) -> list[Dip]:
        """The days since the last row, if they are a dip. Feeds often lag, so this takes half the proof."""
        start = int(np.flatnonzero(self.rows * self.exposure).max(initial=-1)) + 1
        dip = self._as_dip(start, len(self.rows), LOW_SHARE, self._penalty / 2)
        return [dip._replace(ongoing=True)] if dip else []

    def without(self, dips: list[Dip]) -> "Series":
        """The same series with no exposure during some dips."""
        exposure = self.exposure.copy()
        for dip in dips:
            exposure[dip.start : dip.end] = 0
        return Series(self.rows, exposure)

    def rate(self, start: int, end: int) -> float:
        """The rows for each unit of exposure, from `start` to the day before `end`."""
        rows, exposure, _ = self._totals(start, end)
        return rows / max(exposure, 1e-9)

    def relative_level(self, start: int, end: int) -> float | None:
        """The rate from `start` to `end`, for a year at most, over that of the same dates a year before.

        If too few of those dates are known, the whole year before `start` is used. None if that has no rows.
        """
        end = min(end, start + YEAR)
        first = min(max(start, YEAR), end)  # earlier days have no year before them
        known = self._days(first - YEAR, end - YEAR)
        if known < min(0.8 * self._days(start, end), YEAR / 4) or not self.rate(first - YEAR, end - YEAR):
            return self.rate(start, end) / before if (before := self.rate(start - YEAR, start)) else None
        return self.rate(first, end) / self.rate(first - YEAR, end - YEAR)

    def _with_bursts_capped(self, edges: list[int], rates: np.ndarray) -> "Series":
        """The series with its busiest stretches, under `BURST_DAYS` in all, lowered to the next one's rate.

        Ordinary days would otherwise look low beside a riot.
        """
        rows, lengths, highest_first = self.rows.astype(float), np.diff(edges), np.argsort(-rates)
        bursts = highest_first[:-1][np.cumsum(lengths[highest_first[:-1]]) < BURST_DAYS]
        for burst in bursts:
            rows[edges[burst] : edges[burst + 1]] *= rates[highest_first[len(bursts)]] / (rates[burst] or 1)
        # Days that hold most of the rows are no burst. They are a young feed, and the rest are typos.
        return Series(rows, self.exposure) if len(bursts) and rows.sum() > self.rows.sum() / 2 else self

    def _as_dip(self, start: int, end: int, below: float, penalty: float) -> Dip | None:
        """None unless these days are clearly lower than the weeks on each side, allowing for the season."""
        rows, exposure, days = self._totals(start, end)
        sides = [(side, self._weeks_from(edge, side)) for side, edge in ((-1, start), (1, end))]
        sides = [(side, beside) for side, beside in sides if self._days(*beside)]
        if not (days and sides) or any(rows >= below * exposure * self.rate(*beside) for _, beside in sides):
            return None
        expected = [exposure * self._expected_rate(start, end, side, beside) for side, beside in sides]
        # With the season allowed for, the dip must still gain the fit's penalty for each of its edges.
        if rows >= below * min(expected) or kl_div(rows, min(expected)) < penalty * len(sides):
            return None
        return Dip(start, end, int(days), max(expected), rows / max(expected), at_start=False, ongoing=False)

    def _expected_rate(self, start: int, end: int, side: int, beside: Days) -> float:
        """The rate that some days should have had, by the weeks before (`side` -1) or after (1) them."""
        edge = start if side < 0 else end
        # A long dip must also be below as many days beside it, since a few weeks may have been unusual.
        compared = beside, self._weeks_from(edge, side, min(max(end - start, NEARBY_DAYS), YEAR))
        if end - start >= YEAR:  # no season lasts so long
            return min(self.rate(*days) for days in compared)
        seasons = [self._season((start, end), days) for days in compared]
        if seasons[0] is None and self._is_gradual(start, end, side):
            return 0.0
        return min(self.rate(*days) * (season or 1) for days, season in zip(compared, seasons, strict=True))

    def _season(self, days: Days, beside: Days) -> float | None:
        """The rate of some dates over that of the dates beside them, in other years, and at most 1."""
        ratios = []
        for shift in (round(years * 365.25) for years in (-3, -2, -1, 1, 2)):
            rows, exposure, known = self._totals(days[0] + shift, days[1] + shift)
            rows_beside, exposure_beside, known_beside = self._totals(beside[0] + shift, beside[1] + shift)
            is_known = 2 * known >= self._days(*days) and 2 * known_beside >= self._days(*beside)
            if is_known and rows_beside >= NEARBY_ROWS / 4:
                ratios.append((rows + 1) / (rows_beside / exposure_beside * exposure + 1))
        # The upper median, so that one earlier outage on these dates does not make a season.
        return min(sorted(ratios)[len(ratios) // 2], 1.0) if ratios else None

    def _is_gradual(self, start: int, end: int, side: int) -> bool:
        """Whether a steady slope, such as a season has, fits one edge of some days as well as a step."""
        edge = start if side < 0 else end
        outside = self._weeks_from(edge, side, 2 * NEARBY_DAYS, 2 * NEARBY_ROWS)
        first, last = self._weeks_from(edge, -side, self._days(*outside), rows=0)
        inside = max(first, start), min(last, end)
        count, exposure, _ = np.transpose([self._totals(*outside), self._totals(*inside)])
        step = log_likelihood(count, exposure).sum()

        day = np.arange(min(*outside, *inside), max(*outside, *inside))
        day = day[self.exposure[day] > 0]
        rows, slopes = self.rows[day], np.linspace(0, side * STEEPEST_SEASON, 11)
        logs = np.outer(slopes, (day - edge).clip(-YEAR, YEAR))
        slope = logs @ rows + log_likelihood(rows.sum(), np.exp(logs) @ self.exposure[day])
        return bool(step - slope.max() < STEP_MARGIN)

    def _weeks_from(self, day: int, side: int, days: float = NEARBY_DAYS, rows: float = NEARBY_ROWS) -> Days:
        """The days just before (`side` -1) or from (1) a day, enough to hold so many known days and rows."""
        seen, _, known = self._running
        if side > 0:
            last = max(bisect_left(seen, seen[day] + rows), bisect_left(known, known[day] + days))
            return day, min(last, len(self.rows))
        first = min(bisect_right(seen, seen[day] - rows), bisect_right(known, known[day] - days)) - 1
        return max(first, 0), day

    def _days(self, start: int, end: int) -> float:
        return self._totals(start, end)[2]

    def _totals(self, start: int, end: int) -> tuple[float, float, float]:
        """The rows, the exposure and the days with exposure, from `start` to the day before `end`."""
        (rows, exposure, days), length = self._running, len(self.rows)
        start, end = min(max(start, 0), length), min(max(end, 0), length)
        return rows[end] - rows[start], exposure[end] - exposure[start], days[end] - days[start]

    @cached_property
    def _running(self) -> list[memoryview]:
        """Running totals of the same three. Single entries are read faster from a view than from an array."""
        known = self.exposure > 0
        running = np.zeros((3, len(self.rows) + 1))
        np.cumsum([self.rows * known, self.exposure, known], axis=1, out=running[:, 1:])
        return [totals.data for totals in running]

    @cached_property
    def _penalty(self) -> float:
        return penalty_for(self.rows, self.exposure)


def _valleys(edges: list[int], rates: np.ndarray) -> Iterator[Days]:
    """Each stretch between two edges, together with the lower ones that adjoin it. The lowest come first."""
    for top in np.argsort(rates, kind="stable").tolist():
        first, end = top, top + 1
        while first > 0 and rates[first - 1] <= rates[top]:
            first -= 1
        while end < len(rates) and rates[end] <= rates[top]:
            end += 1
        yield edges[first], edges[end]


def rounded(share: float) -> float:
    """A share in steps of 4%, so that a judgement of old days stays the same from night to night."""
    return round(1.04 ** round(math.log(max(share, STRAY_SHARE), 1.04)), 4)
