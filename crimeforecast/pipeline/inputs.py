"""What ingest stored, in the forms that the engine takes."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config import Config
from crimeforecast.features.places import Places
from crimeforecast.features.table import Layout
from crimeforecast.forecasting.inputs import Inputs
from crimeforecast.grid import Grid
from crimeforecast.hotspots.streets import Streets
from crimeforecast.incidents.desks import Hints
from crimeforecast.incidents.table import Incidents
from crimeforecast.store.database import Store


def load_grid(store: Store) -> Grid:
    [area], [boundary] = store.records("area"), store.records("private.boundary")
    cells = store.relation("ingest/cell_shapes").to_arrow_table()
    return Grid(
        shapely.from_wkb(boundary["wkb"]),
        area["crs"],
        area["cell_size"],
        cells["cell_id"].to_numpy().astype(int),
        shapely.from_wkb(cells["wkb"].to_numpy()),
    )


def load_places(store: Store) -> Places:
    rows = store.relation("ingest/place_shapes").to_arrow_table()
    shapes = shapely.from_wkb(rows["wkb"].to_numpy())
    points = shapely.point_on_surface(shapes)
    table = rows.drop_columns("wkb").to_pandas()
    table = table.assign(geometry=shapes, x=shapely.get_x(points), y=shapely.get_y(points))
    return Places(table, sorted(row["class"] for row in store.records("private.place_classes")))


def load_incidents(config: Config, store: Store, grid: Grid) -> Incidents:
    rows = store.relation("forecast/incidents").to_arrow_table()
    table = rows.to_pandas(strings_to_categorical=True, self_destruct=True)
    area, places = config.area, store.query("ingest/lasting_places")
    places["geometry"] = shapely.from_wkb([bytes(wkb) for wkb in places.pop("wkb")])
    hints = Hints(places=places, default_points=area.default_points, real_points=area.real_points)
    return Incidents.of(table, grid, area.today, hints).ruled(config.coverage)


def load_streets(store: Store, grid: Grid) -> Streets | None:
    rows = store.query("report/streets")
    return Streets.given(rows["name"], grid.from_wkt(rows["wkt"])) if len(rows) else None


def load_inputs(config: Config, store: Store) -> Inputs:
    grid, people = load_grid(store), store.read("cell_demographics")

    def by_cell(role: str) -> pd.DataFrame:
        rows = people[people.role == role].pivot(index="cell_id", columns="name", values="value")
        return rows.reindex(grid.cell_ids).astype(float)

    districts = store.read("cells").sort_values("cell_id").district if config.area.districts else None
    paths = {each.path for spec in config.forecasts for each in spec.exclude if each.path}
    return Inputs(
        name=config.area.name,
        layout=Layout(grid, load_places(store), by_cell("predictor")),
        incidents=load_incidents(config, store, grid),
        streets=load_streets(store, grid),
        corrections=config.offences,
        shifts=config.shifts,
        districts=None if districts is None else districts.to_numpy(object, na_value=None),
        population=by_cell("population").fillna(0).get("population"),
        groups=by_cell("group").fillna(0),
        drawn_exclusions={str(path): _polygons(path, grid) for path in paths},
    )


def _polygons(path: Path, grid: Grid) -> np.ndarray:
    from crimeforecast.sources.polygons import read_polygons

    return read_polygons(path, grid.crs).geometry.to_numpy()
