"""Finds the stops in a batch of pings: which unit stood or walked at which place, and from when to when.

A step leads from one ping to the next, and is slow if the unit stood or walked while not on a call. A stay is
a run of slow steps at one place, so the drive in and out is no part of it. A unit is at a place when it is
inside the place's shape or within `fences.REACH_M` of it. A stop is a stay that is long enough, less any time
at a police station. The result holds no position.
"""

import numpy as np
import pandas as pd
import shapely

from crimeforecast.patrol.visits.clock import DAY_S, HOUR_S
from crimeforecast.patrol.visits.ends import edge_times
from crimeforecast.patrol.visits.fences import Fences
from crimeforecast.patrol.visits.tracks import SLOWEST_PING_S, Pings, Tracks

SHORTEST_STOP_S = 180  # a wait at a red light is shorter
PARKED_S = HOUR_S  # a car that stands this long outside a shape is not there for the hotspot
OFF_DUTY_S = 2 * HOUR_S  # a unit that sends no ping for longer is taken to be off duty
STATION_SIGNS = 3  # hours parked or shift changes that make a spot a station; at least one for each day
# A stay this near to a station is at the station. The limit is tighter for a stay inside a place's shape.
STATION_INSIDE_M, STATION_OUTSIDE_M = 25, 75
COLUMNS = ["layer", "place", "unit", "started", "ended"]


def find_stops(pings: Pings, fences: Fences, stations: np.ndarray) -> pd.DataFrame:
    """A row for each stop, in `COLUMNS`. Times are in seconds, and `stations` are shapes in metres.

    Each layer, which is one set of places such as a list or its plans, is searched separately. A stay that
    includes its unit's first or last ping is kept however short it is, as another batch may have the rest.
    """
    layers = np.unique(fences.layer)
    if len(pings.time) < 2 or not len(layers):
        return pd.DataFrame(columns=COLUMNS)
    tracks, days = Tracks.of(pings), len(np.unique(pings.time // DAY_S))
    found = []
    for layer in layers:
        place, outside = _places(tracks, fences[fences.layer == layer])
        # Stays are split at the shape's edge, so that a visit is not dropped with the station next door.
        stays = _stays(tracks, np.where(place >= 0, 2 * place + outside, -1))
        stays["outside"] = outside[stays.first_ping]
        for stay in stays[_at_a_station(stays, stations, days)].itertuples():
            place[stay.first_ping : stay.last_ping + 1] = -1
        stays = _stays(tracks, place)
        found.append(stays[stays.long_enough | stays.cut_off].assign(layer=layer))
    return pd.concat(found, ignore_index=True)[COLUMNS]


def _stays(tracks: Tracks, place: np.ndarray) -> pd.DataFrame:
    """A row for each stay, however short. `place` is each ping's place, or -1.

    `x` and `y` are its mean position. `cut_off` says that it includes its unit's first or last ping.
    `shift_change` says that the unit's pings begin or cease there. If they do both, it is a device that was
    switched on for a moment, or one that sends only while it stands, and shows no change of shift.
    """
    pings, time = tracks.pings, tracks.pings.time
    step = np.flatnonzero(tracks.slow & (place[:-1] >= 0) & (place[:-1] == place[1:]))
    # GPS errors make a few steps look fast, so a brief break does not end a stay. A call for service does.
    before, after, calls = step[:-1] + 1, step[1:], (~pings.patrol).cumsum()
    pause = time[after] - time[before]
    brief = (pause <= SLOWEST_PING_S) | ((after - before <= 3) & (pause <= 3 * SLOWEST_PING_S))
    joined = brief & np.all([own[before] == own[after] for own in (place, pings.unit, calls)], axis=0)
    is_first, is_last = np.append(True, ~joined)[: len(step)], np.append(~joined, True)[: len(step)]
    first, last, run = step[is_first], step[is_last] + 1, is_first.cumsum() - 1
    steps, span = np.bincount(run), time[last] - time[first]

    started, ended = edge_times(tracks, first, last, inwards=1), edge_times(tracks, last, first, inwards=-1)
    around = np.pad(tracks.seconds, 1, constant_values=np.inf)
    gap_before, gap_after = around[first], around[last + 1]
    # A few pings over a short time may be of a car in traffic, unless it stood still throughout.
    is_real = (span >= SLOWEST_PING_S) | (np.bincount(run, tracks.still[step]) == last - first)
    return pd.DataFrame(
        {
            "place": place[first],
            "unit": pings.unit[first],
            "started": started,
            "ended": ended,
            "x": np.bincount(run, tracks.spot[step].real) / steps,
            "y": np.bincount(run, tracks.spot[step].imag) / steps,
            "first_ping": first,
            "last_ping": last,
            "long_enough": is_real & (ended - started >= SHORTEST_STOP_S),
            "cut_off": np.isinf(gap_before) | np.isinf(gap_after),
            "shift_change": (gap_before > OFF_DUTY_S) != (gap_after > OFF_DUTY_S),
        }
    )


def _places(tracks: Tracks, fences: Fences) -> tuple[np.ndarray, np.ndarray]:
    """Each ping's place, and whether it is outside that place's shape.

    The place is -1 if none is within reach, or if the ping is in no slow step.
    """
    spot, time = tracks.spot, tracks.pings.time
    slow = np.flatnonzero(np.append(tracks.slow, False) | np.append(False, tracks.slow))
    # The pings of a halt share one position, so only the first is looked up.
    is_new = np.append(True, (np.diff(spot[slow]) != 0) | (np.diff(slow) > 1))[: len(slow)]
    looked_up, lookup = slow[is_new], is_new.cumsum() - 1
    place, outside = np.full(len(spot), -1), np.ones(len(spot), bool)
    nearest, distance = fences.nearest(spot[looked_up].real, spot[looked_up].imag, time[looked_up])
    place[slow], outside[slow] = nearest[lookup], distance[lookup] > 0
    return place, outside


def _at_a_station(stays: pd.DataFrame, stations: np.ndarray, days: int) -> np.ndarray:
    """A mask of the stays that are at a station, or are parked outside a shape.

    Besides the known `stations`, any spot beside a shape is taken for one if cars often park or change shift
    there. `days` is the number of days in the batch.
    """
    spots, outside = shapely.points(stays[["x", "y"]].to_numpy()), stays.outside.to_numpy()
    length = (stays.ended - stays.started).to_numpy()
    parked = outside & (length > PARKED_S)
    signs = parked * length / PARKED_S + (outside & stays.shift_change.to_numpy())
    # Summed by ten-metre squares first, or a large fleet's station would give millions of pairs.
    squares, square = np.unique(stays[["x", "y"]][signs > 0].round(-1), axis=0, return_inverse=True)
    suspects, signs = shapely.points(squares), np.bincount(square, signs[signs > 0])
    one, other = shapely.STRtree(suspects).query(suspects, "dwithin", STATION_OUTSIDE_M / 2)
    inferred = suspects[np.bincount(one, signs[other], len(suspects)) >= max(STATION_SIGNS, days)]
    reach = np.where(outside, STATION_OUTSIDE_M, STATION_INSIDE_M)
    near = shapely.STRtree(np.concatenate([stations, inferred])).query(spots, "dwithin", reach)[0]
    return parked | np.isin(np.arange(len(stays)), near)
