"""Name each hotspot from its own incidents' addresses and the named places in it. Calls no geocoder."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np
import pandas as pd
import shapely

from crimeforecast.grid import Grid
from crimeforecast.hotspots.addresses import Address, parse_address, readable
from crimeforecast.hotspots.overlay import containing

MIN_CUT_OFF, MIN_WIDTH = 50, 20
LANDMARK_CELLS = 20  # a place larger than this, such as a campus or a district, says little about where


def label_hotspots(
    shapes: np.ndarray, addresses: pd.DataFrame, places: pd.DataFrame, grid: Grid
) -> list[str]:
    """Distinct labels, such as "1200 block of Main St (Central Library)"; coordinates if nothing is known.

    `addresses` has x, y, address and count; `places` has name and geometry; both are in the grid's CRS.
    """
    shapes = np.asarray(shapes, object)
    owner = containing(shapes, addresses["x"].to_numpy(float), addresses["y"].to_numpy(float))
    inside = addresses.assign(owner=owner, cut_off=_cut_off(addresses["address"]))[owner >= 0]
    incidents = dict(list(inside.groupby("owner")))
    landmarks = _landmarks(shapes, places, grid)
    labels: list[str] = []
    for index, shape in enumerate(shapes):
        own = incidents.get(index, inside.iloc[:0])
        lon, lat = grid.to_lon_lat(*shapely.get_coordinates(shape.centroid).T)
        choices = _choices(
            _ranked_addresses(own[~own["cut_off"]]) or _ranked_addresses(own),
            _nearest_names(landmarks[index], own, shape),
            lat[0],
            lon[0],
        )
        labels.append(next(label for label in choices if label not in labels))
    return labels


def _cut_off(addresses: pd.Series) -> pd.Series:
    """Feeds cut long addresses short. Many then share the greatest length, or another goes on in mid-word."""
    texts = sorted(addresses.dropna().unique())
    width = max(map(len, texts), default=0)
    longest = [text for text in texts if len(text) >= width - 1]  # a cut after a space leaves one less
    continued = [
        text
        for text, following in pairwise(texts)
        if len(text) >= MIN_WIDTH and following.startswith(text) and following[len(text)].isalpha()
    ]
    return addresses.isin(continued + (longest if len(longest) >= MIN_CUT_OFF else []))


def _choices(addresses: list[Address], names: list[str], lat: float, lon: float) -> Iterator[str]:
    """Labels from the best to the last resort."""
    position = f"{lat:.4f}, {lon:.4f}"
    if addresses:
        main = addresses[0]
        label = f"{main} ({names[0]})" if names else str(main)
        crossing = [s for address in addresses for s in address.streets if s not in main.streets]
        near = [f"{main} near {street}" for street in crossing[:3]]
        vague = main.block is None and len(main.streets) == 1 and not names
        yield from [*near, label] if vague else [label, *near]
        label = f"{main} ({position})"
    elif names:
        # Nothing says that the incidents happened at the place itself.
        yield from (f"Near {name}" for name in names[:3])
        label = f"Near {names[0]} ({position})"
    else:
        label = position
    yield label
    yield from (f"{label} ({number})" for number in count(2))


def _ranked_addresses(incidents: pd.DataFrame) -> list[Address]:
    """Blocks and corners by their incidents, the busiest street first. Ties go by the alphabet."""
    totals: Counter[Address] = Counter()
    streets: Counter[str] = Counter()
    for text, total in incidents.groupby("address")["count"].sum().items():
        address = parse_address(str(text))
        if address.streets and total > 0:
            totals[address] += total
            streets.update(dict.fromkeys(address.streets, total))
    return sorted(totals, key=lambda a: (-max(streets[s] for s in a.streets), -totals[a], str(a)))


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
