"""Addresses of sexual and domestic offences, which may be victims' homes.

Whatever is shown of a place must rest on enough evidence. A home is one piece of evidence, however often the
police were called there.
"""

import numpy as np
import pandas as pd

from crimeforecast.arrays import group_sums

NO_HOME = -1
SPOT_M = 5  # positions are rounded to this, which bounds the pairs to compare
SAME_DOOR_M = 15  # positions this close are one address, taken again from a car or a phone
SAME_ADDRESS_M = 60  # the same, if the written address is the same too


def find_homes(rows: pd.DataFrame, private: np.ndarray, unit_m: float) -> np.ndarray:
    """A number for each row's home, or `NO_HOME`. `rows` has `x`, `y` and a categorical `address`.

    Each row of a `private` offence is at a home. Where these are half of an address's rows or more, its other
    rows are too: the broken door is part of the same story. A shop's thefts stay the shop's.
    """
    homes = np.full(len(rows), NO_HOME)
    if not private.any():
        return homes
    east, north = (np.rint(rows[axis].to_numpy() * unit_m / SPOT_M).astype(np.int64) for axis in "xy")
    keys = (north << 32) + east
    spots, first, spot = np.unique(keys[private], return_index=True, return_inverse=True)
    first = np.flatnonzero(private)[first]
    positions = SPOT_M * np.column_stack([east[first], north[first]])
    home_of_spot = _link(positions, rows["address"].array.codes[first])

    spot_of_row = pd.Index(spots).get_indexer(keys)
    at_spot = spot_of_row >= 0
    homes[at_spot] = home_of_spot[spot_of_row[at_spot]]
    mostly_private = 2 * np.bincount(home_of_spot[spot]) >= np.bincount(homes[at_spot])
    return np.where(private | (at_spot & mostly_private[homes]), homes, NO_HOME)


def _link(positions: np.ndarray, addresses: np.ndarray) -> np.ndarray:
    """Number the groups of positions that are one address."""
    from scipy import sparse
    from scipy.spatial import KDTree

    written = np.flatnonzero(addresses >= 0)
    # A third axis sets different addresses out of each other's reach.
    apart = np.column_stack([positions[written], 2.0 * SAME_ADDRESS_M * addresses[written]])
    pairs = np.vstack(
        [
            KDTree(positions).query_pairs(SAME_DOOR_M, output_type="ndarray"),
            written[KDTree(apart).query_pairs(SAME_ADDRESS_M, output_type="ndarray")],
        ]
    )
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(positions),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1]


def evidence(place: np.ndarray, count: np.ndarray, home: np.ndarray, places: int) -> np.ndarray:
    """Each place's incidents, with a home counting once. `place` numbers each row's; -1 is none."""
    place_of_home, _ = _home_totals(place, count, home)
    return group_sums(place, count * (home == NO_HOME), places) + group_sums(place_of_home, None, places)


def mostly_one_home(place: np.ndarray, count: np.ndarray, home: np.ndarray, places: int) -> np.ndarray:
    """Whether one home has over half of each place's incidents: to show the place is to show the home."""
    largest = np.zeros(places)
    np.maximum.at(largest, *_home_totals(place, count, home))
    return (largest > 0) & (2 * largest > group_sums(place, count, places))


def can_be_shown(
    place: np.ndarray, count: np.ndarray, home: np.ndarray, places: int, fewest: int
) -> np.ndarray:
    """Whether each place has the `fewest` pieces of evidence, and is more than one home."""
    enough = evidence(place, count, home, places).round(6) >= fewest
    return enough & ~mostly_one_home(place, count, home, places)


def _home_totals(place: np.ndarray, count: np.ndarray, home: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place and the net incidents of each home that has any there."""
    rows = (home != NO_HOME) & (place >= 0)
    keys, pair = np.unique((place[rows].astype(np.int64) << 32) + home[rows], return_inverse=True)
    totals = np.bincount(pair, count[rows])
    return keys[totals > 0] >> 32, totals[totals > 0]
