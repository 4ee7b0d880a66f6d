"""Name each hotspot from what is in it today: its incidents' addresses, its streets and its named places."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pandas as pd
import shapely

from crimeforecast.addresses.parsing import Address, parse_address, readable
from crimeforecast.addresses.street_names import cut_lengths, same_street
from crimeforecast.grid import Grid
from crimeforecast.hotspots.bounds import REACH_M, Bounds, bounds_of
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.streets import Streets
from crimeforecast.hotspots.whereabouts import recent_addresses

LANDMARK_CELLS = 20  # a place larger than this, such as a campus or a district, says little about where
SET_BACK_M = 100  # a large site can lie so far from the street of its address
# An earlier name stays, so that it does not flicker, while its address has this share of the busiest one's.
STILL_TRUE = 0.6
NO_STREETS = Streets(np.array([], object), np.array([], object))


@dataclass(frozen=True)
class Name:
    label: str
    bounds: Bounds | None


@dataclass(frozen=True, eq=False)
class _Contents:
    """What one shape holds."""

    addresses: dict[Address, int]  # with their incidents, the busiest street first
    landmarks: list[str]
    crossing: list[str]  # the streets of those addresses that may place another, the busiest first
    bounds: Bounds | None
    position: str


def name_hotspots(
    shapes: np.ndarray,
    incidents: pd.DataFrame,
    places: pd.DataFrame,
    grid: Grid,
    *,
    streets: Streets = NO_STREETS,
    earlier: Sequence[str | None] = (),
) -> list[Name]:
    """Distinct labels, such as "1200 block of Main St (Central Library)"; coordinates if nothing is known.

    `incidents` has x, y, address, count and perhaps day; `places` has name and geometry; both are in the
    grid's CRS. `earlier` has the label that each shape had on the last list.
    """
    shapes = np.asarray(shapes, object)
    owner = containing(shapes, incidents["x"].to_numpy(float), incidents["y"].to_numpy(float))
    inside = incidents[owner >= 0]
    age = incidents["day"].max() - inside["day"] if "day" in incidents else 0
    inside = inside[["x", "y", "count"]].assign(address=inside["address"].astype(object), age=age)
    own = dict(list(inside.groupby(owner[owner >= 0])))
    cuts, landmarks = cut_lengths(incidents["address"].dropna().unique()), _landmarks(shapes, places, grid)

    contents = []
    for index, shape in enumerate(shapes):
        rows = own.get(index, inside.iloc[:0])
        near = list(streets.near(shape, REACH_M / grid.unit_m))
        addresses = _borne_out(recent_addresses(rows, cuts, near), shape, streets, grid.unit_m)
        busiest = list(dict.fromkeys(street for address in addresses for street in address.streets))
        bounds = bounds_of(shape, streets, grid.unit_m, busiest)
        lon, lat = grid.to_lon_lat(*shapely.get_coordinates(shape.centroid).T)
        names = _nearest_names(landmarks[index], rows, shape)
        crossing = _sure_streets(addresses, streets, near)
        if len(crossing) < 2:
            crossing += _sure_streets(recent_addresses(rows.assign(age=0), cuts, near), streets, near)
        contents.append(_Contents(addresses, names, crossing, bounds, f"{lat[0]:.4f}, {lon[0]:.4f}"))

    labels: dict[int, str] = {}
    # Where two shapes share an address, the one with more of its incidents has the plain name.
    for index in sorted(range(len(shapes)), key=lambda at: -next(iter(contents[at].addresses.values()), 0)):
        choices = _choices(contents[index], earlier[index] if len(earlier) else None)
        labels[index] = next(label for label in choices if label not in labels.values())
    return [Name(labels[index], found.bounds) for index, found in enumerate(contents)]


def label_hotspots(
    shapes: np.ndarray, incidents: pd.DataFrame, places: pd.DataFrame, grid: Grid
) -> list[str]:
    return [name.label for name in name_hotspots(shapes, incidents, places, grid)]


def _choices(found: _Contents, earlier: str | None) -> Iterator[str]:
    """Labels from the best to the last resort."""
    most = max(found.addresses.values(), default=0)
    strong = [address for address, incidents in found.addresses.items() if incidents >= STILL_TRUE * most]
    if any(earlier in _labels_for(address, found) for address in strong):
        yield str(earlier)
    labels = [label for address in [*found.addresses][:1] + strong for label in _labels_for(address, found)]
    if not labels and found.bounds:
        main, *others = found.bounds.streets
        labels = [f"{main} ({name})" for name in found.landmarks[:1]]
        labels += [f"{main} near {street}" for street in others] + [main]
    # Nothing says that the incidents happened at the place itself.
    labels = labels or [f"Near {name}" for name in found.landmarks[:3]] or [found.position]
    yield from labels
    if found.addresses and found.bounds:
        yield from _labels_for(next(iter(found.addresses)), replace(found, crossing=[*found.bounds.streets]))
    yield from (f"{labels[0]} ({number})" for number in count(2))


def _borne_out(
    addresses: dict[Address, int], shape: shapely.Geometry, streets: Streets, unit_m: float
) -> dict[Address, int]:
    """A geocoder can put an address far from its street. If most are far, the street has two names."""
    around = streets.near(shape, SET_BACK_M / unit_m)
    true = {a: n for a, n in addresses.items() if not any(streets.elsewhere(s, around) for s in a.streets)}
    return true if 2 * sum(true.values()) > sum(addresses.values()) else addresses


def _sure_streets(addresses: dict[Address, int], streets: Streets, near: list[str]) -> list[str]:
    """One row may be a slip of the pen or of the geocoder, unless a centreline bears it out."""
    rows: Counter[str] = Counter()
    for address, incidents in addresses.items():
        rows.update(dict.fromkeys(address.streets, incidents))
    return [
        street
        for street, incidents in rows.most_common()
        if not streets.elsewhere(street, near)
        and (incidents > 1 or not near or any(same_street(street, line) for line in near))
    ]


def _labels_for(main: Address, found: _Contents) -> list[str]:
    crossing = [
        s for s in dict.fromkeys(found.crossing) if not any(same_street(s, own) for own in main.streets)
    ]
    near = [f"{main} near {street}" for street in crossing[:3]]
    names = [name for name in found.landmarks if not any(same_street(name, own) for own in main.streets)]
    if names:
        return [f"{main} ({names[0]})", *near, str(main)]
    vague = main.block is None and len(main.streets) == 1
    return [*near, str(main)] if vague else [str(main), *near]


def _landmarks(shapes: np.ndarray, places: pd.DataFrame, grid: Grid) -> list[pd.DataFrame]:
    """The named places that touch each shape."""
    geometry = np.asarray(places["geometry"], object)
    usable = places["name"].notna().to_numpy() & (shapely.area(geometry) <= LANDMARK_CELLS * grid.size**2)
    shape, place = shapely.STRtree(geometry[usable]).query(shapes, predicate="intersects")
    named = places[usable]
    return [named.iloc[place[shape == index]] for index in range(len(shapes))]


def _nearest_names(places: pd.DataFrame, incidents: pd.DataFrame, shape: shapely.Geometry) -> list[str]:
    """Names by distance from the spot with most incidents, or from the centre if there is none."""
    if places.empty:
        return []
    spots = incidents.groupby(["x", "y"])["count"].sum()
    focus = shapely.Point(spots.idxmax()) if len(spots) else shape.centroid
    distances = shapely.distance(np.asarray(places["geometry"], object), focus)
    names = [_place_name(str(name)) for _, name in sorted(zip(distances, places["name"], strict=True))]
    return [name for name in dict.fromkeys(names) if name]


def _place_name(name: str) -> str:
    """Buildings are often named by their address, so a name with a free-standing number is read as one."""
    if re.search(r"(?<![\w-])\d+[a-z]?(?![\w-])|\d-\d", name, re.IGNORECASE):
        return " & ".join(parse_address(name).streets)
    name = " ".join(name.split())
    return readable(name) if name.islower() or (name.isupper() and len(name) > 4) else name
