"""Turns places, cars and free minutes into a timetable of stops for one shift.

A plan's worth is the incidents (or harm) expected during the shift at the places that it visits, plus a
little for longer stops. `routes` maximises that, and `timetable` sets the times. Staying over 16 minutes
deters no further (Koper 1995), so a car with hours to spare drives its route several times. Each time is a
"round".
"""

import zlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property

import numpy as np

from crimeforecast.arrays import Columns
from crimeforecast.config.patrol import LONGEST_STOP, SHORTEST_STOP, check_duty
from crimeforecast.patrol.routes import Problem, best_routes
from crimeforecast.patrol.timetable import Timing

# What each minute after the tenth adds to a stop, as a share of its worth. It is an assumption, by which a
# place gets the longest stop if it is worth about 2.5 times the best place left out.
MINUTE_WORTH = 0.033
ROUND_MINUTES = 120  # the Sacramento trial's stops came about this often (Telep and others 2014)
SPEED_KMH, DETOUR = 25, 1.3  # driving in town, and a route's length over the straight line's
FEWEST_CONSIDERED = 100  # more places than this are considered only if the cars could visit half of them
VARIATION = 0.2  # lognormal noise on each place's worth, drawn for each shift, so that near equals take turns
REST_EVERY_DAYS = 15  # costs at most a fifteenth, and shares no factor with 7, so the weekday moves
# No car comes in an hour in which a place is less busy than this, where 1 is usual, as when a shop is shut.
QUIET_RATIO = 0.25


@dataclass(frozen=True, eq=False)
class PlannedPlaces(Columns):
    """The places that a plan chooses from. Arrays hold one entry a place."""

    ids: np.ndarray
    xy_m: np.ndarray  # positions in metres, as two columns
    worth: np.ndarray  # the incidents, or the harm, expected in the shift
    districts: np.ndarray  # a car visits only places that have the same value here
    # Places by hours of the day: how busy each is against the usual pattern, where 1 is usual.
    hours: np.ndarray | None = None
    required: np.ndarray | None = None  # these come before all others, whatever their worth and hours


@dataclass(frozen=True)
class Duty:
    """The cars on one shift. Times are on the wall clock of `zone`."""

    start: datetime
    end: datetime
    cars: int
    minutes: int  # each car's free time, travel included
    zone: tzinfo = UTC

    def __post_init__(self) -> None:
        check_duty(self.cars, self.minutes, self._length)

    @cached_property
    def clock(self) -> list[datetime]:
        """Each minute of the shift, without those that the clocks skip in spring."""
        times = (self.start + timedelta(minutes=each) for each in range(self._length))
        # A time that does not exist comes back from UTC as another.
        local = (time.replace(tzinfo=self.zone) for time in times)
        return [at.replace(tzinfo=None) for at in local if at.astimezone(UTC).astimezone(self.zone) == at]

    @property
    def _length(self) -> int:
        return (self.end - self.start) // timedelta(minutes=1)

    @property
    def rounds(self) -> int:
        """How many times each car drives its route."""
        return rounds_in(self.minutes)

    @property
    def round_minutes(self) -> int:
        return min(self.minutes, len(self.clock)) // self.rounds


@dataclass(frozen=True)
class Stop:
    """One stop of one car. Cars are numbered from 1, and so are a car's stops (`order`) and rounds."""

    car: int
    order: int
    round: int
    place_id: int  # one of `PlannedPlaces.ids`
    arrive: datetime
    minutes: int
    travel_minutes: int  # from the stop before; none to the first, since a car may start anywhere


def rounds_in(minutes: int) -> int:
    """How many times a car with this many free minutes drives its route."""
    return max(1, int(minutes / ROUND_MINUTES + 0.5))


def resting(ids: np.ndarray, day: date) -> np.ndarray:
    """Whether each hotspot has no extra patrols on `day`. Each rests regularly, but never all at once."""
    due = (day.toordinal() + 4 * ids) % REST_EVERY_DAYS == 0  # the 4 keeps consecutive ids days apart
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
        Ids of places that must get no stop.
    by_hour
        As `Hours.usual`. Routes lean to the busy hours.
    secret
        Part of the seed, so that a plan cannot be worked out from its date.
    vary
        False chooses places by their worth alone.
    """
    random = np.random.default_rng(zlib.crc32(f"{secret} {duty.start}".encode()))
    round_minutes = duty.round_minutes
    if round_minutes < SHORTEST_STOP:
        return []
    required = np.zeros(len(places.ids), bool) if places.required is None else places.required
    busy = _busy_minutes(places, required, duty, by_hour)
    worth = places.worth * busy.mean(axis=1) * (random.lognormal(0, VARIATION, len(busy)) if vary else 1)
    # One required place outweighs all the others that a car could visit instead.
    worth += required * (worth.max(initial=0) or 1) * 2 * round_minutes / SHORTEST_STOP
    worth[np.isin(places.ids, list(closed))] = 0
    most = max(FEWEST_CONSIDERED, 2 * duty.cars * round_minutes // SHORTEST_STOP)
    considered = np.argsort(-worth, kind="stable")[: min(most, np.count_nonzero(worth))]
    if not len(considered):
        return []
    places, worth, extra = places[considered], worth[considered], LONGEST_STOP - SHORTEST_STOP
    problem = Problem(
        worth=worth,
        travel=travel_minutes(places, between_districts=round_minutes + 1),
        cars=duty.cars,
        minutes=round_minutes,
        stop_minutes=SHORTEST_STOP,
        extra_minutes=extra,
        extra_worth=MINUTE_WORTH,
        loop=duty.rounds > 1,
    )
    routes = sorted(filter(None, best_routes(problem, random)), key=lambda route: -places.worth[route].sum())
    extra_minute_worth = worth[:, None] * random.lognormal(0, VARIATION, (len(worth), extra))
    timing = Timing(problem, duty.rounds, places.worth, busy[considered], extra_minute_worth)
    taken, timetables = {place for route in routes for place in route}, []
    for route in routes:
        timetables.append(timing.timetable(route, taken, random))
        taken |= {visit.place for visit in timetables[-1]}
    return [
        Stop(car, order, number + 1, int(places.ids[place]), duty.clock[arrive], minutes, travel)
        for car, visits in enumerate(filter(None, timetables), 1)
        for order, (place, number, arrive, minutes, travel) in enumerate(visits, 1)
    ]


def travel_minutes(places: PlannedPlaces, between_districts: int) -> np.ndarray:
    """The whole minutes of driving between each two places, estimated from the straight line.

    Two places in different districts get `between_districts`, which callers set to more than a car has.
    """
    position = places.xy_m @ np.array([1, 1j])
    minutes = np.ceil(np.abs(position[:, None] - position) * DETOUR * 60 / (1000 * SPEED_KMH)).astype(int)
    district = np.unique(places.districts.astype(str), return_inverse=True)[1]
    return np.where(district[:, None] == district, minutes, between_districts)


def _busy_minutes(
    places: PlannedPlaces, required: np.ndarray, duty: Duty, by_hour: np.ndarray | None
) -> np.ndarray:
    """How busy each place (rows) is at each minute of the shift (columns). See `Timing.busy`."""
    hours = np.array([24 * time.weekday() + time.hour for time in duty.clock])
    own = (np.ones((len(places.ids), 24)) if places.hours is None else places.hours)[:, hours % 24]
    busy = own * (1 if by_hour is None else by_hour[hours]) + 1e-12
    return busy / busy.mean(axis=1, keepdims=True) * ((own >= QUIET_RATIO) | required[:, None])
