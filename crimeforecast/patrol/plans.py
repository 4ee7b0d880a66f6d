"""Turns cars and free minutes into a timetable of stops.

A plan is worth the incidents that are expected, during the shift, at the hotspots that it visits, and a
little more for longer stops. Staying over 16 minutes deters no further (Koper 1995), so a car with hours to
spare drives its route again.
"""

import zlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from crimeforecast.arrays import Columns
from crimeforecast.config.patrol import LONGEST_STOP, SHORTEST_STOP, check_duty
from crimeforecast.patrol.routes import Problem, Route, best_routes

# An assumption: by it, a place with about 2.5 times the worth of the next left out gets the longest stop.
MINUTE_WORTH = 0.033  # what each minute after the tenth adds to a stop
LAP_MINUTES = 120  # the Sacramento trial's stops came about this often (Telep and others 2014)
SPEED_KMH, DETOUR = 25, 1.3  # driving in town, and a route's length over the straight line's
FEWEST_CONSIDERED = 100  # more hotspots than this are considered only if the cars could visit half of them
VARIATION = 0.2  # on each hotspot's worth, drawn anew for each shift; it decides among near equals
REST_EVERY_DAYS = 15  # costs at most a fifteenth, and shares no factor with 7, so the weekday moves
SHUFFLES, SHUFFLE_MINUTES = 30, 2  # tries at another order, and the extra driving that one may cost
# In incidents. An hour of the week needs about 20 to be told from that hour on other days.
USUAL_DAY = 20 * 7 * 24


@dataclass(frozen=True, eq=False)
class PlannedPlaces(Columns):
    """The hotspots that a plan chooses from. Arrays hold one entry a hotspot."""

    ids: np.ndarray
    xy_m: np.ndarray
    worth: np.ndarray  # the incidents, or the harm, expected in the shift
    districts: np.ndarray  # any values; a car stays among equal ones


@dataclass(frozen=True)
class Duty:
    """The cars on one shift."""

    start: datetime
    end: datetime
    cars: int
    minutes: int  # each car's free time, travel included

    def __post_init__(self) -> None:
        check_duty(self.cars, self.minutes, self.shift_minutes)

    @property
    def shift_minutes(self) -> int:
        return (self.end - self.start) // timedelta(minutes=1)

    @property
    def laps(self) -> int:
        return max(1, int(self.minutes / LAP_MINUTES + 0.5))


@dataclass(frozen=True)
class Stop:
    car: int
    order: int
    hotspot_id: int
    arrive: datetime
    minutes: int
    travel_minutes: int  # from the stop before; none to the first, since a car may start anywhere


def resting(ids: np.ndarray, day: date) -> np.ndarray:
    """Whether each hotspot has a day without extra patrols, so that none is visited without end."""
    due = (day.toordinal() + 4 * ids) % REST_EVERY_DAYS == 0  # 4 parts the days of neighbours in rank
    return due & ~due.all()


def plan_stops(
    places: PlannedPlaces,
    duty: Duty,
    *,
    closed: Collection[int] = (),
    by_hour: np.ndarray | None = None,
    secret: str = "",
    vary: bool = True,
) -> list[Stop]:
    """Each car's stops, in order. The same arguments give the same stops.

    Parameters
    ----------
    closed
        Ids of hotspots that must get no stop.
    by_hour
        Past incidents in each hour of the week, from Monday 00:00. Routes lean to the busy ones.
    secret
        Part of the seed, so that a plan cannot be worked out from its date.
    vary
        False chooses places by their worth alone.
    """
    random = np.random.default_rng(zlib.crc32(f"{secret} {duty.start}".encode()))
    places = places[~np.isin(places.ids, list(closed)) & (places.worth > 0)]
    if not len(places.ids):
        return []
    worth = places.worth * (random.lognormal(0, VARIATION, len(places.ids)) if vary else 1)
    lap = duty.minutes // duty.laps
    most = max(FEWEST_CONSIDERED, 2 * duty.cars * lap // SHORTEST_STOP)
    considered = np.argsort(-worth, kind="stable")[:most]
    places, worth = places[considered], worth[considered]
    problem = Problem(
        worth=worth,
        travel=travel_minutes(places, between_districts=lap + 1),
        cars=duty.cars,
        minutes=lap,
        stop_minutes=SHORTEST_STOP,
        extra_minutes=LONGEST_STOP - SHORTEST_STOP,
        extra_worth=MINUTE_WORTH,
        loop=duty.laps > 1,
    )
    routes = sorted(filter(None, best_routes(problem, random)), key=lambda route: -places.worth[route].sum())
    stops: list[Stop] = []
    for car, route in enumerate(routes, 1):
        visits = _timetable(problem, _shuffled(problem, route, random), duty.laps, random)
        start = _start(duty, visits[-1][1] + visits[-1][2], by_hour, random)
        for order, (place, after, minutes, travel) in enumerate(visits, 1):
            hotspot_id, arrive = int(places.ids[place]), start + timedelta(minutes=after)
            stops.append(Stop(car, order, hotspot_id, arrive=arrive, minutes=minutes, travel_minutes=travel))
    return stops


def travel_minutes(places: PlannedPlaces, between_districts: int) -> np.ndarray:
    """Whole minutes, estimated from the straight line."""
    position = places.xy_m @ np.array([1, 1j])
    minutes = np.ceil(np.abs(position[:, None] - position) * DETOUR * 60 / (1000 * SPEED_KMH)).astype(int)
    district = np.unique(places.districts.astype(str), return_inverse=True)[1]
    return np.where(district[:, None] == district, minutes, between_districts)


def _shuffled(problem: Problem, route: Route, random: np.random.Generator) -> Route:
    """Another order that takes hardly longer."""
    longest = min(problem.duration(route) + SHUFFLE_MINUTES, problem.minutes)
    for _ in range(SHUFFLES):
        first, last = np.sort(random.integers(0, len(route) + 1, 2))
        for trial in (route[:first] + route[first:last][::-1] + route[last:], route[last:] + route[:last]):
            if problem.duration(trial) <= longest:
                route = trial
                break
    route = route[:: random.choice([1, -1])]
    first = random.integers(len(route)) * problem.loop
    return route[first:] + route[:first]


def _timetable(
    problem: Problem, route: Route, laps: int, random: np.random.Generator
) -> list[tuple[int, int, int, int]]:
    """For each visit: its place, its start in minutes after the first's, its length, and the drive to it."""
    visits, clock, previous = [], 0, route[0]
    for lap in range(laps):
        # Spare minutes lengthen stops, mostly where most is expected. Any that remain pass between laps.
        room = np.repeat(np.arange(len(route)), LONGEST_STOP - SHORTEST_STOP)
        claims = problem.worth[route][room] * random.lognormal(0, VARIATION, len(room))
        spare = problem.minutes - problem.duration(route)
        lengths = SHORTEST_STOP + np.bincount(room[np.argsort(-claims)[:spare]], minlength=len(route))
        clock = max(clock, lap * problem.minutes - int(problem.travel[previous, route[0]]))
        for place, length in zip(route, lengths.tolist(), strict=True):
            travel = int(problem.travel[previous, place])
            visits.append((place, clock + travel, length, travel))
            clock, previous = clock + travel + length, place
    return visits


def _busy_hours(by_hour: np.ndarray) -> np.ndarray:
    """Or two incidents at five on Thursday mornings would draw a small town's cars into the dead of night."""
    by_time_of_day = by_hour.reshape(7, 24).sum(axis=0) + 1e-9
    return by_hour + USUAL_DAY * np.tile(by_time_of_day / by_time_of_day.sum(), 7) / 7


def _start(duty: Duty, length: int, by_hour: np.ndarray | None, random: np.random.Generator) -> datetime:
    """Any minute that leaves room for the route, and more often one that puts it in the busy hours."""
    first = (duty.start.weekday() * 24 + duty.start.hour) * 60 + duty.start.minute
    hours = (first + np.arange(duty.shift_minutes)) // 60 % (7 * 24)
    by_minute = np.ones(len(hours)) if by_hour is None else _busy_hours(by_hour)[hours]
    chance = np.convolve(by_minute, np.ones(length), "valid") ** 2
    return duty.start + timedelta(minutes=int(random.choice(len(chance), p=chance / chance.sum())))
