"""The stored metrics of one forecast, arranged for tables: by period, and totalled over the periods."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from crimeforecast.report.formats import period
from crimeforecast.store.database import Row, Store

BASELINES = ("last_year", "three_years", "kde")
LISTS = {"hotspots": "The hotspot list", "baseline_list": "Plain past counts"}
AVERAGED = ["area_share", "pai", "pei", "auc", "rmse", "r2", "poisson_deviance"]


@dataclass(frozen=True)
class Scores:
    """Of the backtest, or of a replay's test period."""

    kind: str
    span: str
    periods: int
    top: int | None
    totals: list[Row]  # a row a model, best first
    by_period: list[Row]

    def shares(self, model: str) -> tuple[list[Any], list[float]]:
        """The start of each period, oldest first, and the share of its incidents that a model caught."""
        rows = [row for row in reversed(self.by_period) if row["model"] == model]
        return [row["period_start"] for row in rows], [row["share"] for row in rows]


def scores(store: Store, forecast: str) -> list[Scores]:
    [summary] = store.records("forecast_summary", forecast=forecast)
    rows = store.query(
        "report/period_scores", forecast=forecast, top=len(store.records("hotspots", forecast=forecast))
    )
    return [
        _arranged(str(kind), group, summary["published_model"])
        for kind, group in rows.groupby("kind", sort=False)
    ]


def model_title(model: str, published: str) -> str:
    role = " (published)" if model == published else " (baseline)" if model in BASELINES else ""
    return LISTS.get(model, model + role)


def _arranged(kind: str, rows: pd.DataFrame, published: str) -> Scores:
    models = rows.assign(expected=rows["rri"] * rows["caught"]).groupby("model")
    totals = models[["caught", "incidents", "expected"]].sum(min_count=1).join(models[AVERAGED].mean())
    # A mean of ratios would be carried off by the periods in which little happened.
    totals = totals.assign(rri=totals["expected"] / totals["caught"]).reset_index()
    totals = totals.assign(is_model=~totals["model"].isin(LISTS)).sort_values(
        ["is_model", "caught", "model"], ascending=[True, False, True]
    )

    def titled(table: pd.DataFrame) -> list[Row]:
        return table.assign(
            title=[model_title(model, published) for model in table["model"]],
            share=table["caught"] / table["incidents"],
            published=table["model"].isin(["hotspots", published]),
        ).to_dict("records")

    count, top = rows["period_start"].nunique(), rows.loc[~rows["model"].isin(LISTS), "top"].max()
    span = period(rows["period_start"].min(), rows["period_end"].max())
    return Scores(kind, span, count, None if pd.isna(top) else int(top), titled(totals), titled(rows))
