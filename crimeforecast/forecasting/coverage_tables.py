"""Turns the findings on a feed's gaps and late reports into tables, for the data page."""

import numpy as np
import pandas as pd

from crimeforecast.forecasting.question import Question
from crimeforecast.incidents.coverage.findings import Kind
from crimeforecast.incidents.offences import categories_of
from crimeforecast.periods import YEAR, Period

GAP_YEARS = 10  # as far back as any feature looks
SHOWN_DELAYS = {"same_day": 0, "within_a_week": 7, "within_a_month": 30}


def coverage_tables(question: Question) -> dict[str, pd.DataFrame]:
    """The store's tables `coverage` (a row for each `Finding`), `coverage_gaps` and `report_delays`.

    The time before the history starts counts as a gap, back to `GAP_YEARS` before the as-of date.
    """
    history, as_of = question.known.history, question.as_of
    gaps = [Period(YEAR.shift(as_of, -GAP_YEARS), history.start), *history.gaps(as_of)]
    findings = [
        {
            "kind": finding.kind.value,
            "district": finding.name if finding.cells is not None else None,
            "offence": finding.name if finding.kind == Kind.SILENT_OFFENCE else None,
            **finding.period.as_row(),
            "share": finding.share,
            "configured": finding.configured,
            "message": finding.message(history.until, subject=question.spec.name),
        }
        for finding in history.findings
    ]
    return {
        "coverage": pd.DataFrame(findings),
        "coverage_gaps": pd.DataFrame(
            [(gap.start, gap.end) for gap in gaps if gap.days > 0], columns=["gap_start", "gap_end"]
        ),
        "report_delays": _report_delays(question),
    }


def _report_delays(question: Question) -> pd.DataFrame:
    """The shares of incidents that were reported on the same day, within a week and within a month.

    The row with no category is for all of the forecast's offences. If those span several categories, each has
    a row too. The table is empty if no source gives report dates.
    """
    known, coverage = question.known, question.known.coverage
    if known.history.delays is None:
        return pd.DataFrame()
    offences = coverage.table["offence"].array
    chosen = known.offences.mask(offences) & coverage.known
    categories = categories_of(offences, coverage.corrections)
    by_category = {
        category: coverage.delays(chosen & (categories == category)[offences.codes])
        for category in sorted(set(categories[np.unique(offences.codes[chosen])]))
    }
    by_category = by_category if len(by_category) > 1 else {}
    return pd.DataFrame(
        {"category": category}
        | {name: delays.within[min(days, len(delays.within) - 1)] for name, days in SHOWN_DELAYS.items()}
        for category, delays in ({None: known.history.delays} | by_category).items()
        if delays
    )
