"""Keeps a running trial's places and settings fixed.

While a trial runs, each new list reuses the shapes of the list that was randomised. A change of configuration
that would break the trial is refused.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.hotspots.request import Shape
from crimeforecast.hotspots.selection import Selection

UNDO = "Undo that change, or end the trial with `crimeforecast trial end`."
ROUNDING = 0.01  # an overlap of less than this share of a hotspot's area is rounding in its stored shape


def cells_of(shapes: np.ndarray, grid: Grid) -> np.ndarray:
    """The cell that holds the middle of each shape's part inside the area, or -1."""
    middles = shapely.point_on_surface(shapely.intersection(shapes, grid.boundary))
    middles[shapely.is_empty(middles)] = None
    return grid.locate(shapely.get_x(middles), shapely.get_y(middles))


def kept_shapes(
    trial_id: int, hotspots: pd.DataFrame, grid: Grid, exclusions: Mapping[str, shapely.Geometry]
) -> Selection:
    """The trial's hotspots as a `Selection` for a new list, from their rows of `hotspot_history`.

    The grid and the `exclusions` (areas by name) may have changed since the trial began. Raises InputError if
    a hotspot is now excluded or outside the boundary.
    """
    shapes = grid.from_wkt(hotspots.wkt)
    cells, area = cells_of(shapes, grid), shapely.area(shapes)
    barred = cells < 0
    for excluded in exclusions.values():
        barred |= shapely.area(shapely.intersection(shapes, excluded)) > ROUNDING * area
    if barred.any():
        raise InputError(
            f"{hotspots.label.to_numpy()[barred][0]} is in trial {trial_id}, but is now excluded or outside "
            f"the boundary. {UNDO}"
        )
    are_cells = shapely.area(shapely.symmetric_difference(shapes, grid.polygons[cells])) < ROUNDING * area
    note = f"The places stay the same while trial {trial_id} runs."
    shape: Shape = "cells" if are_cells.all() else "fitted"
    return Selection(shapes, hotspots.expected.to_numpy(), cells, shape=shape, note=note)


def check_settings(trial: Mapping, config: Config) -> None:
    """Raises InputError if `config` would break `trial`, a row of `trials` that is not over."""
    if trial["forecast"] not in [spec.name for spec in config.forecasts]:
        change = f"has the places of the forecast {trial['forecast']!r}, which is no longer configured"
    elif trial["unit"] == "days" and trial["day_start"] != config.shifts.starts[0]:
        hour, minute = divmod(trial["day_start"], 60)
        change = f"has days that begin at {hour:02}:{minute:02}, and the first of [shifts] no longer does"
    else:
        return
    raise InputError(f"Trial {trial['trial_id']} {change}. {UNDO}")
