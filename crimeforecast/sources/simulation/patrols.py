"""Takes a trial's days and plans, and makes up the cars' stops, their GPS positions and the crimes prevented.

They give the patrol trial of the demo and the tutorial something to measure.
"""

import numpy as np
import pandas as pd
import shapely

MADE, UNASKED = 0.8, 0.05  # the chance of a stop at a hotspot on a day for patrol, and on any other day
PREVENTED = 0.4  # of a hotspot's incidents, on a day with a stop
PING = pd.Timedelta(seconds=30)
DRIVE_PINGS, DRIVE_DEGREES, NOISE_DEGREES = 4, 0.002, 0.00006  # about 200 m from ping to ping, and 6 m
STOPS_A_CAR, MINUTES_APART = 5, 20


def stops_made(trial_days: pd.DataFrame, planned: pd.DataFrame, day_start: pd.Timedelta) -> pd.DataFrame:
    """A row for each stop, with `unit`, `arrive`, `minutes`, `wkt` and `day`. Plans are mostly followed.

    `trial_days` has `day`, `patrol` and `wkt`, and `planned` has rows of `plan_stops`. `day_start` is the
    time after midnight at which a patrol day begins.
    """
    random = np.random.default_rng(0)
    stops = trial_days[random.random(len(trial_days)) < np.where(trial_days.patrol, MADE, UNASKED)]
    stops = stops[~stops.set_index(["day", "wkt"]).index.isin(planned.set_index(["day", "wkt"]).index)]
    car, turn = divmod(stops.groupby("day").cumcount(), STOPS_A_CAR)
    stops = stops.assign(
        unit="Car " + (car + 1).astype(str),
        arrive=stops.day + day_start + pd.to_timedelta(600 + MINUTES_APART * turn, unit="min"),
        minutes=random.integers(10, 16, len(stops)),
    )
    kept = planned[np.arange(len(planned)) % round(1 / (1 - MADE)) != 1]
    kept = kept.assign(unit="Car " + kept.plan_id.astype(str) + "-" + kept.car.astype(str))
    return pd.concat([stops, kept])[["unit", "arrive", "minutes", "wkt", "day"]].reset_index(drop=True)


def pings_of(stops: pd.DataFrame) -> pd.DataFrame:
    """GPS positions (`unit`, `time`, `lon`, `lat`) for each stop, and for the drive to it and away."""
    parked = (pd.to_timedelta(stops.minutes, unit="min") // PING).to_numpy()
    stop = np.arange(len(stops)).repeat(parked + 2 * DRIVE_PINGS)
    step = pd.Series(stop).groupby(stop).cumcount().to_numpy() - DRIVE_PINGS
    away = np.minimum(step, 0) + np.maximum(step - parked[stop] + 1, 0)
    spots = shapely.get_coordinates(shapely.point_on_surface(shapely.from_wkt(stops.wkt)))[stop]
    lon, lat = np.random.default_rng(1).normal(spots, NOISE_DEGREES).T
    times = stops.arrive.to_numpy()[stop] + (step + 0.5) * PING.to_timedelta64()
    pings = pd.DataFrame(
        {"unit": stops.unit.to_numpy()[stop], "time": times, "lon": lon + away * DRIVE_DEGREES, "lat": lat}
    )
    # On its way from one stop to the next, a car is never in two places.
    return pings[(away == 0) | ~pings.duplicated(["unit", "time"], keep=False)].sort_values(["time", "unit"])


def not_prevented(incidents: pd.DataFrame, stops: pd.DataFrame, day_start: pd.Timedelta) -> pd.DataFrame:
    """The incidents, less a random `PREVENTED` share of those in a hotspot on a day when it had a stop."""
    shapes, points = stops.wkt.unique(), shapely.points(incidents[["lon", "lat"]].to_numpy())
    row, shape = shapely.STRtree(shapely.from_wkt(shapes)).query(points, "intersects")
    day = (pd.to_datetime(incidents.occurred.iloc[row]) - day_start).dt.floor("D")
    patrolled = row[
        pd.MultiIndex.from_arrays([day, shapes[shape]]).isin(stops.set_index(["day", "wkt"]).index)
    ]
    prevented = patrolled[np.random.default_rng(2).random(len(patrolled)) < PREVENTED]
    return incidents.drop(incidents.index[prevented])
