"""Which days a feed has covered. A day that it has not is unknown, not free of crime.

Every function takes a feed's rows a day, oldest first, and gives days as positions in that array.
"""

import numpy as np

from crimeforecast.incidents.coverage.dips import SILENT_SHARE, STRAY_SHARE, Days, Dip, Series

OUTAGE_SHARE = 0.25  # real days, even in a blizzard or a lockdown, rarely fall below this
BEHIND_SHARE = 0.45  # the newest weeks are more often incomplete than truly this quiet
PARTIAL_MONTH_SHARE = 0.8  # a whole month seldom falls below this
LAG_DAYS = 21  # newest days that are low for no longer than this are taken to be still being entered
LASTING_DAYS = 62  # a backlog or a lockdown can last two months; a fall that holds for longer is real
SEASON_DAYS = 100  # school holidays and the longest outages are shorter than this
MAX_LAG_DAYS = 182  # a source that is silent for longer has ended
HANDOVER_DAYS = 45  # one source takes over from another if they overlap by no more than this


def covered_days(rows: np.ndarray, reported: np.ndarray | None = None) -> np.ndarray:
    """Whether each day is covered. Those of an outage are not, nor newest days that are far from complete.

    `reported` is the share of each day's incidents that should have been reported by now.
    """
    series, outages = _series(rows, reported), list[Dip]()
    for dip in series.dips():
        if dip.days > (LASTING_DAYS if dip.ongoing else SEASON_DAYS):
            is_outage = _is_silent(dip)
        elif dip.ongoing:
            # A backlog deepens toward the newest day, where a real fall stays level.
            deepens = any(outage.ongoing for outage in outages)
            is_outage = deepens or dip.days <= LAG_DAYS or dip.share <= BEHIND_SHARE
        else:
            is_outage = dip.share <= OUTAGE_SHARE
        if is_outage:
            outages.append(dip)
    return series.without(outages + series.empty_end()).exposure > 0


def reporting_days(rows: np.ndarray) -> np.ndarray:
    """Whether the feed was sending rows on each day, however few."""
    series = _series(rows)
    return series.without([*filter(_is_silent, series.dips()), *series.empty_end()]).exposure > 0


def data_end(rows: np.ndarray) -> int:
    """The day after the last real row. A stray row, days after the others, does not count."""
    dated = np.flatnonzero(rows)
    reporting = reporting_days(rows)[dated]
    if not reporting.any():
        return int(dated[-1]) + 1
    last = dated[reporting][-1]
    for day in dated[dated > last]:
        if day - last > 1:
            break
        last = day
    return int(last) + 1


def span(rows: np.ndarray) -> Days | None:
    """A source's first covered day, and the day after its last."""
    days = np.flatnonzero(covered_days(rows))
    return (int(days[0]), int(days[-1]) + 1) if len(days) else None


def follows(later: Days, earlier: Days) -> bool:
    """Whether one source's span takes over from another's, as when a portal has a layer for each year."""
    return later[0] > earlier[0] and later[0] >= earlier[1] - HANDOVER_DAYS


def jointly_covered(rows_by_source: list[np.ndarray], reported: np.ndarray | None = None) -> np.ndarray:
    """Whether each day is covered by the sources together.

    Sources that follow each other make one series. Where they run side by side, a gap or a lag in one with a
    tenth of the rows leaves those days unknown, as do the days before one with a quarter of them began.
    """
    total = np.sum(rows_by_source, axis=0)
    covered = covered_days(total, reported)
    if len(rows_by_source) == 1:
        return covered
    spans = [(rows, own) for rows in rows_by_source if (own := span(rows))]
    for rows, (start, end) in spans:
        share = rows[start:end].sum() / total[start:end].sum()
        if share < 0.1:
            continue
        was_replaced = any(follows(other, (start, end)) for _, other in spans)
        stop = end if was_replaced or len(total) - end > MAX_LAG_DAYS else len(total)
        covered[start:stop] &= covered_days(rows, reported)[start:stop]
        older = [other for _, other in spans if other[0] < start]
        joins = any(other[0] < start - HANDOVER_DAYS and not follows((start, end), other) for other in older)
        takes_over = any(abs(start - other[1]) <= HANDOVER_DAYS for other in older)
        if share >= 0.25 and joins and not takes_over:
            covered[:start] = False
    return covered


def without_partial_month(rows: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """`covered`, for rows that give only their month, less a last month that was saved before its end."""
    series = Series(rows, covered.astype(float))
    partial = [dip for dip in series.dips(below=PARTIAL_MONTH_SHARE) if dip.ongoing and dip.days <= 31]
    return series.without(partial).exposure > 0


def _series(rows: np.ndarray, reported: np.ndarray | None = None) -> Series:
    """From the first row on, a day's exposure is its weekday's usual number of rows, which is never 0."""
    weekday = np.arange(len(rows)) % 7
    usual = np.bincount(weekday, rows) + rows.sum() / 100
    exposure = (usual / (usual.mean() or 1))[weekday] * (np.cumsum(rows) > 0)
    return Series(rows, exposure if reported is None else exposure * reported)


def _is_silent(dip: Dip) -> bool:
    """Whether a feed had stopped. One that has sent a trickle for months on end is still going."""
    return dip.share <= (2 * STRAY_SHARE if dip.ongoing and dip.days > LASTING_DAYS else SILENT_SHARE)
