"""The hotspot list beside plain past counts. Pages, mail and summaries only display these rows."""

from datetime import timedelta

import pandas as pd

from crimeforecast.evaluation.comparison import compare, is_vague

KINDS = ("track_record", "test", "backtest")  # readers are given the first that has enough to go on
RECORD_SPAN = timedelta(366)


def comparison(kind: str, periods: pd.DataFrame) -> list[dict]:
    """Its row of `comparisons`, unless nothing happened. `periods` has a tally for each, as `list_scores`."""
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
    """Of the newest matured list and those before it, without overlap, back to a year before its end."""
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
