"""Takes a made-up town, and draws a table of incidents at its addresses.

They have the patterns that a forecast looks for: repeat addresses, risky places, seasons and near-repeats.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from crimeforecast.config.shifts import DAY_MINUTES
from crimeforecast.periods import YEAR, YEAR_DAYS, Period
from crimeforecast.sources.simulation.town import Town, to_lon_lat

UNLOCATED_SHARE = 0.01
NEAR_REPEAT_SHARE = 0.12
NEAR_REPEAT_MEAN_DAYS = 6
PLACE_REACH_M = 120


@dataclass(frozen=True)
class SimulatedOffence:
    """One kind of offence: its share of all incidents, and when and where it is likeliest."""

    name: str
    share: float
    peak_hour: float
    summer: float  # the rise in July, as a share of the mean
    weekend: float  # the rate on Fridays and Saturdays over that on other days
    added_risk: dict[str, float]  # what one place of a class adds to the risk at its own address
    window_hours: float = 0  # the mean time for which the victim was away


OFFENCES = (
    SimulatedOffence("Simple assault", 0.27, 21, 0.25, 1.5, {"bar": 9, "transit_stop": 2, "school": 2}),
    SimulatedOffence("Aggravated assault", 0.12, 23, 0.3, 1.7, {"bar": 12, "convenience_store": 4}),
    SimulatedOffence("Robbery", 0.09, 20, 0.1, 1.2, {"convenience_store": 10, "transit_stop": 6}),
    SimulatedOffence("Burglary", 0.18, 10, 0.1, 0.9, {}, window_hours=6),
    SimulatedOffence("Theft from vehicle", 0.27, 19, 0.15, 1.1, {"parking": 14, "bar": 2}, window_hours=4),
    SimulatedOffence("Drug possession", 0.07, 16, 0.0, 1.0, {"transit_stop": 8}),
)


def draw_incidents(rng: np.random.Generator, town: Town, years: int, per_year: int, end: date) -> pa.Table:
    """Exactly `per_year` incidents in each of the years that lead up to `end`, in order of time."""
    addresses = len(town.address_xy)
    lasting_risk = (
        np.sqrt(town.footfall)
        * np.exp(0.45 * town.hardship[town.address_neighbourhood])
        * rng.lognormal(0, 0.5, len(town.streets))[town.address_street]
        * rng.gamma(0.5, 2, addresses)
    )
    risks = [lasting_risk * (1 + added_risk) for added_risk in _risk_from_places(town)]
    drift = rng.normal(0, 0.4, len(town.streets))
    drawn = []
    for year in YEAR.before(end, years):
        # Streets heat up and cool down over the years, so that lists change.
        drift = 0.7 * drift + rng.normal(0, 0.3, len(town.streets))
        heat = np.exp(drift)[town.address_street]
        for kind, count in enumerate(rng.multinomial(per_year, [offence.share for offence in OFFENCES])):
            risk = risks[kind] * heat
            address = np.repeat(np.arange(addresses), rng.multinomial(count, risk / risk.sum()))
            minute = _minutes(rng, OFFENCES[kind], year, count)
            _add_near_repeats(rng, address, minute, addresses, year)
            drawn.append(np.stack([minute, address, np.full(count, kind)]).astype(np.int32))
    columns = np.concatenate(drawn, axis=1)
    return _table(rng, town, *columns[:, np.argsort(columns[0], kind="stable")])


def _risk_from_places(town: Town) -> list[np.ndarray]:
    """For each offence, the risk that places add at each address."""
    points = shapely.points(town.address_xy)
    place, address = shapely.STRtree(points).query(points[town.place_address], "dwithin", PLACE_REACH_M)
    nearness = np.exp(-shapely.distance(points[town.place_address[place]], points[address]) / 50)
    return [
        np.bincount(
            address,
            nearness * np.array([offence.added_risk.get(name, 0) for name in town.place_classes])[place],
            len(points),
        )
        for offence in OFFENCES
    ]


def _minutes(rng: np.random.Generator, offence: SimulatedOffence, year: Period, count: int) -> np.ndarray:
    """Local times, in minutes since 1970."""
    days = np.arange(np.datetime64(year.start), np.datetime64(year.end)).astype(int)
    season = 1 + offence.summer * np.cos(2 * np.pi * (days - 196) / YEAR_DAYS)
    rate = season * np.where(np.isin(days % 7, (1, 2)), offence.weekend, 1)  # 1970 began on a Thursday
    hour = offence.peak_hour + rng.vonmises(0, 1.3, count) * 12 / np.pi
    return rng.choice(days, count, p=rate / rate.sum()) * DAY_MINUTES + (hour * 60).astype(int) % DAY_MINUTES


def _add_near_repeats(
    rng: np.random.Generator, address: np.ndarray, minute: np.ndarray, addresses: int, year: Period
) -> None:
    """Move some incidents to a few doors from another, and a few days after it."""
    repeat = np.flatnonzero(rng.random(len(address)) < NEAR_REPEAT_SHARE)
    first = rng.permutation(len(address))[: len(repeat)]
    day = minute[first] // DAY_MINUTES + rng.geometric(1 / NEAR_REPEAT_MEAN_DAYS, len(repeat))
    in_year = day < np.datetime64(year.end).astype(int)
    repeat, first, day = repeat[in_year], first[in_year], day[in_year]
    address[repeat] = np.clip(address[first] + rng.integers(-3, 4, len(repeat)), 0, addresses - 1)
    minute[repeat] = day * DAY_MINUTES + minute[repeat] % DAY_MINUTES


def _table(
    rng: np.random.Generator, town: Town, minute: np.ndarray, address: np.ndarray, kind: np.ndarray
) -> pa.Table:
    start = minute.astype("datetime64[m]").astype("datetime64[s]")
    window = np.array([offence.window_hours * 60 for offence in OFFENCES])[kind]
    end = start + (window * rng.exponential(size=len(kind))).astype("timedelta64[m]")
    unlocated = rng.random(len(kind)) < UNLOCATED_SHARE
    lon, lat = to_lon_lat(town.address_xy).T
    labels = pc.binary_join_element_wise(
        pa.array(town.address_number).cast(pa.string()),
        pa.array(town.street_names).take(town.address_street),
        " ",
    )
    return pa.table(
        {
            "id": np.arange(1, len(kind) + 1),
            "occurred": start,
            "ended": pa.array(end, mask=window == 0),
            "offence": pa.array([offence.name for offence in OFFENCES]).take(kind),
            "address": labels.take(address),
            "lon": pa.array(lon[address], mask=unlocated),
            "lat": pa.array(lat[address], mask=unlocated),
        }
    )
