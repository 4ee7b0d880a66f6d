"""Keeps the scores of issued lists up to date, each under the settings that it was issued with."""

import json
import logging
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.forecasting.lists.track_record import positions_inside, score_list
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.incidents.table import Incidents
from crimeforecast.periods import Period
from crimeforecast.pipeline.as_issued import incidents_as_issued
from crimeforecast.pipeline.inputs import load_known
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)


def score_lists(config: Config, store: Store, today: Known, *, in_force: bool = False) -> None:
    """Compares issued lists with the incidents known `today`, and stores the results in `list_scores`.

    It takes every list whose score is not final, except replays and withdrawn lists. With `in_force` it takes
    the current lists instead, and also stores each hotspot's incidents so far and their positions.
    """

    @cache
    def incidents_of(reading: str, boundary: str) -> Incidents | None:
        try:
            return incidents_as_issued(config, store, today.incidents, json.loads(reading), boundary)
        except InputError as error:
            log.info("Earlier lists keep their scores, as their settings no longer fit the data. %s", error)
            return None

    @cache
    def known_of(incidents: Incidents, offences: Counted) -> Known:
        same = incidents is today.incidents and offences == today.offences
        return today if same else replace(today, incidents=incidents, offences=offences)

    for row in store.query_records("forecast/lists_to_score", in_force=in_force):
        if not (incidents := incidents_of(row["reading"], row["boundary"])):
            continue
        known, grid = known_of(incidents, Counted.from_json(row["counts"])), incidents.grid
        shapes, desks = grid.from_wkt(row["shapes"]), np.reshape(json.loads(row["desks"]), (-1, 2))
        period = Period.of_row(row)
        score, caught = score_list(known, period, shapes, grid.from_wkt(row["baseline_shapes"]), desks)
        # A run with less data must not overwrite a score that was made with more, unless it is a replay's.
        sees_as_much = score["scored_until"] >= (row["scored_until"] or period.start)
        if not row["final"] and (row["replay"] or sees_as_much):
            store.replace("list_scores", pd.DataFrame([score]), list_id=row["list_id"])
        if in_force:
            ids, forecast = np.array(row["hotspot_ids"], int), row["forecast"]
            progress = pd.DataFrame({"hotspot_id": ids, "caught": caught})
            store.replace("hotspot_progress", progress, forecast=forecast)
            store.replace("hotspot_positions", positions_inside(ids, shapes, known), forecast=forecast)


def score_after_ingest(config: Config, store: Store) -> None:
    """Keeps the hotspots' views in step with incidents that were ingested without a new forecast."""
    today = load_known(config, store, Counted(), store.records("forecast_summary")[0]["as_of"])
    score_lists(config, store, today)
    score_lists(config, store, today, in_force=True)
