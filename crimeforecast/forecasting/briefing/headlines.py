"""A briefing's opening figures, for the whole area and each district, with how earlier lists have done."""

from datetime import timedelta

import numpy as np
import pandas as pd

from crimeforecast.evaluation.scorecard import BASELINE_LIST, HOTSPOTS
from crimeforecast.forecasting.inputs import Earlier, HotspotList
from crimeforecast.forecasting.question import Question

RECORD_SPAN = timedelta(366)


def headlines(
    question: Question, expected: np.ndarray, hotspots: HotspotList, earlier: Earlier, metrics: pd.DataFrame
) -> pd.DataFrame:
    listed, figures = hotspots.rows, hotspots.figures
    previous = listed[:0] if earlier.previous is None else earlier.previous
    dropped = previous[~previous.hotspot_id.isin(listed.hotspot_id)]
    whole = {key: figures[key] for key in ("area_share", "expected", "lower", "upper", "area_expected")}
    rows = [{"district": None, **_changes(listed, dropped), **whole}]
    for district in sorted(
        pd.Series([*question.districts, *listed.district, *dropped.district]).dropna().unique()
    ):
        own, cells = listed[listed.district == district], question.districts == district
        area_m2, share = own.area_m2.sum(), expected[cells].sum() / max(expected.sum(), 1e-300)
        rows.append(
            {
                "district": district,
                **_changes(own, dropped[dropped.district == district]),
                "area_share": area_m2 / max(question.grid.area_m2[cells].sum(), area_m2, 1),
                "expected": own.expected.sum(),
                # A hotspot belongs to one district, yet may reach into the next.
                "area_expected": max(figures["area_expected"] * share, own.expected.sum()),
            }
        )
    return pd.DataFrame(rows).assign(
        period_start=hotspots.period.start,
        period_end=hotspots.period.end,
        first_list=earlier.previous is None,
        **_record("track_record", earlier.scores) or _record("backtest", _backtest_scores(metrics)),
    )


def _changes(listed: pd.DataFrame, dropped: pd.DataFrame) -> dict[str, int]:
    new = int((listed.status == "new").sum())
    return {"hotspots": len(listed), "new": new, "staying": len(listed) - new, "dropped": len(dropped)}


def _backtest_scores(metrics: pd.DataFrame) -> pd.DataFrame | None:
    if metrics.empty:
        return None
    values = metrics[metrics.kind == "backtest"].set_index(["period_start", "period_end"])

    def column(model: str, metric: str) -> pd.Series:
        return values.value[(values.model == model) & (values.metric == metric)]

    scores = {
        "incidents": column(HOTSPOTS, "incidents"),
        "caught": column(HOTSPOTS, "caught"),
        "baseline_caught": column(BASELINE_LIST, "caught"),
    }
    return pd.DataFrame(scores).reset_index()


def _record(kind: str, scores: pd.DataFrame | None) -> dict[str, object]:
    """The newest scored list and those before it, without overlap, back to a year before its end."""
    if scores is None:
        return {}
    pooled: list = []
    scores = scores[scores.incidents > 0].sort_values(["period_end", "period_start"], ascending=False)
    for row in scores.itertuples():
        if not pooled or (
            row.period_end <= pooled[-1].period_start
            and pooled[0].period_end - row.period_start <= RECORD_SPAN
        ):
            pooled.append(row)
    if not pooled:
        return {}
    incidents = sum(row.incidents for row in pooled)
    return {
        "record_kind": kind,
        "record_start": pooled[-1].period_start,
        "record_end": pooled[0].period_end,
        "record_lists": len(pooled),
        "record_caught_share": sum(row.caught for row in pooled) / incidents,
        "record_baseline_share": sum(row.baseline_caught for row in pooled) / incidents,
    }
