"""Builds the engine's `Inputs` from ingested tables, whether they come from the store or from Python."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crimeforecast.config import Config
from crimeforecast.features.places import Places
from crimeforecast.features.table import Layout
from crimeforecast.forecasting.inputs import Inputs
from crimeforecast.hotspots.streets import Streets
from crimeforecast.incidents.table import Incidents


def assemble(
    config: Config,
    incidents: Incidents,
    *,
    places: Places,
    people: Sequence[tuple[str, str, np.ndarray]],
    districts: np.ndarray | None,
    streets: pd.DataFrame | None,
    drawn_exclusions: dict[str, np.ndarray],
) -> Inputs:
    """The engine's inputs for an area.

    Each entry of `people` is a role ("predictor", "population" or "group"), a name and a value for each cell.
    `districts` names each cell's district, if polygons give them. `streets` has `name` and `wkt`.
    `drawn_exclusions` holds the polygons of each `path` in `exclude`.
    """
    grid = incidents.grid

    def by_cell(wanted: str) -> pd.DataFrame:
        columns = {name: values for role, name, values in people if role == wanted}
        return pd.DataFrame(dict(sorted(columns.items())), index=grid.cell_ids, dtype=float)

    if streets is not None:
        streets = streets.fillna({"name": ""}).sort_values(["name", "wkt"])
    return Inputs(
        name=config.area.name,
        layout=Layout(grid, places, by_cell("predictor")),
        incidents=incidents,
        streets=None
        if streets is None or streets.empty
        else Streets.given(streets["name"], grid.from_wkt(streets["wkt"])),
        corrections=config.offences,
        shifts=config.shifts,
        districts=districts,
        population=by_cell("population").fillna(0).get("population"),
        groups=by_cell("group").fillna(0),
        drawn_exclusions=drawn_exclusions,
    )
