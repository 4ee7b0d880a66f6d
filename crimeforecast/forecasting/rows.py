"""Builds `Places` and `Incidents` from ingested rows.

It is separate from `assembly.py` because ingest needs it, and should not wait for that module's imports.
"""

import pandas as pd
import shapely

from crimeforecast.config import Config
from crimeforecast.features.places import Places
from crimeforecast.grid import Grid
from crimeforecast.incidents.desks.sites import DeskHints
from crimeforecast.incidents.table import Incidents


def places_of(rows: pd.DataFrame, classes: list[str]) -> Places:
    """`Places` from rows with `class`, `name`, `known_on` and `wkb`."""
    shapes = shapely.from_wkb(rows["wkb"].to_numpy())
    points = shapely.point_on_surface(shapes)
    table = rows.drop(columns="wkb").astype({"class": "str", "name": "str", "known_on": "datetime64[us]"})
    return Places(table.assign(geometry=shapes, x=shapely.get_x(points), y=shapely.get_y(points)), classes)


def incidents_of(
    config: Config, grid: Grid, rows: pd.DataFrame, places: Places, institutions: pd.DataFrame | None = None
) -> Incidents:
    """`Incidents` from the dated rows of all sources, with the configuration's coverage rules applied.

    `places` and `institutions` (rows of `class`, `name` and `wkb`) are used here only to find desks.
    """
    area = config.area
    lasting = places.table[places.table["known_on"].isna()]  # a dated place is an event, such as a pothole
    if institutions is not None and len(institutions):
        lasting = pd.concat([lasting, institutions.assign(geometry=shapely.from_wkb(institutions["wkb"]))])
    hints = DeskHints(
        places=lasting[["class", "name", "geometry"]].reset_index(drop=True),
        default_points=area.default_points,
        real_points=area.real_points,
    )
    return Incidents.of(rows, grid, area.today, hints).with_overrides(config.coverage)
