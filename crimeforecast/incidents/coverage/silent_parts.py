"""Districts and offences that have dropped out of a feed while the rest of it went on.

A name that vanishes is no loss if its incidents go on under another. So a silent district must be silent on
the ground too, and a silent offence must have no heirs.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from crimeforecast.arrays import group_sums
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.days import LASTING_DAYS
from crimeforecast.incidents.coverage.dips import STRAY_SHARE, YEAR, Dip, Series, rounded
from crimeforecast.incidents.coverage.findings import Finding, Kind

SILENT_SHARE = 0.1  # of the rows due
FEWEST_ROWS = 18  # a silence that loses fewer could be chance
DISTRICT_DAYS, OFFENCE_DAYS = 7, 21  # the shortest silences; some offences stop for a school holiday
SMALLEST_DISTRICT, SMALLEST_OFFENCE = 0.01, 0.05  # as shares of the rows
GROUND_SHARE = 0.35  # cells on a silent district's border keep their neighbours' rows
NEW_LEVEL_SHARE = 1 / 3  # one district's or offence's real ups and downs stay above this
OTHERS_SHARE = 0.7  # where the other districts fell below this too, the whole feed has a new level
HEIR_GROWTH, HEIR_ERRORS = 1.15, 3  # a label that grew this much, by so many standard errors, may be an heir


def district_findings(rows: DailyRows, weight: np.ndarray) -> Iterator[Finding]:
    """`weight` is the share of each day's rows that the feed should hold."""
    names = rows.district.categories
    if len(names) < 2:
        return
    codes = np.where(rows.located, rows.district.codes, -1)
    large = np.flatnonzero(group_sums(codes, None, len(names)) >= SMALLEST_DISTRICT * len(codes))
    everywhere = rows.per_day(rows.located) * (weight > 0)
    for code, own in zip(large, rows.per_code_and_day(codes, large), strict=True):
        for dip, share in _district_dips(own, everywhere, weight):
            cells, part = district_ground(rows, codes == code, dip)
            ground = Series(rows.per_day(rows.located & cells[rows.cell]), everywhere)
            if part and _share_left(ground, dip) <= share + GROUND_SHARE:
                kind = Kind.NEW_LEVEL if share else Kind.SILENT_DISTRICT
                period = rows.period(dip.start, dip.end)
                yield Finding(kind, period, share, name=str(names[code]), part=part, cells=cells)


def _district_dips(
    own: np.ndarray, everywhere: np.ndarray, weight: np.ndarray
) -> Iterator[tuple[Dip, float]]:
    """Each with its new level, as a share of the old; 0 stands for unknown."""
    silent = silences(own, everywhere, DISTRICT_DAYS)
    for dip in silent:
        # After a year, a silent district has left the data for good.
        yield dip, STRAY_SHARE if dip.last and dip.days > YEAR else 0.0
    alone, rest = (Series(rows, weight).without(silent) for rows in (own, everywhere - own))
    for dip in alone.thin_spells(NEW_LEVEL_SHARE, longer_than=LASTING_DAYS, only_last=True):
        fall, others = (series.relative_level(dip.start, dip.end) for series in (alone, rest))
        if fall is not None and fall <= NEW_LEVEL_SHARE and (others or 0) > OTHERS_SHARE:
            yield dip, rounded(fall) if fall > SILENT_SHARE or (fall and dip.days > YEAR) else 0.0


def unused_days(own: np.ndarray, everything: np.ndarray) -> np.ndarray:
    """The days on which a district's name was not in use, whether or not its incidents went under another."""
    unused = np.zeros(len(own), dtype=bool)
    for dip in silences(own, everything, DISTRICT_DAYS):
        unused[dip.start : dip.end] = True
    return unused


def district_ground(rows: DailyRows, in_district: np.ndarray, dip: Dip) -> tuple[np.ndarray, float]:
    """The cells that were mostly a district's in the year beside a dip, and its part of the chosen rows."""
    year = rows.between(*year_beside(dip))
    located = rows.located[year]
    cell, own, chosen = (values[year][located] for values in (rows.cell, in_district, rows.chosen))
    cells = np.bincount(cell, own, len(rows.grid)) > np.bincount(cell, minlength=len(rows.grid)) / 2
    return cells, round(float(own[chosen].sum() / max(chosen.sum(), 1)), 2)


def offence_findings(
    rows: DailyRows, weight: np.ndarray, categories: Mapping[str, np.ndarray]
) -> Iterator[Finding]:
    """Of all the chosen offences together, then of each category and label among them.

    `categories` says of each label whether it is in a category.
    """
    labels = rows.offence.categories
    codes = np.where(rows.chosen, rows.offence.codes, -1)
    used = np.flatnonzero(group_sums(codes, None, len(labels)))
    by_label, chosen = rows.per_code_and_day(codes, used), rows.per_day(rows.chosen)
    everything = rows.per_day() * (weight > 0)

    whole = silences(chosen, everything, OFFENCE_DAYS) if not rows.chosen.all() else []
    yield from (Finding(Kind.SILENT_OFFENCE, rows.period(dip.start, dip.end)) for dip in whole)
    everything = Series(chosen, everything).without(whole).weight

    totals, explained = by_label.sum(axis=1), np.zeros(by_label.shape, dtype=bool)
    parts = [(name.replace("_", " ").capitalize(), members[used]) for name, members in categories.items()]
    parts += [(str(labels[code]), used == code) for code in used[totals >= SMALLEST_OFFENCE * chosen.sum()]]
    for name, members in parts:
        if not SMALLEST_OFFENCE * chosen.sum() <= totals[members].sum() < chosen.sum():
            continue
        for dip in silences(by_label[members].sum(axis=0), everything, OFFENCE_DAYS):
            days = slice(dip.start, dip.end)
            # After a year, an offence has left the data for good, and the level says so.
            if (dip.last and dip.days > YEAR) or explained[members, days].any():
                continue
            if (part := _part_lost(by_label, members, weight, dip)) >= SMALLEST_OFFENCE:
                explained[members, days] = True
                yield Finding(Kind.SILENT_OFFENCE, rows.period(dip.start, dip.end), name=name, part=part)


def silences(own: np.ndarray, everything: np.ndarray, fewest_days: int) -> list[Dip]:
    return [
        dip
        for dip in Series(own, everything).silences(longer_than=fewest_days - 1)
        if dip.share <= SILENT_SHARE and dip.due >= FEWEST_ROWS
    ]


def year_beside(dip: Dip) -> tuple[int, int]:
    """The days that show what a dip should have held: the year before it, or after if nothing is before."""
    return (dip.end, dip.end + YEAR) if dip.first else (dip.start - YEAR, dip.start)


def _nearest_year_inside(dip: Dip) -> tuple[int, int]:
    days = min(dip.days, YEAR)
    return (dip.end - days, dip.end) if dip.first else (dip.start, dip.start + days)


def _share_left(series: Series, dip: Dip) -> float:
    return series.rate(*_nearest_year_inside(dip)) / max(series.rate(*year_beside(dip)), 1e-9)


def _part_lost(by_label: np.ndarray, members: np.ndarray, weight: np.ndarray, dip: Dip) -> float:
    """The silent labels' usual share of the rows, or 0 if other labels have taken over half of them."""
    start, end = _nearest_year_inside(dip)
    shift = YEAR if dip.first else -YEAR
    inside, same_dates, year = (
        slice(max(first, 0), max(last, 0))
        for first, last in ((start, end), (start + shift, end + shift), year_beside(dip))
    )
    usual = same_dates if weight[same_dates].sum() >= weight[inside].sum() / 2 else year
    seen = by_label[:, inside] @ (weight[inside] > 0)
    due = by_label[:, usual] @ (weight[usual] > 0) * weight[inside].sum() / max(weight[usual].sum(), 1e-9)
    grown = (seen >= HEIR_GROWTH * due) & (seen - due >= HEIR_ERRORS * np.sqrt(due)) & ~members
    lost = due[members].sum()
    return round(float(lost / due.sum()), 2) if (seen - due)[grown].sum() < lost / 2 else 0.0
