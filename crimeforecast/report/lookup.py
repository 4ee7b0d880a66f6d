"""Answers `lookup`: what is forecast at a latitude and longitude, and which hotspot is nearest."""

import numpy as np
import pyproj
import shapely

from crimeforecast.errors import InputError
from crimeforecast.report.exports.files import published_forecasts
from crimeforecast.report.formats import amount, number, percent, period
from crimeforecast.report.names import district_title
from crimeforecast.report.text.data_warnings import data_warnings
from crimeforecast.store.database import Row, Store

COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
ON_EDGE_DEGREES = 2e-8  # stored shapes are rounded to this


def lookup(store: Store, lat: float, lon: float, forecast: str | None = None) -> list[Row]:
    """For each forecast, the row of the cell that holds the point, with `nearest_hotspot` and `warnings`.

    Raises `InputError` if the point is outside the area.
    """
    summaries = published_forecasts(store, forecast)
    [area] = store.records("area")
    cell_id = _cell_at(store, lat, lon)
    if cell_id is None:
        raise InputError(f"{lat}, {lon} is outside {area['name']}. {_advice(store, area, lat, lon)}")
    answers = []
    for summary in summaries:
        [cell] = store.query_records("export/cells", forecast=summary["forecast"], cell_id=cell_id)
        hotspots = store.query_records("export/hotspots", list_id=summary["list_id"])
        answers.append(
            cell | {"nearest_hotspot": _nearest(hotspots, lat, lon), "warnings": data_warnings(store)}
        )
    return answers


def describe(answer: Row) -> str:
    """One of `lookup`'s rows as a few lines of text."""
    labels = [f" [{label}]" for label in ("simulated", "replay") if answer[label]]
    district = f", {district_title(answer['district'])}" if answer["district"] else ""
    lines = [
        f"{answer['forecast']}, {period(answer['period_start'], answer['period_end'])}{''.join(labels)}",
        *(f"Data warning: {warning}" for warning in answer["warnings"]),
        f"Cell {answer['cell_id']}{district}: expect {_range(answer)}; "
        f"the chance of any is {'over 99%' if answer['p_any'] > 0.99 else percent(answer['p_any'])}.",
    ]
    if answer["pooled"]:
        lines.append("That is the average of all cells with under five past incidents or addresses.")
    if hotspot := answer["nearest_hotspot"]:
        where = (
            "Inside"
            if hotspot["inside"]
            else f"{number(hotspot['distance_m'])} m to the {hotspot['direction']} is"
        )
        when = period(hotspot["period_start"], hotspot["period_end"])
        lines.append(
            f"{where} the hotspot ranked {hotspot['rank']}, {hotspot['label']}: "
            f"expect {_range(hotspot)} for {when}."
        )
    else:
        lines.append("No hotspot is listed.")
    # Labels come from a feed, and a terminal obeys control characters.
    return "\n  ".join("".join(filter(str.isprintable, line)) for line in lines)


def _range(row: Row) -> str:
    return f"{amount(row['expected'])} incidents (90% range {number(row['lower'])} to {number(row['upper'])})"


def _cell_at(store: Store, lat: float, lon: float) -> int | None:
    """The id of the cell that holds a point, or None. On an edge it is the cell to the north or east."""
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        return None
    near = store.query_records("export/cells_near", lat=lat, lon=lon)
    point = shapely.MultiPoint([(lon, lat), (lon + 360, lat)])  # shapes run on past 180°
    holding = [
        cell["cell_id"] for cell in near if shapely.from_wkt(cell["wkt"]).dwithin(point, ON_EDGE_DEGREES)
    ]
    return max(holding, default=None)


def _advice(store: Store, area: Row, lat: float, lon: float) -> str:
    """A hint for a point outside the area: the coordinates may be swapped, or lack a minus sign."""
    for other_lat, other_lon in ((lon, lat), (lat, -lon), (-lat, lon)):
        if _cell_at(store, other_lat, other_lon):
            return f"Did you mean {other_lat} {other_lon}? Latitude comes first; south and west are negative."
    west, south, east, north = shapely.from_wkt(area["wkt"]).bounds
    return f"It lies within latitudes {south:.4f} to {north:.4f} and longitudes {west:.4f} to {east:.4f}."


def _nearest(hotspots: list[Row], lat: float, lon: float) -> Row | None:
    """The hotspot whose edge is nearest, with its distance and direction. A tie goes to the better rank."""
    if not hotspots:
        return None
    metres_from_point = pyproj.Proj(proj="aeqd", lat_0=lat, lon_0=lon, ellps="WGS84")
    shapes = shapely.from_wkt([hotspot["wkt"] for hotspot in hotspots])
    lines = shapely.shortest_line(
        shapely.Point(0, 0), shapely.transform(shapes, metres_from_point, interleaved=False)
    )
    nearest = int(shapely.length(lines).argmin())
    east, north = lines[nearest].coords[-1]
    inside = lines[nearest].length == 0
    return hotspots[nearest] | {
        "inside": inside,
        "distance_m": round(lines[nearest].length, 1),
        "direction": None if inside else COMPASS[round(np.degrees(np.arctan2(east, north)) / 45) % 8],
    }
