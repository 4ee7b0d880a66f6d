"""The grid and the places, as ingest stored them."""

import shapely

from crimeforecast.features.places import Places
from crimeforecast.grid import Grid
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
