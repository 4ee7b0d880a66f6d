"""Which days a feed has covered. A day that it has not is unknown, not free of crime.

Every function takes rows a day, oldest first, and answers with arrays of the same length.
"""

import math

import numpy as np

SILENT_SHARE = 0.02  # stray rows, such as typos and old cases, as a share of the usual rate
OVERDISPERSION = 2.0  # daily counts vary about twice as much as Poisson counts
SWITCH_COST = 6.0  # log odds against a feed stopping, or starting, on any one day
LAG_DAYS = 21
MAX_LAG_DAYS = 182  # a source that is silent for longer has ended
HANDOVER_DAYS = 45


def covered_days(rows: np.ndarray) -> np.ndarray:
    """The likeliest split into days at the usual rate and silent days, less a half-reported last few days."""
    covered = _reporting_days(rows)
    if covered.any():
        end = np.flatnonzero(covered)[-1] + 1
        covered[end - _lagging_days(rows[:end][covered[:end]]) : end] = False
    return covered


def data_end(rows: np.ndarray) -> int:
    """The day after the last real row. A stray row, days after the others, does not count."""
    dated = np.flatnonzero(rows)
    reporting = _reporting_days(rows)[dated]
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


def jointly_covered(rows_by_source: list[np.ndarray]) -> np.ndarray:
    """Days covered by the sources together.

    Sources that follow each other make one series. Where they run side by side, a gap or a lag in one with a
    tenth of the rows leaves those days unknown, as do the days before one with a quarter of them began.
    """
    total = np.sum(rows_by_source, axis=0)
    covered = covered_days(total)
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
        until = len(total) if lagging else end
        covered[start:until] &= covered_days(rows)[start:until]
        joins = any(
            first < start - HANDOVER_DAYS and not follows((start, end), (first, last))
            for _, (first, last) in spans
        )
        takes_over = any(abs(start - last) <= HANDOVER_DAYS for _, (first, last) in spans if first < start)
        if share >= 0.25 and joins and not takes_over:
            covered[:start] = False
    return covered


def _usual_rate(rows: np.ndarray) -> float:
    """Rows a day, in the stretch where the median row of the last five years lives."""
    dated = np.flatnonzero(rows)
    cumulative = np.cumsum(rows)
    first, last = np.searchsorted(cumulative, cumulative[-1] * np.array([0.02, 0.98]))
    recent = rows[max(first, last - 1826, dated[0]) : last + 1]
    width = min(len(recent), max(28, math.ceil(30 / recent.mean())))
    rates = np.sort(np.convolve(recent, np.ones(width) / width, "valid"))
    return float(rates[np.searchsorted(np.cumsum(rates), rates.sum() / 2)])


def _reporting_days(rows: np.ndarray) -> np.ndarray:
    """A two-state Viterbi path: Poisson at the usual rate, or at a small share of it."""
    covered = np.zeros(len(rows), dtype=bool)
    if not rows.any():
        return covered
    rate, first = _usual_rate(rows), np.flatnonzero(rows)[0]
    evidence = (rows[first:] * -math.log(SILENT_SHARE) - rate * (1 - SILENT_SHARE)) / OVERDISPERSION
    leads, lead = [], 0.0  # how much likelier the best path that ends on a covered day is
    for today in evidence.tolist():
        lead = min(max(lead, -SWITCH_COST), SWITCH_COST) + today
        leads.append(lead)
    state = lead > SWITCH_COST / 2  # feeds often lag, so silence at the end needs less proof
    for offset in range(len(leads) - 1, -1, -1):
        if abs(leads[offset]) > SWITCH_COST:
            state = leads[offset] > 0
        covered[first + offset] = state
    return covered


def _lagging_days(rows: np.ndarray) -> int:
    """How many of the last days are far short of the weeks before, as when reports are still coming in."""
    if len(rows) < 2 * LAG_DAYS:
        return 0
    rate = rows[-4 * LAG_DAYS : -LAG_DAYS].mean()
    seen = np.cumsum(rows[::-1][:LAG_DAYS])
    due = rate * np.arange(1, LAG_DAYS + 1)
    shortfall = np.where(seen < 0.6 * due, 2 * (np.sqrt(due) - np.sqrt(seen)) / math.sqrt(OVERDISPERSION), 0)
    return int(shortfall.argmax()) + 1 if shortfall.max() > 3.5 else 0
