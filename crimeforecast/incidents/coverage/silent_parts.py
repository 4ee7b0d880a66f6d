"""Districts and offences that have dropped out of a feed while the rest of it went on.

In go the rows; out come findings. A part's rows are fitted with the whole feed's rows as their exposure, so
whatever the city has in common, such as its season, cancels out. A name that vanishes is no loss if its
incidents go on under another name, so that is checked before anything is concluded.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from crimeforecast.arrays import group_sums
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.days import LASTING_DAYS
from crimeforecast.incidents.coverage.dips import (
    SILENT_SHARE,
    STRAY_SHARE,
    VERY_LOW_SHARE,
    YEAR,
    Days,
    Dip,
    Series,
    rounded,
)
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.coverage.levels import is_new_level

FEWEST_ROWS = 18  # among so many districts and offences, a silence that loses fewer rows could be chance
DISTRICT_DAYS, OFFENCE_DAYS = 7, 21  # the shortest silences; some offences stop for a school holiday
SMALLEST_DISTRICT, SMALLEST_OFFENCE = 0.01, 0.05  # as shares of the rows


def district_findings(rows: DailyRows, exposure: np.ndarray) -> Iterator[Finding]:
    """Districts that fell silent or to a new level.

    `exposure` is the share of each day's rows that the feed should hold.
    """
    if len(rows.district.categories) < 2:
        return
    everywhere = total_as_exposure(rows.per_day(rows.located), exposure)
    for code, own, dip in rows.once(_district_dips, everywhere):
        share = dip.share
        if share > SILENT_SHARE:
            # Measured by the day, since a district's share of the rows also falls when the others grow.
            share = rounded(Series(own, exposure).relative_level(dip.start, dip.end) or 1)
        if share <= SILENT_SHARE:
            share = STRAY_SHARE if has_left(dip) else 0.0
        elif share > VERY_LOW_SHARE or not is_new_level(dip, share):
            continue
        cells, part = district_ground(rows, rows.district.codes == code, dip)
        # A renamed district's ground goes on having rows. So do a silent one's border cells, but fewer.
        during, usually = (_share_on(rows, cells, days) for days in (_year_inside(dip), year_beside(dip)))
        if part and during <= (share + VERY_LOW_SHARE) * usually:
            kind, name = (
                Kind.NEW_LEVEL if share else Kind.SILENT_DISTRICT,
                str(rows.district.categories[code]),
            )
            yield Finding(kind, rows.period(dip.start, dip.end), share, name=name, part=part, cells=cells)


def _district_dips(rows: DailyRows, everywhere: np.ndarray) -> Iterator[tuple[int, np.ndarray, Dip]]:
    """Each silence and each lasting fall, with the district's code and its rows a day.

    The result is cached for all forecasts, so it must not depend on which offences were chosen.
    """
    codes, names = np.where(rows.located, rows.district.codes, -1), len(rows.district.categories)
    large = np.flatnonzero(group_sums(codes, None, names) >= SMALLEST_DISTRICT * len(codes))
    end = rows.days.days
    for code, own in zip(large, rows.per_group_and_day(codes, large, np.arange(names)), strict=True):
        dips = silences(own, everywhere, DISTRICT_DAYS)
        series = Series(own, everywhere).without(dips)
        highest = max(series.rate(day - YEAR // 2, day) for day in range(end, 0, -YEAR // 4))
        if 0 < series.rate(end - LASTING_DAYS, end) < highest / 2:  # one that is not low now needs no fit
            dips += [dip for dip in series.dips() if dip.ongoing and dip.days > LASTING_DAYS][:1]
        yield from ((int(code), own, dip) for dip in dips)


def district_ground(rows: DailyRows, in_district: np.ndarray, dip: Dip) -> tuple[np.ndarray, float]:
    """The cells that were mostly a district's in the year beside a dip, and its part of the chosen rows."""
    year = rows.between(*year_beside(dip))
    located = rows.located[year]
    cell, own, chosen = (values[year][located] for values in (rows.cell, in_district, rows.chosen))
    cells = np.bincount(cell, own, len(rows.grid)) > np.bincount(cell, minlength=len(rows.grid)) / 2
    return cells, round(float(own[chosen].sum() / max(chosen.sum(), 1)), 2)


def _share_on(rows: DailyRows, cells: np.ndarray, days: Days) -> float:
    """The share of some days' rows with a position that lie in some cells."""
    cell = rows.cell[rows.between(*days)]
    return float(np.append(cells, False)[cell].sum() / max((cell >= 0).sum(), 1))


def unused_days(own: np.ndarray, everything: np.ndarray) -> np.ndarray:
    """Whether a district's name was out of use on each day, from its rows a day and the whole feed's."""
    unused = np.zeros(len(own), dtype=bool)
    for dip in silences(own, everything, DISTRICT_DAYS):
        unused[dip.start : dip.end] = True
    return unused


def offence_findings(
    rows: DailyRows, exposure: np.ndarray, categories: Mapping[str, np.ndarray]
) -> Iterator[Finding]:
    """Silences of all the chosen offences together, then of each category and label among them.

    `categories` says of each label whether it is in a category.
    """
    labels = rows.offence.categories
    codes = np.where(rows.chosen, rows.offence.codes, -1)
    used = np.flatnonzero(group_sums(codes, None, len(labels)))
    by_label, chosen = rows.per_group_and_day(codes, used, np.arange(len(labels))), rows.per_day(rows.chosen)
    everything = total_as_exposure(rows.per_day(), exposure)

    whole = silences(chosen, everything, OFFENCE_DAYS) if not rows.chosen.all() else []
    whole = [dip for dip in whole if not _precedes_a_spree(dip, chosen)]
    yield from (Finding(Kind.SILENT_OFFENCE, rows.period(dip.start, dip.end)) for dip in whole)
    everything = Series(chosen, everything).without(whole).exposure

    totals, explained = by_label.sum(axis=1), np.zeros(by_label.shape, dtype=bool)
    parts = [(name.replace("_", " ").capitalize(), members[used]) for name, members in categories.items()]
    parts += [(str(labels[code]), used == code) for code in used[totals >= SMALLEST_OFFENCE * chosen.sum()]]
    for name, members in parts:
        if not SMALLEST_OFFENCE * chosen.sum() <= totals[members].sum() < chosen.sum():
            continue
        for dip in silences(by_label[members].sum(axis=0), everything, OFFENCE_DAYS):
            days = slice(dip.start, dip.end)
            # An offence that has left needs no finding, as the level of the rest has taken it in.
            if has_left(dip) or explained[members, days].any():
                continue
            if (part := _part_lost(by_label, members, exposure, dip)) >= SMALLEST_OFFENCE:
                explained[members, days] = True
                period, silent = rows.period(dip.start, dip.end), tuple(labels[used[members]])
                yield Finding(Kind.SILENT_OFFENCE, period, name=name, part=part, labels=silent)


def _precedes_a_spree(dip: Dip, own: np.ndarray) -> bool:
    """Whether a quiet beginning holds too many of an offence's rows for them to be strays.

    Then the offence is only rare, and what follows is a spree, not its arrival in the feed.
    """
    return dip.at_start and own[slice(*_year_inside(dip))].sum() > SILENT_SHARE * own[dip.end :].sum()


def _part_lost(by_label: np.ndarray, members: np.ndarray, exposure: np.ndarray, dip: Dip) -> float:
    """The silent labels' usual share of the rows, or 0 if other labels have taken over half of their rows."""
    start, end = _year_inside(dip)
    shift = YEAR if dip.at_start else -YEAR
    inside, same_dates, year = (
        slice(max(first, 0), max(last, 0))
        for first, last in ((start, end), (start + shift, end + shift), year_beside(dip))
    )
    usual = same_dates if exposure[same_dates].sum() >= exposure[inside].sum() / 2 else year
    seen, seen_usually = (by_label[:, days] @ (exposure[days] > 0) for days in (inside, usual))
    expected = seen_usually * exposure[inside].sum() / max(exposure[usual].sum(), 1e-9)
    # A label has grown if it is up by more than chance, and by more than labels drift from year to year.
    grown = (seen - expected >= np.maximum(3 * np.sqrt(expected), 0.15 * expected)) & ~members
    lost = expected[members].sum()
    return round(float(lost / expected.sum()), 2) if (seen - expected)[grown].sum() < lost / 2 else 0.0


def total_as_exposure(total: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """The feed's rows on the days that it covers. A covered day without rows is kept just above zero."""
    return (total + 1e-3) * (exposure > 0)


def silences(own: np.ndarray, everything: np.ndarray, fewest_days: int) -> list[Dip]:
    """The stretches in which a part's rows all but stopped, from its rows a day and the whole feed's."""
    # Stray rows can break up a silence, so a shorter quiet stretch is reason enough to fit.
    if not ever_quiet(own[None], everything, FEWEST_ROWS * 2 / 3)[0]:
        return []
    return _silent(Series(own, everything).dips(below=SILENT_SHARE), fewest_days)


def ever_quiet(by_part: np.ndarray, everything: np.ndarray, rows: float = FEWEST_ROWS) -> np.ndarray:
    """Whether each part had next to no rows for some days on end, in which so many `rows` were expected.

    Most parts never did, and need no fit. `by_part` is an array of parts by days.
    """
    shares, passed = by_part.sum(axis=1) / max(everything.sum(), 1e-9), np.append(0, np.cumsum(everything))
    busy = np.ones((len(by_part), len(passed)), bool)  # with a busy day after each part's last
    np.greater(by_part, np.outer(SILENT_SHARE * shares, everything), out=busy[:, :-1])
    ends = np.flatnonzero(busy)
    days = np.diff(ends, prepend=-1) - 1
    long = np.flatnonzero(days >= DISTRICT_DAYS // 2)
    part, end = np.divmod(ends[long], len(passed))
    expected = shares[part] * (passed[end] - passed[end - days[long]])
    return np.bincount(part[expected >= rows], minlength=len(by_part)) > 0


def _silent(dips: list[Dip], fewest_days: int) -> list[Dip]:
    """The silent ones among some dips, oldest first, without those that lie within another."""
    found: list[Dip] = []
    for dip in sorted(dips, key=lambda dip: (dip.start, -dip.end)):
        is_silent = dip.share <= SILENT_SHARE and dip.expected >= FEWEST_ROWS
        if is_silent and dip.end - dip.start >= fewest_days and not (found and dip.start < found[-1].end):
            found.append(dip)
    return found


def has_left(dip: Dip) -> bool:
    """Whether a silent part has left the data for good."""
    return dip.ongoing and dip.end - dip.start > YEAR


def year_beside(dip: Dip) -> Days:
    """The days that show what a dip should have held: the year before it, or after if nothing is before."""
    return (dip.end, dip.end + YEAR) if dip.at_start else (dip.start - YEAR, dip.start)


def _year_inside(dip: Dip) -> Days:
    days = min(dip.end - dip.start, YEAR)
    return (dip.end - days, dip.end) if dip.at_start else (dip.start, dip.start + days)
