"""Which days a feed has covered. A day that it has not is unknown, not free of crime.

Every function takes rows a day, oldest first, and answers with arrays of the same length.
"""

import math

import numpy as np

from crimeforecast.incidents.coverage.dips import OVERDISPERSION, Dip, Series

LASTING_DAYS = 100  # a feed that runs thin for longer has a new level; portals are up to three months behind
SILENT_SHARE = 0.04  # of the rows due; so few are strays however long it lasts
OUTAGE_SHARE = 0.25  # real days, even in a blizzard or a lockdown, rarely fall below this
BEHIND_SHARE = 0.45  # the newest weeks are more often incomplete than truly this quiet
LAG_DAYS, LAG_SHARE, LAG_ERRORS = 21, 0.6, 3.5  # last days this short, by so many standard errors, are lag
MAX_LAG_DAYS = 182  # a source that is silent for longer has ended
HANDOVER_DAYS = 45


def covered_days(rows: np.ndarray, reported: np.ndarray | None = None) -> np.ndarray:
    """Every day but those of an outage, or of a last few weeks that are far from complete.

    `reported` is the share of each day's incidents that should have been reported by now.
    """
    series = _without_silences(Series(rows, np.ones(len(rows)) if reported is None else reported))
    series = series.without([dip for dip in series.thin_spells(BEHIND_SHARE) if _is_outage(dip)])
    covered = series.weight > 0
    covered[_lagging_days(series)] = False
    return covered


def reporting_days(rows: np.ndarray) -> np.ndarray:
    """The days on which a feed was not silent, however thin it ran."""
    return _without_silences(Series(rows, np.ones(len(rows)))).weight > 0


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


def span(rows: np.ndarray) -> tuple[int, int] | None:
    """A source's first covered day, and the day after its last."""
    days = np.flatnonzero(covered_days(rows))
    return (int(days[0]), int(days[-1]) + 1) if len(days) else None


def follows(later: tuple[int, int], earlier: tuple[int, int]) -> bool:
    """Whether one source takes over from another, as a layer a year does."""
    return later[0] > earlier[0] and later[0] >= earlier[1] - HANDOVER_DAYS


def jointly_covered(rows_by_source: list[np.ndarray], reported: np.ndarray | None = None) -> np.ndarray:
    """Days covered by the sources together.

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
        lagging = len(total) - end <= MAX_LAG_DAYS and not any(
            follows(other, (start, end)) for _, other in spans
        )
        stop = len(total) if lagging else end
        covered[start:stop] &= covered_days(rows, reported)[start:stop]
        joins = any(
            first < start - HANDOVER_DAYS and not follows((start, end), (first, last))
            for _, (first, last) in spans
        )
        takes_over = any(abs(start - last) <= HANDOVER_DAYS for _, (first, last) in spans if first < start)
        if share >= 0.25 and joins and not takes_over:
            covered[:start] = False
    return covered


def _without_silences(series: Series) -> Series:
    begun = Series(series.rows, series.weight * (np.cumsum(series.rows) > 0))
    return begun.without([dip for dip in begun.silences() if dip.share <= SILENT_SHARE or _is_outage(dip)])


def _is_outage(dip: Dip) -> bool:
    return dip.days <= LASTING_DAYS and dip.share <= (BEHIND_SHARE if dip.last else OUTAGE_SHARE)


def _lagging_days(series: Series) -> np.ndarray:
    """The last days, if they are far short of the weeks before, as when rows are still being entered."""
    days = np.flatnonzero(series.weight)
    if len(days) < 2 * LAG_DAYS:
        return days[:0]
    rows, weight, earlier = series.rows[days], series.weight[days], slice(-4 * LAG_DAYS, -LAG_DAYS)
    seen, exposed = (np.cumsum(values[::-1][:LAG_DAYS]) for values in (rows, weight))
    last = int(_shortfall(seen, exposed * rows[earlier].sum() / weight[earlier].sum()).argmax())
    lagging = days[-last - 1 :]
    due = exposed[last] * series.due_rate(lagging[0], lagging[-1] + 1)
    return lagging if _shortfall(seen[last], due) > LAG_ERRORS else days[:0]


def _shortfall(seen: np.ndarray, due: np.ndarray) -> np.ndarray:
    """In standard errors."""
    return np.where(seen < LAG_SHARE * due, 2 * (np.sqrt(due) - np.sqrt(seen)) / math.sqrt(OVERDISPERSION), 0)
