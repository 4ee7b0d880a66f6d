"""What issued lists have caught so far."""

import numpy as np
import pandas as pd

from crimeforecast.evaluation.past_forecasts import count_inside
from crimeforecast.grid import Grid
from crimeforecast.hotspots.overlay import containing
from crimeforecast.incidents.history import Events
from crimeforecast.periods import YEAR, Period
from crimeforecast.pipeline.inputs import load_grid
from crimeforecast.pipeline.records import Records
from crimeforecast.store.database import Store

SCORES = ["list_id", "scored_until", "matured", "unknown_days", "incidents", "caught", "baseline_caught"]


def track_lists(store: Store, grid: Grid, records: Records, forecast: str, configured: list[str]) -> None:
    """Score a forecast's lists on the incidents that its newest run could see.

    Rows arrive late and get corrected, so a list is scored again until a year after its period.
    """
    until = store.records("forecast_summary", forecast=forecast)[0]["data_until"]
    lists = store.query(
        "forecast/lists_to_score",
        forecast=forecast,
        configured=configured,
        ended_after=YEAR.shift(until, -1),
        until=until,
    )
    gaps, scores = store.records("coverage_gaps", forecast=forecast), []
    for row in lists.itertuples():
        start, end = row.period_start.date(), row.period_end.date()
        so_far = Period(start, min(end, max(until, start)))
        every = records.of_offences(tuple(row.patterns) or None)
        events, shapes = every.during(so_far), grid.from_wkt(row.shapes)
        caught = count_inside(shapes, events)
        rival = count_inside(grid.from_wkt(row.baseline_shapes), events)
        unknown = sum(
            max((min(gap["gap_end"], so_far.end) - max(gap["gap_start"], start)).days, 0) for gap in gaps
        )
        scores.append(
            (
                row.list_id,
                so_far.end,
                so_far.end == end,
                unknown,
                events.count.sum(),
                caught.sum(),
                rival.sum(),
            )
        )
        if row.in_force:
            ids = np.asarray(row.hotspot_ids)
            store.replace(
                "hotspot_progress", pd.DataFrame({"hotspot_id": ids, "caught": caught}), forecast=forecast
            )
            store.replace("hotspot_positions", _positions(ids, shapes, every), forecast=forecast)
    store.execute("forecast/forget_scores", list_ids=lists.list_id.tolist())
    store.append("list_scores", pd.DataFrame(scores, columns=SCORES))


def track_all_lists(store: Store) -> None:
    """Keeps the hotspots' views in step with incidents that were ingested without a new forecast."""
    grid = load_grid(store)
    records = Records.load(store, grid)
    names = [summary["forecast"] for summary in store.records("forecast_summary")]
    for name in names:
        track_lists(store, grid, records, name, names)


def _positions(ids: np.ndarray, shapes: np.ndarray, events: Events) -> pd.DataFrame:
    inside = containing(shapes, events.x, events.y)
    held = inside >= 0
    return pd.DataFrame(
        {"hotspot_id": ids[inside[held]], "x": events.x[held], "y": events.y[held]}
    ).drop_duplicates()
