"""Builds the rows of `comparisons`: the hotspot list against places picked by past counts.

Pages, mail and summaries only display these rows, so they always agree.
"""

from datetime import timedelta

import pandas as pd

from crimeforecast.evaluation.comparison import compare, is_vague

KINDS = ("track_record", "test", "backtest")  # readers are shown the first of these that has enough data
RECORD_SPAN = timedelta(366)


def comparison(kind: str, periods: pd.DataFrame) -> list[dict]:
    """A list of one row of `comparisons`, or an empty one if there were no incidents.

    `periods` has a row for each period, with the columns of `list_scores`.
    """
    if periods.empty or (incidents := periods["incidents"].sum()) <= 0:
        return []
    result = compare(periods)
    return [
        {
            "kind": kind,
            "position": KINDS.index(kind) + 1 + len(KINDS) * is_vague(result),
            "period_start": periods["period_start"].min(),
            "period_end": periods["period_end"].max(),
            "lists": len(periods),
            "baseline": ", ".join(sorted(set(periods["baseline"].dropna()))),
            "share": periods["caught"].sum() / incidents,
            "baseline_share": periods["baseline_caught"].sum() / incidents,
            **result,
        }
    ]


def track_record(scores: pd.DataFrame | None) -> pd.DataFrame:
    """The comparison over the last year's finished lists, skipping any that overlap a newer one."""
    if scores is None:
        return pd.DataFrame()
    pooled: list = []
    for row in scores.sort_values(["period_end", "period_start"], ascending=False).itertuples(index=False):
        if not pooled or (
            row.period_end <= pooled[-1].period_start
            and pooled[0].period_end - row.period_start <= RECORD_SPAN
        ):
            pooled.append(row)
    return pd.DataFrame(comparison("track_record", pd.DataFrame(pooled)))
