"""Stores the exposure audit: who lives where the list sends patrols."""

import numpy as np
import pandas as pd

from crimeforecast.errors import InputError
from crimeforecast.evaluation import exposure
from crimeforecast.hotspots.overlay import cell_shares
from crimeforecast.pipeline.forecast.briefing.context import Context, out_of_sample


def store_exposure(context: Context, shapes: np.ndarray, list_id: int) -> None:
    store, grid = context.store, context.grid
    rows = store.query("briefing/residents")
    if not (rows["role"] == "group").any():
        return
    if not (rows["role"] == "population").any():
        raise InputError(
            "[[demographics]] has `groups` but no `population`. Add the column of all residents."
        )
    groups = rows[rows["role"] == "group"].pivot(index="cell_id", columns="name", values="value")
    groups = groups.reindex(grid.cell_ids).fillna(0).reset_index(drop=True)
    residents = rows[rows["role"] == "population"].set_index("cell_id")["value"]
    population = residents.reindex(grid.cell_ids).fillna(0).to_numpy()
    baseline = grid.from_wkt(store.read("baseline_history", list_id=list_id)["wkt"].to_numpy())
    inside = {
        "hotspot_share": cell_shares(grid, shapes).sum(axis=0),
        "baseline_share": cell_shares(grid, baseline).sum(axis=0),
        "area_share": np.ones(len(grid)),
    }
    audit = pd.DataFrame(
        {key: exposure.share_of_residents(groups, population, inside[key]) for key in inside}
    )
    incidents = context.history.events.during(context.last_year).per_cell(len(grid))
    audit["incident_share"] = exposure.share_at_incidents(groups, population, incidents)
    if tested := out_of_sample(context, "private.tested_forecast") or out_of_sample(
        context, "private.recent_forecast"
    ):
        period, expected, actual = tested
        ratio = exposure.forecast_over_actual(groups, population, expected, actual)
        audit = audit.assign(forecast_over_actual=ratio, period_start=period.start, period_end=period.end)
    store.append("exposure_audit", audit.reset_index(names="group_name"), forecast=context.forecast)
