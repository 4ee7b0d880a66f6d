"""Counts incidents by category, district and day, with how complete the feed is for each count.

What was known on a date goes in, and `DailyCounts` come out, from which reports compare one period with
another. Unlike a forecast, these counts include incidents that have no position.
"""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd

from crimeforecast.arrays import group_sums, take_in_batches
from crimeforecast.config.offences import ALL_CRIME, CATEGORIES, NO_CRIMES
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.findings import Finding, Kind, daily_shares
from crimeforecast.incidents.coverage.known import KnownCoverage
from crimeforecast.incidents.coverage.overrides import rows_declared_missing
from crimeforecast.incidents.coverage.redrawing import redrawn
from crimeforecast.incidents.coverage.silent_parts import unused_days
from crimeforecast.incidents.districts import real_districts
from crimeforecast.incidents.offences import categories_of
from crimeforecast.periods import YEAR, Period

COMPARABLE_SHARE = 0.5  # a period of which less is covered has no rate
MOST_DISTRICTS = 300  # nobody reads more; the smallest are then counted only in the whole area
# The findings that mean incidents are missing. A lost position loses no incident here, and a new level is a
# change that readers should see.
LOSSES = (Kind.OUTAGE, Kind.SILENT_OFFENCE, Kind.THIN)


@dataclass(frozen=True, eq=False, kw_only=True)
class DailyCounts:
    """Counts and their completeness, as arrays indexed by category, district and day.

    The first district, None, is the whole area. Methods that take a period return categories by districts.
    """

    days: Period
    categories: list[str]
    districts: list[str | None]
    monthly: bool  # whether the rows give only their month
    incidents: np.ndarray  # as recorded
    # The same, less the rows of days, districts and offences that count as unknown. Only these match
    # `exposure`, which already allows for all that is unknown.
    covered_incidents: np.ndarray
    covered: np.ndarray  # the share of each day's incidents that the feed holds, once they are reported
    exposure: np.ndarray  # the share that it should hold by now, given that some reports come late
    redrawn: np.ndarray  # by district and day, whether the district's outline changed on that day

    def total(self, values: np.ndarray, period: Period) -> np.ndarray:
        """The sum of `values`, one of these arrays, over the days of a period."""
        return values[..., period.slice_from(self.days.start)].sum(axis=-1)

    def seen(self, period: Period) -> np.ndarray:
        """The incidents in a period, or NaN where the feed has covered none of it."""
        incidents = np.maximum(self.total(self.incidents, period), 0)
        return np.where((incidents > 0) | (self.total(self.covered, period) > 0), incidents, np.nan)

    def seen_where_covered(self, period: Period) -> np.ndarray:
        """The `covered_incidents` in a period."""
        return np.maximum(self.total(self.covered_incidents, period), 0)

    def same_ground(self, earlier: Period, later: Period) -> np.ndarray:
        """Whether each district kept the same outline from the start of `earlier` to the end of `later`."""
        return self.total(self.redrawn, Period(earlier.start + timedelta(1), later.end)) == 0

    def rate(self, period: Period) -> np.ndarray:
        """Incidents a day in a period, allowing for what is missing. NaN where too little is covered."""
        exposure = self.total(self.exposure, period)
        comparable = (self.total(self.covered, period) >= COMPARABLE_SHARE * period.days) & (exposure > 0)
        return self.seen_where_covered(period) / np.where(comparable, exposure, np.nan)


def count_by_day(known: KnownCoverage, years: int) -> DailyCounts | None:
    """Counts the last `years` years, up to the last covered day. None if no day is covered."""
    rows, offences, districts = known.table, known.table["offence"].array, known.table["district"].array
    own = known.known & ((rows["cell"] >= 0) | rows["x"].isna()).to_numpy()
    sources = sorted(rows["source"][own].unique())
    of_label = categories_of(offences, known.corrections)
    chosen = {ALL_CRIME: own & take_in_batches(~np.isin(of_label, NO_CRIMES), offences.codes)}
    chosen |= {
        name: own & take_in_batches(of_label == name, offences.codes)
        for name in CATEGORIES
        if name in of_label
    }
    chosen = {name: mask for name, mask in chosen.items() if mask.any() or name == ALL_CRIME}
    start = YEAR.shift(known.as_of, -years)
    judged = [known.of_offences(mask, sources, start) for mask in chosen.values()]
    days, monthly = judged[0].days, known.incidents.feeds.monthly(sources)
    outages = [finding for finding in judged[0].findings if finding.kind == Kind.OUTAGE]
    if not judged[0].covered.any():
        return None
    if outages and outages[-1].period.end == days.end:
        days = Period(days.start, outages[-1].period.start)

    span = slice(*map(known.incidents.rows_before, (days.start, days.end)))
    rows, districts, own = rows.iloc[span], districts[span], own[span]
    day = rows["day"].to_numpy() - days.start.toordinal()
    cell = np.where(known.usable[span], rows["cell"].to_numpy(), -1)
    daily = DailyRows(days, day, offences[span], districts, cell, own, known.incidents.grid)
    kept = ~rows_declared_missing(daily, known.incidents.overrides)
    # Rows with no district come first, and are then replaced by the total.
    districts = districts.set_categories(_largest(districts[own], rows["cell"].to_numpy()[own]))
    place = (districts.codes.astype(np.intp) + 1) * days.days + day
    shape = (len(districts.categories) + 1, days.days)

    def tally(mask: np.ndarray) -> np.ndarray:
        counts = np.bincount(place[mask], rows["count"].to_numpy()[mask], shape[0] * shape[1]).reshape(shape)
        counts[0] = counts.sum(axis=0)
        return counts

    names, everything = [None, *map(str, districts.categories)], tally(own).clip(0)
    unused = np.array([unused_days(counts, everything[0]) for counts in everything])
    daily = replace(daily, district=districts)
    covered = np.array([_covered(coverage.findings, daily, unused) for coverage in judged])
    reported = [each.delays.daily_shares(days) if each.delays else np.ones(days.days) for each in judged]
    placed = known.usable[span] & (districts.codes >= 0)
    return DailyCounts(
        days=days,
        categories=list(chosen),
        districts=names,
        monthly=monthly,
        incidents=np.array([tally(mask[span]) for mask in chosen.values()]),
        covered_incidents=np.array([tally(mask[span] & kept) for mask in chosen.values()]) * (covered > 0),
        covered=covered,
        exposure=covered * np.array(reported)[:, None],
        redrawn=redrawn(
            x=rows["x"].to_numpy()[placed],
            y=rows["y"].to_numpy()[placed],
            district=districts.codes[placed].astype(np.intp) + 1,
            day=day[placed],
            shape=shape,
        ),
    )


def _largest(districts: pd.Categorical, cells: np.ndarray) -> pd.Index:
    """The names of the largest real districts. Rows with any other name count only in the whole area."""
    sizes = districts.value_counts()[real_districts(districts, cells)].sort_values(
        ascending=False, kind="stable"
    )
    return pd.Index(sizes.index[sizes > 0][:MOST_DISTRICTS].tolist(), dtype=districts.categories.dtype)


def _covered(findings: tuple[Finding, ...], rows: DailyRows, unused: np.ndarray) -> np.ndarray:
    """One category's `DailyCounts.covered`, by district and day.

    `unused` marks the days on which a district's name was not in use, as before the districts were redrawn.
    """
    days, names = rows.days, rows.district.categories
    covered = daily_shares([finding for finding in findings if finding.kind in LOSSES], days) * ~unused
    lost = []
    for finding in (finding for finding in findings if finding.kind == Kind.SILENT_DISTRICT):
        district = np.array(
            [False, *(str(name).casefold() == str(finding.name).casefold() for name in names)]
        )
        silent = daily_shares([replace(finding, part=1)], days) == 0
        # A district whose rows have only lost their positions is still counted here.
        if finding.configured or unused[district][:, silent].any():
            covered[np.ix_(district, silent)] = 0
            lost.append(finding)
        elif not district.any() and (shares := _shares_lost(finding, rows, silent)) is not None:
            covered[1:, silent] *= 1 - shares[:, None]
            lost.append(finding)
    covered[0] *= daily_shares(lost, days)
    return covered


def _shares_lost(finding: Finding, rows: DailyRows, silent: np.ndarray) -> np.ndarray | None:
    """The share of each district's rows that lie in a silent part of town which is itself no district.

    None if its rows have only lost their positions, as a rise in such rows on the `silent` days shows.
    """
    assert finding.cells is not None
    during, before = rows.chosen & silent[rows.day], rows.chosen & ~silent[rows.day]
    if not (during.any() and (usual := before & rows.located).any()):
        return None
    inside = finding.cells[rows.cell[usual]]
    if rows.located[before].mean() - rows.located[during].mean() > inside.mean() / 2:
        return None
    codes, size = rows.district.codes[usual], len(rows.district.categories)
    return group_sums(codes, inside, size) / np.maximum(group_sums(codes, None, size), 1)
