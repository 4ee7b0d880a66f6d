"""Risk terrain features: how near each cell is to each group of places, such as bars.

A group has a 0/1 column for each configured distance, measured from the cell's centre to the nearest place or
its outline. It also has a kernel density, in places a square kilometre, for each bandwidth (the standard
deviation of a Gaussian kernel). Places outside the boundary count too.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from crimeforecast.config.terrain import MAX_GROUPS, Terrain
from crimeforecast.config.values import Length
from crimeforecast.errors import InputError, suggest
from crimeforecast.grid import Grid

Groups = Mapping[str, tuple[str, ...]]

KERNEL_REACH = 4  # the kernel is cut off at this many bandwidths


def place_groups(classes: pd.Series, terrain: Terrain) -> dict[str, tuple[str, ...]]:
    """The classes in each group, given the class of every place.

    By default each class with enough places is a group; of too many, the largest are kept, then by name.
    """
    if terrain.groups is not None:
        return dict(terrain.groups)
    sizes = classes.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return {name: (name,) for name in sorted(sizes[sizes >= terrain.min_places].index[:MAX_GROUPS])}


def check_groups(classes: pd.Series, terrain: Terrain) -> None:
    """Raise `InputError` if a configured group names a class that no place has, on any date."""
    known = sorted(classes.dropna().unique())
    for group, members in (terrain.groups or {}).items():
        for name in members:
            if name not in known:
                fix = suggest(name, known) if known else "Add a [[places]] table."
                raise InputError(f"forecast.terrain.groups.{group}: no place has the class {name!r}. {fix}")


def nearness(
    grid: Grid, places: pd.DataFrame, terrain: Terrain
) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
    """The features, with a row for each cell; and the names of each group's columns.

    `places` has `class`, `geometry`, `x` and `y`.
    """
    groups = place_groups(places["class"], terrain)
    bands = _band_names(terrain)
    distances = [length.in_crs_units(grid.unit_m) for length in terrain.distances]
    covered = _covered_cells(grid, places, groups) if distances else {}
    columns: dict[str, np.ndarray] = {}
    names = {}
    for group, classes in groups.items():
        members = places[places["class"].isin(classes)]
        measures = {}
        if distances:
            nearest = _nearest(grid, members, distances)
            nearest[covered[group]] = 0
            band = np.searchsorted(distances, nearest)
            for position, name in enumerate(bands):
                inside = band <= position if terrain.bands == "nested" else band == position
                measures[f"{group}_{name}"] = inside.astype(np.float32)
        for bandwidth in terrain.bandwidths:
            measures[f"{group}_density_{_compact(bandwidth)}"] = _density(grid, members, bandwidth)
        columns |= measures
        names[group] = tuple(measures)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(grid)), copy=False), names


def density_columns(groups: Groups) -> tuple[str, ...]:
    """One column for each group, for the general-purpose models. `groups` is from `nearness`.

    It is the group's narrowest density or, without one, its widest distance. More would add time but little
    accuracy.
    """
    return tuple(
        next((name for name in columns if name.startswith(f"{group}_density_")), columns[-1])
        for group, columns in groups.items()
    )


def _band_names(terrain: Terrain) -> list[str]:
    lengths = [_compact(length) for length in terrain.distances]
    return [
        f"{lengths[position - 1]}_to_{length}"
        if position and terrain.bands == "disjoint"
        else f"within_{length}"
        for position, length in enumerate(lengths)
    ]


def _compact(length: Length) -> str:
    return str(length).replace(" ", "")


def _nearest(grid: Grid, places: pd.DataFrame, distances: list[float]) -> np.ndarray:
    """Each centroid's distance to the nearest point or outline; infinite beyond the last of `distances`."""
    # Outlines as close-set points overstate a distance near the first threshold by about 0.1% at most.
    points = shapely.get_coordinates(shapely.segmentize(places["geometry"].to_numpy(), distances[0] / 10))
    # Most cells are far from most groups, and the raster rules those out faster than the tree.
    reach = math.ceil(distances[-1] / grid.size) + 1
    column, row = np.floor((points - grid.origin) / grid.size).astype(np.int64).T
    occupied = np.zeros(grid.shape, dtype=bool)
    occupied[row.clip(0, grid.shape[0] - 1), column.clip(0, grid.shape[1] - 1)] = True
    near = ndimage.maximum_filter(occupied, size=2 * reach + 1)[grid.rows, grid.columns]
    nearest = np.full(len(grid), np.inf)
    tree = KDTree(points, balanced_tree=False)
    nearest[near] = tree.query(grid.centroids[near], distance_upper_bound=distances[-1] * 1.001)[0]
    return nearest


def _covered_cells(grid: Grid, places: pd.DataFrame, groups: Groups) -> dict[str, np.ndarray]:
    """The indexes of the cells whose centroid lies inside one of each group's areas."""
    areas = places[shapely.get_dimensions(places["geometry"].to_numpy()) == 2]
    centroids = shapely.STRtree(shapely.points(grid.centroids) if len(areas) else [])
    area, cell = centroids.query(areas["geometry"].to_numpy(object), predicate="contains")
    return {group: cell[areas["class"].isin(classes).to_numpy()[area]] for group, classes in groups.items()}


def _density(grid: Grid, places: pd.DataFrame, bandwidth: Length) -> np.ndarray:
    """The kernel density of the places at each cell, per square kilometre.

    Each place, taken as a point, is shared among the four nearest cell centres, and that raster is blurred.
    """
    sigma = bandwidth.in_crs_units(grid.unit_m) / grid.size
    margin = math.ceil(KERNEL_REACH * sigma) + 1
    height, width = (side + 2 * margin for side in grid.shape)
    position = (places[["x", "y"]].to_numpy(float) - grid.origin) / grid.size - 0.5 + margin
    position = position[((position >= 0) & (position < (width - 1, height - 1))).all(axis=1)]
    (east, north), (column, row) = np.modf(position.T)
    corner = (row * width + column).astype(np.int64)
    raster = np.bincount(
        np.concatenate([corner, corner + 1, corner + width, corner + width + 1]),
        np.concatenate([(1 - east) * (1 - north), east * (1 - north), (1 - east) * north, east * north]),
        minlength=height * width,
    ).reshape(height, width)
    # The sharing has already added a variance of 1/6, in square cells.
    blur_sigma = math.sqrt(max(sigma**2 - 1 / 6, 0))
    blurred = ndimage.gaussian_filter(
        raster.astype(np.float32), blur_sigma, mode="constant", truncate=KERNEL_REACH
    )
    return blurred[grid.rows + margin, grid.columns + margin] * np.float32(1e6 / grid.size_m**2)
