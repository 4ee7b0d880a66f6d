"""Arranges one forecast's stored metrics for the accuracy page: by period, and over all periods."""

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
    """The scores of one `kind`: the backtest, or a replay's test period."""

    kind: str
    span: str
    periods: int
    top: int | None  # how many top cells each model is scored on
    totals: list[Row]  # a row a model, best first
    by_period: list[Row]

    def shares(self, model: str) -> tuple[list[Any], list[float]]:
        """The start of each period, oldest first, and the share of its incidents that a model caught."""
        rows = [row for row in reversed(self.by_period) if row["model"] == model]
        return [row["period_start"] for row in rows], [row["share"] for row in rows]


def scores(store: Store, forecast: str) -> list[Scores]:
    """A forecast's `Scores` of each kind, with models scored on about as many cells as it has hotspots."""
    [summary] = store.records("forecast_summary", forecast=forecast)
    rows = store.query(
        "report/period_scores", forecast=forecast, top=len(store.records("hotspots", forecast=forecast))
    )
    return [
        _arranged(str(kind), group, summary["published_model"])
        for kind, group in rows.groupby("kind", sort=False)
    ]


def model_title(model: str, published: str) -> str:
    """A model's name, marked if it is the published one or a baseline."""
    role = " (published)" if model == published else " (baseline)" if model in BASELINES else ""
    return LISTS.get(model, model + role)


def _arranged(kind: str, rows: pd.DataFrame, published: str) -> Scores:
    models = rows.assign(expected=rows["rri"] * rows["caught"]).groupby("model")
    totals = models[["caught", "incidents", "expected"]].sum(min_count=1).join(models[AVERAGED].mean())
    # A ratio of sums, since a mean of ratios would be dominated by periods with few incidents.
    # A period in which nothing was caught has no RRI, so what it expected is missing from the sum.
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
