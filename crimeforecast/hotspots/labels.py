"""Names each hotspot from what is in it today: its incidents' addresses, its streets and its named places.

Shapes go in, and a distinct label and bounds for each come out. A label never has a house number. An earlier
label is kept for as long as it is still true, so that readers see the same name from list to list.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

import numpy as np
import pandas as pd
import shapely

from crimeforecast.addresses.parsing import Address, parse_address, readable
from crimeforecast.addresses.street_names import cut_lengths, same_street
from crimeforecast.grid import Grid
from crimeforecast.hotspots.bounds import REACH_M, Bounds, bounds_of, nearest_corner
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.recorded_addresses import by_street, recent_addresses
from crimeforecast.hotspots.streets import Streets

LANDMARK_CELLS = 20  # a place larger than this, such as a campus or a district, says little about where
SET_BACK_M = 100  # a large site can lie so far from the street of its address
LEADING_SHARE = 0.25  # bounds may begin with a street that has this share of the shape's incidents
# An earlier name stays, so that it does not flicker, while its address has this share of the busiest one's.
STILL_TRUE = 0.6
NO_STREETS = Streets(np.array([], object), np.array([], object))

Key = TypeVar("Key")


@dataclass(frozen=True)
class Name:
    """What a hotspot is called, and where it is in words if its streets are known."""

    label: str
    bounds: Bounds | None


@dataclass(frozen=True, eq=False)
class _Contents:
    """What one shape holds."""

    addresses: dict[Address, float]  # each one's incidents; the first should give the shape its name
    landmarks: list[str]
    crossing: list[str]  # the streets that can say where on another street it is, the best first
    bounds: Bounds | None
    position: str  # the latitude and longitude of its centre, as a label of last resort


def name_hotspots(
    shapes: np.ndarray,
    incidents: pd.DataFrame,
    places: pd.DataFrame,
    grid: Grid,
    *,
    streets: Streets = NO_STREETS,
    earlier: Sequence[str | None] = (),
) -> list[Name]:
    """A distinct name for each shape, such as "1200 block of Main St (Central Library)".

    `incidents` has x, y, address, count and perhaps day, and `places` has name and geometry, both in the
    grid's CRS. Any of the incidents may give its block to a label, so the caller must leave out those that
    would point to a home. `earlier` has the label that each shape had on the last list. A shape of which
    nothing is known is named by its coordinates.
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
        addresses = _without_misplaced(recent_addresses(rows, cuts, near), shape, streets, grid.unit_m)
        bounds = bounds_of(shape, streets, grid.unit_m, _leading_streets(addresses))
        addresses = _earlier_name_first(addresses, earlier[index] if len(earlier) else None, bounds)
        lon, lat = grid.to_lon_lat(*shapely.get_coordinates(shape.centroid).T)
        names = _nearest_names(landmarks[index], rows, shape)
        named = _confirmed_streets(addresses, streets, near)
        if len(named) < 2:
            named += _confirmed_streets(recent_addresses(rows.assign(age=0), cuts, near), streets, near)
        corners = _corners(shape, list(by_street(addresses)), bounds, streets, grid.unit_m)
        crossing = (
            [bounds.streets[0], *corners, *named, *bounds.streets] if bounds else [*named, *corners, *near]
        )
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
    """The labels that `name_hotspots` gives without centrelines or earlier names."""
    return [name.label for name in name_hotspots(shapes, incidents, places, grid)]


def _corners(
    shape: shapely.Geometry, busiest: list[str], bounds: Bounds | None, streets: Streets, unit_m: float
) -> list[str]:
    """The streets that cross a shape's main one: those of its bounds, busier first, or else the nearest."""
    if bounds and bounds.corners:
        return sorted(bounds.corners, key=lambda name: not any(same_street(name, busy) for busy in busiest))
    main = bounds.streets[0] if bounds else next(iter(busiest), None)
    nearest = main and nearest_corner(shape, main, streets, unit_m)
    return [nearest] if nearest else []


def _nearly_busiest(totals: dict[Key, float]) -> list[Key]:
    """Those addresses or streets that have nearly as many incidents as the busiest."""
    most = max(totals.values(), default=0)
    return [key for key, incidents in totals.items() if incidents >= STILL_TRUE * most]


def _earlier_name_first(
    addresses: dict[Address, float], earlier: str | None, bounds: Bounds | None
) -> dict[Address, float]:
    """The addresses, with that of the `earlier` label first if it is still busy and is in the bounds."""
    streets = [
        street
        for street in _nearly_busiest(by_street(addresses))
        if not bounds or any(same_street(street, name) for name in bounds.streets)
    ]
    for address in _nearly_busiest(addresses):
        named = re.match(rf"{re.escape(str(address))}($| near | \()", earlier or "")
        if named and any(street in streets for street in address.streets):
            return {address: addresses[address]} | addresses
    return addresses


def _leading_streets(addresses: dict[Address, float]) -> list[str]:
    """The streets that bounds may begin with: those with many incidents, or else the first address's."""
    named = [street for address in list(addresses)[:1] for street in address.streets]
    least = LEADING_SHARE * sum(addresses.values())
    busy = [street for street, incidents in by_street(addresses).items() if incidents >= least]
    return sorted(busy, key=lambda street: street not in named) or named


def _choices(found: _Contents, earlier: str | None) -> Iterator[str]:
    """Labels from the best to the last resort."""
    addresses = [*list(found.addresses)[:1], *_nearly_busiest(found.addresses)]
    if addresses and earlier in _labels_for(addresses[0], found):
        yield str(earlier)
    labels = [label for address in addresses for label in _labels_for(address, found)]
    if not labels and found.bounds:
        labels = _labels_for(Address(found.bounds.streets[:1], None), found)
    # Nothing says that the incidents happened at the place itself.
    labels = labels or [f"Near {name}" for name in found.landmarks[:3]] or [found.position]
    yield from labels
    yield from (f"{labels[0]} ({number})" for number in count(2))


def _without_misplaced(
    addresses: dict[Address, float], shape: shapely.Geometry, streets: Streets, unit_m: float
) -> dict[Address, float]:
    """The addresses without those whose street is far from the shape, as when a geocoder has erred.

    If most are far, the street more likely has two names, and all are kept.
    """
    around = streets.near(shape, SET_BACK_M / unit_m)
    true = {a: n for a, n in addresses.items() if not any(streets.elsewhere(s, around) for s in a.streets)}
    return true if 2 * sum(true.values()) > sum(addresses.values()) else addresses


def _confirmed_streets(addresses: dict[Address, float], streets: Streets, near: list[str]) -> list[str]:
    """The streets of the addresses, without those that may be a mistake.

    A street is left out if it is known to be elsewhere, or has one incident and matches none of the lines
    `near`.
    """
    return [
        street
        for street, incidents in by_street(addresses).items()
        if not streets.elsewhere(street, near)
        and (incidents > 1 or not near or any(same_street(street, line) for line in near))
    ]


def _labels_for(main: Address, found: _Contents) -> list[str]:
    """The labels that begin with the address `main`, best first."""
    crossing = [
        s for s in dict.fromkeys(found.crossing) if not any(same_street(s, own) for own in main.streets)
    ]
    near = [f"{main} near {street}" for street in crossing]
    names = [name for name in found.landmarks if not any(same_street(name, own) for own in main.streets)]
    # A whole street is no place to send a car to, so it stands alone only if no corner is known.
    vague = main.block is None and len(main.streets) == 1
    return [f"{main} ({name})" for name in names[:1]] + (near if vague and near else [str(main), *near])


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
    """A place's name, fit for a label. A name with a number may be an address, so only its street is kept."""
    if re.search(r"(?<![\w-])\d+[a-z]?(?![\w-])|\d-\d", name, re.IGNORECASE):
        return " & ".join(parse_address(name).streets)
    name = " ".join(name.split())
    return readable(name) if name.islower() or (name.isupper() and len(name) > 4) else name
