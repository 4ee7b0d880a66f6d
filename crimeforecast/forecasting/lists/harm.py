"""For a list that is ranked by harm: each offence's weight, and the harm that past lists caught."""

from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.errors import InputError, suggest
from crimeforecast.forecasting.backtest import Backtest
from crimeforecast.forecasting.lists.request import list_request
from crimeforecast.forecasting.question import Question
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.selection import top_cells
from crimeforecast.incidents.offences import labels_of
from crimeforecast.patrol.harm import label_weights, weight_key
from crimeforecast.periods import YEAR, Period

BASELINE_YEARS = 3


def harm_weights(question: Question) -> np.ndarray:
    """Each offence's weight, indexed by its code in the incidents' `offence` column."""
    labels = labels_of(question.known.rows_since(question.as_of, "offence")["offence"].array)
    return label_weights(labels, question.spec.harm or (), question.inputs.corrections)


def check_weights(question: Question) -> None:
    """Raise `InputError` if `harm` is set but gives no incident a weight."""
    if not (weights := question.spec.harm):
        return
    offences = question.known.rows_since(date.min, "offence")["offence"]
    if not harm_weights(question)[offences.array.codes].any():
        labels = list(offences.value_counts().loc[lambda rows: rows > 0].index)
        advice = suggest(weights[0][0], labels) if labels else "No source has an `offence` key."
        raise InputError(f"Forecast {question.spec.name!r}: `harm` gives no incident a weight. {advice}")


def harm_tables(question: Question, backtest: Backtest) -> dict[str, pd.DataFrame]:
    """The tables `harm_weights` and `harm_scores`. Empty if the list is not ranked by harm."""
    if not question.spec.harm:
        return {}
    rows = question.known.rows_since(date.min, "day", "reported_at", "cell", "x", "y", "offence", "count")
    weights = harm_weights(question)
    labels, codes = labels_of(rows["offence"].array), rows["offence"].array.codes.astype(int)
    keys = [weight_key(label, question.spec.harm, question.inputs.corrections) for label in labels]
    incidents = np.bincount(codes % len(labels), rows["count"], len(labels))
    table = pd.DataFrame({"offence": labels, "weight": weights, "weighted_as": keys, "incidents": incidents})
    table = table[incidents > 0]
    # A key that fits nothing is often misspelt. A category may just be absent here.
    unused = [pair for pair in question.spec.harm if pair[0] not in {*table["weighted_as"], *CATEGORIES, "*"}]
    idle = pd.DataFrame(unused, columns=["weighted_as", "weight"]).assign(incidents=0)
    return {
        "harm_weights": pd.concat([table, idle]) if unused else table,
        "harm_scores": _scores(question, rows.assign(harm=weights[codes] * rows["count"]), backtest),
    }


def _scores(question: Question, rows: pd.DataFrame, backtest: Backtest) -> pd.DataFrame:
    """The harm in each past list, and in a baseline of as many cells with most harm in the years before."""

    def during(period: Period) -> pd.DataFrame:
        return rows.iloc[slice(*rows["day"].searchsorted([period.start.toordinal(), period.end.toordinal()]))]

    limits, scores = list_request(question, question.known, np.zeros(len(question.grid))), []
    for past in backtest.scored:
        assert past.selection
        as_of, happened = past.period.start - backtest.lag, during(past.period)
        before = during(Period(YEAR.shift(as_of, -BASELINE_YEARS), as_of))
        before = before[~(before["reported_at"] >= pd.Timestamp(as_of))]
        by_cell = np.bincount(before["cell"], before["harm"], len(question.grid))
        baseline = top_cells(limits, by_cell, like=past.selection)
        caught = containing(past.selection.shapes, happened["x"].to_numpy(), happened["y"].to_numpy()) >= 0
        harm, in_baseline = happened["harm"], happened["cell"].isin(baseline)
        sums = {"harm": harm.sum(), "caught": harm[caught].sum(), "baseline_caught": harm[in_baseline].sum()}
        scores.append(past.period.as_row() | sums)
    return pd.DataFrame(scores)
