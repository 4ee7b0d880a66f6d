"""What issued lists have caught so far."""

from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.features.grid import Grid
from crimeforecast.hotspots.overlay import containing
from crimeforecast.periods import YEAR, Period
from crimeforecast.pipeline.records import Records
from crimeforecast.store.database import Store


def track_lists(store: Store, grid: Grid, records: Records, forecast: str, until: date) -> None:
    """Score the forecast's lists on the incidents dated before `until`.

    Rows arrive late and get corrected, so a list is scored again until a year after its period.
    """
    lists = store.query(
        "forecast/lists_to_score", forecast=forecast, ended_after=YEAR.shift(until, -1), until=until
    )
    scores = []
    for row in lists.itertuples():
        period = Period(
            row.period_start.date(), min(row.period_end.date(), max(until, row.period_start.date()))
        )
        events = records.of_offences(tuple(row.patterns) or None).during(period)
        shapes = grid.from_wkt(row.shapes)
        caught = np.bincount(containing(shapes, events.x, events.y) + 1, events.count, len(shapes) + 1)[1:]
        rival = events.count[containing(grid.from_wkt(row.baseline_shapes), events.x, events.y) >= 0].sum()
        scores.append(
            (
                row.list_id,
                period.end,
                period.end == row.period_end.date(),
                events.count.sum(),
                caught.sum(),
                rival,
            )
        )
        if row.in_force:
            store.replace(
                "hotspot_progress",
                pd.DataFrame({"hotspot_id": row.hotspot_ids, "caught": caught}),
                forecast=forecast,
            )
            every = records.of_offences(tuple(row.patterns) or None)
            inside = containing(shapes, every.x, every.y)
            held = np.flatnonzero(inside >= 0)
            positions = pd.DataFrame(
                {
                    "hotspot_id": np.asarray(row.hotspot_ids)[inside[held]],
                    "x": every.x[held],
                    "y": every.y[held],
                }
            )
            store.replace("hotspot_positions", positions.drop_duplicates(), forecast=forecast)
    store.execute("forecast/forget_scores", list_ids=lists.list_id.tolist())
    store.append(
        "list_scores",
        pd.DataFrame(
            scores, columns=["list_id", "scored_until", "matured", "incidents", "caught", "baseline_caught"]
        ),
    )
