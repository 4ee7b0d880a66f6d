"""Stretches in which a count fell abruptly, and further than its season explains.

A candidate is a run of days that is likelier at a small share of the usual rate than at that rate. It stands
if it is also that far below the weeks on both sides of it, from its first days on, and if the same dates of
other years were not. A winter fails that test, and is then searched for dips of its own.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

Counts = TypeVar("Counts", float, np.ndarray)
STRAY_SHARE = 0.02  # of the usual rate: typos and old cases, which even a silent feed has
TRICKLE_SHARE, TRICKLE_ROWS = 0.08, 10  # more than strays come to
THIN_SHARES = (0.15, 0.35)  # tried in turn, since each finds the edges of dips near its own depth
OVERDISPERSION = 2.0  # daily counts vary about twice as much as Poisson counts
EDGE_COST = 6.0  # log odds against a feed stopping, or starting, on any one day
LAG_COST = 3.0  # feeds often run behind, so silence at the end needs less proof
FLANK_DAYS, FLANK_ROWS = 28, 40  # what a dip is compared with on each side holds at least this much
YEAR = 364  # whole weeks
OTHER_YEARS = (-3, -2, -1, 1, 2)
ABRUPT = 0.6  # a gradual fall to a share s is near s ** 0.5 in its first weeks, and an abrupt one near s
ABRUPT_WITHOUT_SEASON = 0.4  # with no other year to show the season, the first weeks must be this low


class Dip(NamedTuple):
    start: int
    end: int
    due: float  # rows
    share: float  # of those
    first: bool  # nothing comes before it
    last: bool  # it has not ended

    @property
    def days(self) -> int:
        return self.end - self.start


@dataclass(frozen=True, eq=False)
class Series:
    """Rows a day, oldest first, and what they should be in proportion to. A weight of 0 passes a day over."""

    rows: np.ndarray
    weight: np.ndarray

    def silences(self, *, longer_than: int = 0) -> list[Dip]:
        return self._dips(STRAY_SHARE, longer_than)

    def thin_spells(self, below: float, *, longer_than: int = 0, only_last: bool = False) -> list[Dip]:
        """Dips to under this share of what was due. Pass over the silences first."""
        found: list[Dip] = []
        for depth in THIN_SHARES:
            rest = self.without(found)
            found += [dip for dip in rest._dips(depth, longer_than, only_last) if dip.share <= below]
        return sorted(found)

    def without(self, dips: list[Dip]) -> "Series":
        if not dips:
            return self
        weight = self.weight.copy()
        for dip in dips:
            weight[dip.start : dip.end] = 0
        return Series(self.rows, weight)

    def relative_level(self, start: int, end: int) -> float | None:
        """The rate from `start` on, over that of the same dates a year before, or else of the year before."""
        end = min(end, start + YEAR)
        for first, last in ((start - YEAR, end - YEAR), (start - YEAR, start)):
            whole_season = last == start or self._days(first, last) >= 0.8 * self._days(start, end)
            if whole_season and self._totals(first, last)[0] > 0:
                return self.rate(start, end) / self.rate(first, last)
        return None

    def due_rate(self, start: int, end: int) -> float:
        """What the weeks before these days, and the season, would have them hold."""
        side = self._side(start, end, -1)
        return side[0] if side else 0.0

    def rate(self, start: int, end: int) -> float:
        rows, weight = self._totals(start, end)
        return rows / max(weight, 1e-9)

    @cached_property
    def _running(self) -> np.ndarray:
        """Running totals of rows, weight and days that are not passed over."""
        judged = self.weight > 0
        running = np.zeros((3, len(self.rows) + 1))
        np.cumsum([self.rows * judged, self.weight, judged], axis=1, out=running[:, 1:])
        return running

    @cached_property
    def _span(self) -> tuple[int, int]:
        days = np.flatnonzero(self.weight)
        return (int(days[0]), int(days[-1]) + 1) if len(days) else (0, 0)

    def _totals(self, start: int, end: int) -> tuple[float, float]:
        rows, weight, _ = self._at(end) - self._at(start)
        return rows, weight

    def _days(self, start: int, end: int) -> float:
        return self._at(end)[2] - self._at(start)[2]

    def _at(self, day: int) -> np.ndarray:
        return self._running[:, min(max(day, 0), len(self.rows))]

    def _dips(self, depth: float, longer_than: int = 0, only_last: bool = False) -> list[Dip]:
        found, stretches = [], [self._span]
        while stretches:
            start, end = stretches.pop()
            if self._totals(start, end)[0] < 1:
                continue
            rows, weight = np.diff(self._running[:2, start : end + 1])
            evidence = _evidence(rows, self._usual_rate(start, end) * weight, depth)
            # A dip at either end has only one edge to pay for.
            evidence[0] += EDGE_COST * (start == self._span[0])
            evidence[-1] += (2 * EDGE_COST - _end_cost(depth)) * (end == self._span[1])
            for first, last in _runs(evidence, 2 * EDGE_COST):
                if last - first <= longer_than or (only_last and start + last < self._span[1]):
                    continue
                dip = self._verified(start + first, start + last, depth)
                if dip and not (depth == STRAY_SHARE and self._trickles(dip)):
                    found.append(dip)
                elif FLANK_DAYS <= last - first < end - start:
                    stretches.append((start + first, start + last))
        return sorted(found)

    def _trickles(self, dip: Dip) -> bool:
        """Whether rows still came steadily in some of it. That part is thin, and only the rest is silent."""
        rows, weight = self._totals(dip.start, dip.end)
        enough = rows >= TRICKLE_ROWS and not dip.first
        return enough and self._usual_rate(dip.start, dip.end) * weight >= TRICKLE_SHARE * dip.due

    def _usual_rate(self, start: int, end: int) -> float:
        """Rows for each unit of weight, in the weeks where the median row of the last five years lives."""
        rows, weight, _ = self._running[:, start : end + 1]
        first, last = np.searchsorted(rows, rows[0] + (rows[-1] - rows[0]) * np.array([0.02, 0.98]))
        recent = slice(max(first - 1, last - 5 * YEAR), last + 1)
        rows, weight = rows[recent], weight[recent]
        days = len(rows) - 1
        width = min(days, max(FLANK_DAYS, math.ceil(FLANK_ROWS * days / (rows[-1] - rows[0] + 1e-9))))
        seen, exposed = ((total[width:] - total[:-width])[::7] for total in (rows, weight))
        rates = seen / np.maximum(exposed, 1e-9)
        order = np.argsort(rates)
        return float(rates[order][np.searchsorted(np.cumsum(seen[order]), seen.sum() / 2)])

    def _verified(self, start: int, end: int, depth: float) -> Dip | None:
        first, last = start == self._span[0], end == self._span[1]
        sides = [side for side in (self._side(start, end, -1), self._side(start, end, 1)) if side]
        if not sides:
            return None
        due, abrupt = min(rate for rate, _ in sides), all(abrupt for _, abrupt in sides)
        rows, weight = self._totals(start, end)
        cost = EDGE_COST * (not first) + (_end_cost(depth) if last else EDGE_COST)
        if not abrupt or _evidence(rows, due * weight, depth) < cost:
            return None
        return Dip(start, end, due=due * weight, share=rows / (due * weight), first=first, last=last)

    def _side(self, start: int, end: int, side: int) -> tuple[float, bool] | None:
        """The rate due in a dip by the weeks before (-1) or after (1) it, and whether that edge is abrupt."""
        edge, (rows, _, days) = start if side < 0 else end, self._running
        reach = [
            np.searchsorted(total, total[edge] + side * wanted, "left" if side > 0 else "right") - (side < 0)
            for total, wanted in ((rows, FLANK_ROWS), (days, FLANK_DAYS))
        ]
        far = int(np.clip(max(reach) if side > 0 else min(reach), *self._span))
        flank = (min(edge, far), max(edge, far))
        if not self._days(*flank):
            return None
        usual = self.rate(*flank)

        def inside(length: int) -> tuple[int, int]:
            return (start, min(start + length, end)) if side < 0 else (max(end - length, start), end)

        near, whole = inside(max(flank[1] - flank[0], FLANK_DAYS)), inside(YEAR)
        season, near_season = self._season(whole, flank), self._season(near, flank)
        due = usual * (season or 1)
        share, near_share = (
            self.rate(*days) / max(rate, 1e-9)
            for days, rate in ((whole, due), (near, usual * (near_season or 1)))
        )
        limit = max(share**ABRUPT, 0.25)
        return due, near_share <= (limit if season else min(limit, ABRUPT_WITHOUT_SEASON))

    def _season(self, days: tuple[int, int], flank: tuple[int, int]) -> float | None:
        """How far these dates fall below the flank's in other years, as a share of at most 1."""
        shares = []
        for years in OTHER_YEARS:
            inside, beside = ([day + years * YEAR for day in span] for span in (days, flank))
            (rows, weight), (flank_rows, flank_weight) = self._totals(*inside), self._totals(*beside)
            known = (
                self._days(*inside) >= self._days(*days) / 2 and self._days(*beside) >= self._days(*flank) / 2
            )
            if known and flank_rows >= FLANK_ROWS / 4:
                shares.append((rows + 1) / (flank_rows / flank_weight * weight + 1))
        # The upper median, so that one earlier outage on these dates does not make a season.
        return min(sorted(shares)[len(shares) // 2], 1.0) if shares else None


def rounded(share: float) -> float:
    """To steps of 4%, so that a judgement of old days stays the same from night to night."""
    return round(1.04 ** round(math.log(share, 1.04)), 4)


def _end_cost(depth: float) -> float:
    return LAG_COST if depth == STRAY_SHARE else EDGE_COST


def _evidence(rows: Counts, due: Counts, depth: float) -> Counts:
    """The log odds that the rows came at `depth` times the rate that was due, and not at that rate."""
    return (rows * math.log(depth) + due * (1 - depth)) / OVERDISPERSION


def _runs(evidence: np.ndarray, cost: float) -> Iterator[tuple[int, int]]:
    """The runs of days with the most evidence in all, when each run costs `cost`."""
    total = np.concatenate([[0], np.cumsum(evidence)])
    stretches = [(0, len(evidence), 1)]
    while stretches:
        start, end, sign = stretches.pop()
        own = sign * total[start : end + 1]
        gain = own - np.minimum.accumulate(own)
        last = len(gain) - 1 - int(gain[::-1].argmax())
        if gain[last] > cost:
            first, last = start + int(own[: last + 1].argmin()), start + last
            stretches += [(start, first, sign), (first, last, -sign), (last, end, sign)]
        elif sign < 0:
            yield start, end
