"""Turns the trained forecast into tables: the whole area's total, and each cell's figures."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crimeforecast.dispersion import Spread
from crimeforecast.evaluation.past_forecasts import PastForecast
from crimeforecast.evaluation.profiles import FEWEST
from crimeforecast.forecasting.coverage_tables import coverage_tables
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.training import Trained
from crimeforecast.incidents.counted import counted_line, unplaced_notice
from crimeforecast.incidents.homes import busiest_home, evidence
from crimeforecast.incidents.offences import classify
from crimeforecast.periods import YEAR, Period

RECENT_YEARS = 3  # as far back as a briefing looks
YEARS_COUNTED = {"last_year": 1, "three_years": 3}  # the years that each of the plain-count models sums


def summarise(question: Question, trained: Trained, scored: Sequence[PastForecast]) -> dict:
    """The whole area's figures, in the columns of `forecast_summary`."""
    level, total = trained.cells.level, trained.expected.sum(keepdims=True)
    # If the model's total differs from the forecast of the area's level, the gap widens the interval.
    disagreement = float(np.log((total[0] + 1) / (level.expected + 1)) ** 2)
    bounds = Spread(trained.spread.clumping, level.variance + disagreement).intervals(total)
    known = question.known
    rows, placed = known.rows_by_label(start=YEAR.shift(known.history.until, -RECENT_YEARS))
    return {
        "counted": counted_line(placed, known.offences),
        "unplaced": unplaced_notice(rows, placed, known.offences),
        "title": question.spec.title,
        "as_of": question.as_of,
        "replay": question.replay,
        "horizon": str(question.spec.horizon),
        **question.period.as_row(),
        "data_until": question.known.history.until,
        "expected": float(total[0]),
        "lower": int(bounds["lower"][0]),
        "upper": int(bounds["upper"][0]),
        "published_model": trained.published,
        "published_reason": _reason(question, scored),
    }


def cell_tables(question: Question, trained: Trained) -> dict[str, pd.DataFrame]:
    """Each cell's features and forecasts, the coverage findings, and what each model learnt, by table."""
    grid, cells = question.grid, trained.cells
    period = {name: np.datetime64(day) for name, day in cells.period.as_row().items()}
    bounds = trained.spread.with_level(cells.level.variance).intervals(trained.expected)
    offences = question.inputs.incidents.rows["offence"].array
    labels = question.known.offences.labels(offences)
    labels = [label for label in labels if label is not None or offences.isna().any()]
    excluded = np.array(list(question.exclusions.values()), object)
    tables = {
        "cell_features": _long(trained.features.published, "feature", "value"),
        "forecasts": _long(pd.DataFrame(cells.expected, grid.cell_ids), "model", "expected").assign(**period),
        "latest_forecast": bounds.drop(columns="promised").assign(
            cell_id=grid.cell_ids,
            expected=trained.expected,
            model=trained.published,
            pooled=_pooled(question, trained.published),
            **period,
        ),
        "forecast_offences": pd.DataFrame({"offence": pd.array(labels, "str")}),
        **coverage_tables(question),
        "exclusions": pd.DataFrame({"name": list(question.exclusions), "wkt": grid.to_wkt(excluded)}),
        "blend_weights": pd.DataFrame(cells.weights.items(), columns=["model", "weight"]),
    }
    learnt: dict[str, list[pd.DataFrame]] = {}
    for model, fit in trained.fits.items():
        for table, rows in fit.tables.items():
            learnt.setdefault(table, []).append(rows.assign(model=model))
    return tables | {table: pd.concat(parts, ignore_index=True) for table, parts in learnt.items()}


def _pooled(question: Question, model: str) -> np.ndarray:
    """A mask of the cells that are shown with a shared average in place of their own forecast.

    Their own figure could reveal a single incident (if the model is a plain count) or a home. Empty cells are
    pooled too, or being pooled would itself reveal an incident.
    """
    from scipy.ndimage import maximum_filter

    known, grid, cells = question.known, question.grid, len(question.grid)
    start = YEAR.shift(question.as_of, -YEARS_COUNTED.get(model, RECENT_YEARS))
    events = known.history.events.during(Period(start, question.as_of))
    labels = known.offences.labels(known.incidents.rows["offence"].array)
    counts_private = any(classify(label, known.offences.corrections).private for label in labels)
    # Under other forecasts, a home shows on the map only through repeated reports.
    busiest = busiest_home(events.cell, events.evidence, events.homes, cells)
    if busiest.max(initial=0) < (1 if counts_private else FEWEST) and model not in YEARS_COUNTED:
        return np.zeros(cells, dtype=bool)
    # Models spread a home's reports over the next cells too, which would draw a ring around it.
    nearby = maximum_filter(grid.raster(busiest), 3)[grid.rows, grid.columns]
    return evidence(events.cell, events.evidence, events.homes, cells) < np.maximum(nearby, FEWEST)


def _long(wide: pd.DataFrame, name: str, value: str) -> pd.DataFrame:
    """A row for each cell and column."""
    columns = pd.Categorical.from_codes(np.arange(wide.shape[1]).repeat(len(wide)), list(wide))
    rows = {"cell_id": np.tile(wide.index, wide.shape[1]), name: columns, value: wide.to_numpy().ravel("F")}
    return pd.DataFrame(rows, copy=False)


def _reason(question: Question, scored: Sequence[PastForecast]) -> str:
    """A sentence on why this model is the published one."""
    if question.spec.publish != "auto":
        return "The configuration names it."
    if not scored:
        return "It is listed first, and there is no backtest to choose by."
    periods = f"{len(scored)} past period{'s' if len(scored) > 1 else ''}"
    return f"It came closest to what then happened, square by square, in tests on {periods}."
