"""Finds the incidents at addresses that may be victims' homes, and decides which places are safe to show.

A home is an address where most reports of crime are sexual, domestic, stalking or harassment, whatever a
forecast counts. A house that is burgled, or a bar with many assaults, is not one. A place may be shown only
if it has enough incidents, and a home counts as one, however often the police were called there.

The functions take arrays with an entry for each incident: `place` numbers its place, from 0 to `places` - 1,
or is -1 for none, and `home` is from `Homes.among`. `count` is usually 1, and is negative for a retraction.
A caller may pass `Events.evidence` as `count`, so that an event with several rows counts once.
"""

import numpy as np
import pandas as pd

from crimeforecast.arrays import batches, group_sums, take_in_batches, true_indices
from crimeforecast.config.offences import NO_CRIMES, Corrections
from crimeforecast.incidents.offences import classify, labels_of

NO_HOME = -1
SAME_DOOR_M = 15  # positions this close are one address, recorded again from a car or a phone
SAME_ADDRESS_M = 60  # so are positions this close, if their written address is the same


class Homes:
    """Finds homes. It is prepared once from `Incidents.rows`, and then asked about the rows of any date."""

    def __init__(
        self, rows: pd.DataFrame, point: np.ndarray, corrections: Corrections, unit_m: float
    ) -> None:
        """`point` numbers each row's position, as `points_of` does, and is -1 for a row with no cell.

        `unit_m` is the length of the CRS's unit in metres.
        """
        offences = [classify(label, corrections) for label in labels_of(rows["offence"].array)]
        self._point, self._points, self._codes = point, point.max(initial=-1) + 1, rows["offence"].array.codes
        # A private offence is sexual or domestic. A sensitive one is private, stalking or harassment.
        self._private = np.array([offence.private for offence in offences])
        sensitive = self._private | [offence.stalking for offence in offences]
        # A welfare check or an arrest at the address says nothing against its being a home.
        vote = np.where(sensitive, 1, [-(offence.category not in NO_CRIMES) for offence in offences])
        self._votes = take_in_batches(vote.astype(np.int8), self._codes)
        self._votes[rows["count"].to_numpy() < 0] *= -1

        self._sensitive = true_indices(take_in_batches(sensitive, self._codes) & (point >= 0))
        first = np.full(self._points, len(point), np.int32)
        np.minimum.at(first, point[self._sensitive], self._sensitive)
        first = first[first < len(point)]
        metres = np.column_stack([rows[axis].to_numpy()[first] * unit_m for axis in "xy"])
        self._pairs = point[first][_same_address(metres, rows["address"].array.codes[first])]

    def among(self, known: np.ndarray) -> np.ndarray | None:
        """A number for each row's home, or `NO_HOME`, judged by the `known` rows. None if there is no home.

        `known` is a mask over the first rows of the table, and picks only rows that have a point.

        Nearby points are joined into one address only if each has a sensitive row. An address is a home if it
        has more sensitive rows than rows of other crimes. Each row has one vote, and a retraction takes its
        report's back.

        Every row at a home belongs to it, whatever its offence: a broken door there may be part of the same
        abuse. At any other address, only the sexual and domestic rows are at a home, such as a flat above a
        shop.
        """
        from scipy import sparse

        sensitive = self._sensitive[self._sensitive < len(known)]
        has_sensitive = group_sums(self._point[sensitive[known[sensitive]]], None, self._points) > 0
        if not has_sensitive.any():
            return None
        pairs = self._pairs[has_sensitive[self._pairs].all(axis=1)]
        links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(self._points,) * 2)
        address = sparse.csgraph.connected_components(links, directed=False)[1]
        point, codes = self._point[: len(known)], self._codes[: len(known)]
        votes = group_sums(point, self._votes[: len(known)] * known, self._points)
        is_home = (np.bincount(address, votes) > 0)[address]
        homes = np.full(len(known), NO_HOME, np.int32)
        for batch in batches(len(known)):
            at_home = known[batch] & (self._private.take(codes[batch]) | is_home.take(point[batch]))
            homes[batch][at_home] = address.take(point[batch][at_home])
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
    """The number of incidents in each place, with each home counting as one."""
    place_of_home, _ = _home_totals(place, count, home)
    return group_sums(place, count * (home == NO_HOME), places) + group_sums(place_of_home, None, places)


def busiest_home(place: np.ndarray, count: np.ndarray, home: np.ndarray, places: int) -> np.ndarray:
    """For each place, the number of incidents at its busiest home, or 0 if it has no home."""
    largest = np.zeros(places)
    np.maximum.at(largest, *_home_totals(place, count, home))
    return largest


def mostly_one_home(place: np.ndarray, count: np.ndarray, home: np.ndarray, places: int) -> np.ndarray:
    """Whether one home has over half of each place's incidents, so that showing the place would reveal it."""
    largest = busiest_home(place, count, home, places)
    return (largest > 0) & (2 * largest > group_sums(place, count, places))


def can_be_shown(
    place: np.ndarray, count: np.ndarray, home: np.ndarray, places: int, fewest: int
) -> np.ndarray:
    """Whether each place has an `evidence` of at least `fewest`, and is not `mostly_one_home`."""
    enough = evidence(place, count, home, places).round(6) >= fewest
    return enough & ~mostly_one_home(place, count, home, places)


def _home_totals(place: np.ndarray, count: np.ndarray, home: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place and the total `count` of each pair of place and home whose total is above zero."""
    rows = (home != NO_HOME) & (place >= 0)
    keys, pair = np.unique((place[rows].astype(np.int64) << 32) + home[rows], return_inverse=True)
    totals = np.bincount(pair, count[rows])
    return keys[totals > 0] >> 32, totals[totals > 0]
