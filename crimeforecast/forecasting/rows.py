"""Turns ingested rows into places and incidents. Apart from `assembly`, whose imports slow an ingest."""

import pandas as pd
import shapely

from crimeforecast.config import Config
from crimeforecast.features.places import Places
from crimeforecast.grid import Grid
from crimeforecast.incidents.desks.sites import DeskHints
from crimeforecast.incidents.table import Incidents


def places_of(rows: pd.DataFrame, classes: list[str]) -> Places:
    """From `class`, `name`, `known_on` and `wkb`."""
    shapes = shapely.from_wkb(rows["wkb"].to_numpy())
    points = shapely.point_on_surface(shapes)
    table = rows.drop(columns="wkb").astype({"class": "str", "name": "str", "known_on": "datetime64[us]"})
    return Places(table.assign(geometry=shapes, x=shapely.get_x(points), y=shapely.get_y(points)), classes)


def incidents_of(
    config: Config, grid: Grid, rows: pd.DataFrame, places: Places, institutions: pd.DataFrame | None = None
) -> Incidents:
    """`institutions` (class, name and wkb) only help to find desks, and are no predictors."""
    area = config.area
    lasting = places.table[places.table["known_on"].isna()]  # a dated place is an event, such as a pothole
    if institutions is not None and len(institutions):
        lasting = pd.concat([lasting, institutions.assign(geometry=shapely.from_wkb(institutions["wkb"]))])
    hints = DeskHints(
        places=lasting[["class", "name", "geometry"]].reset_index(drop=True),
        default_points=area.default_points,
        real_points=area.real_points,
    )
    return Incidents.of(rows, grid, area.today, hints).ruled(config.coverage)
