"""Takes a width, and lays out a made-up town: its outline, neighbourhoods, streets, addresses and places.

It is laid out with straight streets, in metres from its centre. `to_lon_lat` bends it a little.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from crimeforecast.grid import METRES_A_DEGREE

# Open water in Lake Superior, so that nobody takes the town for a real one.
CENTRE_LON, CENTRE_LAT = -87.0, 47.6
ADDRESS_SPACING_M = 35
NEIGHBOURHOOD_M2 = 1_100_000

_WORDS = """Alder Anchor Ash Aspen Beacon Beech Birch Bridge Brook Canal Cedar Chapel Cherry Chestnut Clay
Clover College Copper Crescent Crown Cypress Depot Dock Elm Fern Ferry Forge Fountain Foundry Garden Granite
Grove Harbor Hawthorn Hazel Heron Hickory Highland Holly Iron Ivy Juniper Lake Lantern Larch Laurel Linden
Locust Magnolia Maple Market Meadow Mill Mulberry Oak Orchard Pearl Pine Poplar Prairie Quarry Railroad Ridge
River Rowan Spring Spruce Station Summit Sycamore Tanner Union Valley Vine Walnut Water Wharf Willow"""
WORDS = np.array(_WORDS.split())

# How many of each class there are for 100 km of street, and what one is called.
PLACE_CLASSES = {
    "bar": (9.0, "Tavern"),
    "convenience_store": (7.0, "Mini Mart"),
    "transit_stop": (10.0, "Stop"),
    "parking": (5.0, "Parking"),
    "school": (3.0, "School"),
    "library": (1.5, "Library"),
}


@dataclass(frozen=True)
class Town:
    """The town's map, in metres from its centre, as parallel arrays."""

    outline: shapely.Polygon
    # One entry a neighbourhood.
    neighbourhoods: np.ndarray
    districts: np.ndarray
    hardship: np.ndarray  # about standard normal
    # One entry a street.
    streets: np.ndarray
    street_names: np.ndarray
    major: np.ndarray
    # One entry an address, in order along each street.
    address_xy: np.ndarray
    address_street: np.ndarray
    address_number: np.ndarray
    address_neighbourhood: np.ndarray
    footfall: np.ndarray  # higher in the centre and on main roads
    # One entry a place.
    place_address: np.ndarray
    place_classes: np.ndarray
    place_names: np.ndarray


def lay_out_town(rng: np.random.Generator, width_m: float) -> Town:
    outline = _outline(rng, width_m)
    neighbourhoods, centres = _neighbourhoods(rng, outline)
    main_roads = _main_roads(neighbourhoods, outline)
    streets = np.concatenate([main_roads, _side_streets(rng, neighbourhoods, centres, width_m)])
    major = np.arange(len(streets)) < len(main_roads)

    counts = (shapely.length(streets) // ADDRESS_SPACING_M).astype(int)
    street, position = _members(counts)
    start, end = (shapely.get_coordinates(shapely.get_point(streets, index)) for index in (0, -1))
    xy = start[street] + (end - start)[street] * ((position + 0.5) / counts[street])[:, None]
    footfall = (0.25 + np.exp(-np.hypot(*xy.T) / (0.16 * width_m))) * np.where(major[street], 3, 1)
    place_address, place_classes, place_names = _places(rng, footfall)
    return Town(
        outline=outline,
        neighbourhoods=neighbourhoods,
        districts=_districts(centres, width_m),
        hardship=np.sin(centres @ rng.normal(0, 5 / width_m, 2) + 1) + rng.normal(0, 0.6, len(centres)),
        streets=streets,
        street_names=_street_names(rng, major),
        major=major,
        address_xy=xy,
        address_street=street,
        address_number=100 * rng.integers(1, 20, len(streets))[street] + 24 * position + 1,
        address_neighbourhood=shapely.STRtree(shapely.points(centres)).nearest(shapely.points(xy)),
        footfall=footfall,
        place_address=place_address,
        place_classes=place_classes,
        place_names=place_names,
    )


def to_lon_lat(xy: np.ndarray) -> np.ndarray:
    """Rows of x and y in metres as longitude and latitude, warped so that streets are not straight."""
    x, y = xy.T
    east = x + 70 * np.sin(y / 620 + 1) + 35 * np.sin((x + y) / 410)
    north = y + 70 * np.sin(x / 700 + 2) + 35 * np.sin((x - y) / 450)
    lon = CENTRE_LON + east / (METRES_A_DEGREE * np.cos(np.radians(CENTRE_LAT)))
    return np.column_stack([lon, CENTRE_LAT + north / METRES_A_DEGREE]).round(6)


def _members(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes, each member's group and its position in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


def _outline(rng: np.random.Generator, width_m: float) -> shapely.Polygon:
    """An uneven oval, with an estuary that winds in from the south-east."""
    angle, waves = np.linspace(0, 2 * np.pi, 180, endpoint=False), np.arange(2, 14)
    ripples = np.sin(np.outer(angle, waves) + rng.uniform(0, 2 * np.pi, len(waves))) @ (0.13 / waves**1.1)
    land = shapely.Polygon(np.column_stack([np.cos(angle), 0.8 * np.sin(angle)]) * (1 + ripples)[:, None])
    inland = np.linspace(0, 1, 60)
    river = np.column_stack([1.1 - 1.35 * inland, -0.8 + 0.62 * inland + 0.09 * np.sin(11 * inland)])
    banks = np.outer(0.17 * (1 - inland) ** 2 + 0.022 * np.sqrt(1 - inland), [0.42, 0.91])
    water = shapely.Polygon(np.concatenate([river + banks, (river - banks)[::-1]])).buffer(0)
    town = max(shapely.get_parts(land - water), key=shapely.area)
    west, _, east, _ = town.bounds
    return shapely.transform(town, lambda xy: xy * width_m / (east - west))


def _neighbourhoods(rng: np.random.Generator, outline: shapely.Polygon) -> tuple[np.ndarray, np.ndarray]:
    """The land nearest to each point of a jittered lattice, and those points."""
    spacing = np.sqrt(min(NEIGHBOURHOOD_M2, outline.area / 12))
    west, south, east, north = outline.bounds
    lattice = np.mgrid[west:east:spacing, south:north:spacing].reshape(2, -1).T
    centres = lattice + rng.uniform(0.15, 0.85, lattice.shape) * spacing
    centres = centres[shapely.contains_xy(outline, *centres.T)]
    nearest = shapely.voronoi_polygons(shapely.multipoints(centres), extend_to=outline, ordered=True)
    return shapely.intersection(shapely.get_parts(nearest), outline), centres


def _districts(centres: np.ndarray, width_m: float) -> np.ndarray:
    quarter = np.round(np.arctan2(centres[:, 1], centres[:, 0]) / (np.pi / 2)).astype(int) % 4
    compass = np.array(["East", "North", "West", "South"])[quarter]
    return np.where(np.hypot(*centres.T) < 0.19 * width_m, "Central", compass)


def _main_roads(neighbourhoods: np.ndarray, outline: shapely.Polygon) -> np.ndarray:
    """The borders between neighbourhoods."""
    first, second = shapely.STRtree(neighbourhoods).query(neighbourhoods, "intersects")
    borders = shapely.intersection(
        neighbourhoods[first[first < second]], neighbourhoods[second[first < second]]
    )
    return _long_lines(shapely.intersection(borders, outline.buffer(-10)))


def _side_streets(
    rng: np.random.Generator, neighbourhoods: np.ndarray, centres: np.ndarray, width_m: float
) -> np.ndarray:
    """Each neighbourhood has a grid at its own angle, with longer blocks further from the centre."""
    reach = 2.2 * shapely.minimum_bounding_radius(neighbourhoods)
    angle = rng.uniform(0, np.pi, len(centres))
    block = 95 + 110 * np.hypot(*centres.T) / width_m
    built_up = shapely.intersection(neighbourhoods, shapely.union_all(neighbourhoods).buffer(-30))
    streets = []
    for turn, gap in ((angle, block), (angle + np.pi / 2, 1.6 * block)):
        owner, position = _members((2 * reach // gap).astype(int))
        along = np.column_stack([np.cos(turn), np.sin(turn)])[owner]
        offset = (position + rng.uniform(-0.1, 0.1, len(owner))) * gap[owner] - reach[owner]
        middle = centres[owner] + along[:, ::-1] * [-1, 1] * offset[:, None]
        half = along * reach[owner, None]
        lines = shapely.linestrings(np.stack([middle - half, middle + half], axis=1))
        streets.append(_long_lines(shapely.intersection(lines, built_up[owner])))
    return np.concatenate(streets)


def _long_lines(shapes: np.ndarray) -> np.ndarray:
    parts = shapely.get_parts(shapes)
    return parts[(shapely.get_dimensions(parts) == 1) & (shapely.length(parts) > ADDRESS_SPACING_M)]


def _street_names(rng: np.random.Generator, major: np.ndarray) -> np.ndarray:
    """A name is used again only when all have been used."""
    names = np.empty(len(major), dtype=object)
    for chosen, kinds in ((major, "Ave Blvd Rd"), (~major, "St Ln Dr Way Pl Ct Ter Row")):
        choices = [f"{word} {kind}" for kind in kinds.split() for word in rng.permutation(WORDS)]
        names[chosen] = np.resize(choices, chosen.sum())
    return names


def _places(rng: np.random.Generator, footfall: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    hundreds_of_km = len(footfall) * ADDRESS_SPACING_M / 100_000
    counts = [max(2, round(rate * hundreds_of_km)) for rate, _ in PLACE_CLASSES.values()]
    addresses = rng.choice(len(footfall), sum(counts), replace=False, p=footfall**2 / (footfall**2).sum())
    nouns = np.repeat([f" {noun}" for _, noun in PLACE_CLASSES.values()], counts)
    names = np.char.add(np.resize(rng.permutation(WORDS), len(nouns)), nouns)
    return rng.permutation(addresses), np.repeat(list(PLACE_CLASSES), counts), names
