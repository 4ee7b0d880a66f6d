"""Turns an entry of a forecast's `exclude` into the shape that is kept off its hotspot list."""

from datetime import date

import numpy as np
import shapely

from crimeforecast.config.forecast import Exclusion, Forecast
from crimeforecast.errors import InputError, suggest
from crimeforecast.forecasting.inputs import Inputs


def excluded_shape(spec: Forecast, exclusion: Exclusion, inputs: Inputs, as_of: date) -> shapely.Geometry:
    """The shape in the grid's CRS: from a file, from places of a class or name, or around a point."""
    layout, key = inputs.layout, f"Forecast {spec.name!r}: exclude {exclusion.name!r}"
    grid = layout.grid
    if exclusion.path:
        shapes = inputs.drawn_exclusions[str(exclusion.path)]
    elif exclusion.class_:
        places = layout.places_before(as_of)
        wanted = exclusion.class_.casefold()
        classes, names = (places[column].astype("str").str.casefold() for column in ("class", "name"))
        matches = (classes == wanted) | (names == wanted)
        if not matches.any():
            raise InputError(
                f"{key}: no stored place has that class or name. "
                f"{suggest(exclusion.class_, layout.places.classes)}"
            )
        shapes = places.geometry[matches].to_numpy()
    else:
        shapes = shapely.points(*grid.from_lon_lat(np.array([exclusion.lon]), np.array([exclusion.lat])))
    # A building's incidents are often recorded on the street, so places get a radius. Drawn areas do not.
    drawn = exclusion.path and "radius" not in exclusion.model_fields_set
    radius = exclusion.radius.in_crs_units(grid.unit_m)
    shape = shapely.union_all(shapes if drawn else shapely.buffer(shapes, radius))
    if not shape.intersects(grid.boundary):
        raise InputError(
            f"{key} lies outside the area. Check its position, and that lat and lon are not swapped."
        )
    return shape
