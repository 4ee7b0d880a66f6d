"""Which rows are at an address that may be a victim's home, and which places can be shown safely.

A home is an address where most reports of crime are sexual, domestic, stalking or harassment, whatever a
forecast counts. A house that is burgled, or a bar with many assaults, is none. Whatever is shown of a place
must rest on enough evidence, and a home is one piece of evidence, however often the police were called there.
"""

import numpy as np
import pandas as pd

from crimeforecast.arrays import group_sums
from crimeforecast.config.offences import NO_CRIMES, Corrections
from crimeforecast.incidents.offences import classify, labels_of

NO_HOME = -1
SPOT_M = 5  # positions are rounded to this, which bounds the pairs to compare
SAME_DOOR_M = 15  # positions this close are one address, taken again from a car or a phone
SAME_ADDRESS_M = 60  # the same, if the written address is the same too


class Homes:
    """Prepared once from the rows of `Incidents`, and then asked about the rows known on any date."""

    def __init__(self, rows: pd.DataFrame, corrections: Corrections, unit_m: float) -> None:
        offences = [classify(label, corrections) for label in labels_of(rows["offence"].array)]
        codes, self._table_rows = rows["offence"].array.codes, len(rows)
        sensitive = np.array([offence.private or offence.stalking for offence in offences])[codes]
        sensitive &= rows["cell"].to_numpy() >= 0

        def spot_keys(chosen: np.ndarray) -> np.ndarray:
            east, north = (np.rint(rows[axis].to_numpy()[chosen] * unit_m / SPOT_M) for axis in "xy")
            return (north.astype(np.int64) << 32) + east.astype(np.int64)

        spots, first = np.unique(spot_keys(sensitive), return_index=True)
        first = np.flatnonzero(sensitive)[first]
        positions = np.column_stack([rows[axis].to_numpy()[first] * unit_m for axis in "xy"])
        self._spots, self._pairs = len(spots), _same_address(positions, rows["address"].array.codes[first])

        # The other arrays hold one entry for each row that lies on one of those spots.
        placed = (rows["cell"].to_numpy() >= 0) & sensitive.any()
        spot = pd.Index(spots).get_indexer(spot_keys(placed))
        self._rows, self._spot = np.flatnonzero(placed)[spot >= 0], spot[spot >= 0].astype(np.int32)
        self._sensitive, codes = sensitive[self._rows], codes[self._rows]
        self._private = np.array([offence.private for offence in offences])[codes]
        # A welfare check or an arrest at the address says nothing against its being a home.
        is_crime = np.array([offence.category not in NO_CRIMES for offence in offences])[codes]
        self._other_crime = is_crime & ~self._sensitive

    def among(self, known: np.ndarray) -> np.ndarray | None:
        """A number for each row's home, or `NO_HOME`, judged by the `known` rows alone; None if no home.

        All rows at a home belong to it: the broken door is part of the same story. Elsewhere, a sexual or
        domestic row is still at a home, perhaps the flat above a shop, whose thefts stay the shop's.
        """
        from scipy import sparse

        known = np.pad(known, (0, self._table_rows - len(known)))
        own = known[self._rows]
        sensitive = np.bincount(self._spot[own & self._sensitive], minlength=self._spots)
        if not sensitive.any():
            return None
        pairs = self._pairs[(sensitive[self._pairs] > 0).all(axis=1)]
        links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(self._spots,) * 2)
        address = sparse.csgraph.connected_components(links, directed=False)[1]
        others = np.bincount(self._spot[own & self._other_crime], minlength=self._spots)
        is_home = np.bincount(address, sensitive - others) > 0
        at_home = own & (self._private | is_home[address][self._spot])
        homes = np.full(len(known), NO_HOME, np.int32)
        homes[self._rows[at_home]] = address[self._spot[at_home]]
        return homes


def _same_address(positions: np.ndarray, addresses: np.ndarray) -> np.ndarray:
    """The pairs of positions, in metres, that are one address."""
    from scipy.spatial import KDTree

    written = np.flatnonzero(addresses >= 0)
    # A third axis sets different addresses out of each other's reach.
    apart = np.column_stack([positions[written], 2.0 * SAME_ADDRESS_M * addresses[written]])
    return np.vstack(
        [
            KDTree(positions).query_pairs(SAME_DOOR_M, output_type="ndarray"),
            written[KDTree(apart).query_pairs(SAME_ADDRESS_M, output_type="ndarray")],
        ]
    )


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
