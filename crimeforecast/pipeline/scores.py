"""Keeps the scores of issued lists up to date."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crimeforecast.config import Config
from crimeforecast.forecasting.track_record import positions_inside, score_list
from crimeforecast.grid import Grid
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Selection
from crimeforecast.periods import Period
from crimeforecast.pipeline.inputs import load_grid, load_incidents
from crimeforecast.store.database import Store


def score_lists(
    config: Config, store: Store, grid: Grid, known: Sequence[Known], in_force: bool = False
) -> None:
    """Those in force, or all real ones. Rows arrive late and get corrected, so scores move for a year."""
    by_offences, incidents = {each.offences: each for each in known}, known[0].incidents
    until = min(known[0].as_of, incidents.feeds.end)
    for row in store.query("forecast/lists_to_score", in_force=in_force, until=until).itertuples():
        offences = Selection.from_json(row.counts)
        own = by_offences.setdefault(offences, replace(known[0], offences=offences))
        period, shapes = Period(row.period_start.date(), row.period_end.date()), grid.from_wkt(row.shapes)
        score, caught = score_list(own, period, shapes, grid.from_wkt(row.baseline_shapes))
        store.replace("list_scores", pd.DataFrame([score]), list_id=row.list_id)
        if in_force:
            ids, every = np.asarray(row.hotspot_ids), replace(own, as_of=incidents.today).events
            store.replace(
                "hotspot_progress", pd.DataFrame({"hotspot_id": ids, "caught": caught}), forecast=row.forecast
            )
            store.replace("hotspot_positions", positions_inside(ids, shapes, every), forecast=row.forecast)


def score_after_ingest(config: Config, store: Store) -> None:
    """Keeps the hotspots' views in step with incidents that were ingested without a new forecast."""
    grid, as_of = load_grid(store), store.records("forecast_summary")[0]["as_of"]
    known = [Known(load_incidents(config, store, grid), Selection(), as_of)]
    score_lists(config, store, grid, known)
    score_lists(config, store, grid, known, in_force=True)
