"""Which hotspots a trial takes in: as many as the cars can serve on their patrol days.

Where the cars can serve whatever the coins choose, all are taken. Elsewhere each car gets two routes, and a
coin says which it drives on which day, so that no day asks for more than a car can give.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.patrol import SHORTEST_STOP
from crimeforecast.patrol.plans import LAP_MINUTES, PlannedPlaces, rounds_in, travel_minutes
from crimeforecast.patrol.routes import Problem, Route, refilled
from crimeforecast.patrol.trials.assignment import neighbourhoods

SERVED_ENOUGH = 0.97  # of the stops that are due
SAMPLE_DAYS = 20
FIRST_STOPS = 4  # the busiest places from which a route is tried


@dataclass(frozen=True)
class Cars:
    """Those of one district, or with None of the whole area, summed over a day's shifts."""

    district: str | None
    count: int
    minutes: int  # each one's


@dataclass(frozen=True, eq=False)
class Enrolment:
    places: pd.DataFrame  # the enrolled hotspots' rows, with `neighbourhood` and `partner`
    served: float  # the share of the due stops that the cars can make
    minutes_needed: float  # on a mean day, with the driving
    cars_needed: int  # on the fullest day


@dataclass(frozen=True, eq=False)
class Town:
    """A list's hotspots as the planner sees them. Arrays hold one entry a hotspot."""

    places: PlannedPlaces
    shapes: np.ndarray  # in metres
    ring_m: float

    def neighbourhoods(self, chosen: np.ndarray) -> np.ndarray:
        return neighbourhoods(self.shapes[chosen], self.ring_m) if chosen.any() else np.zeros(0, int)

    def near(self, chosen: np.ndarray) -> np.ndarray:
        found = shapely.STRtree(self.shapes).query(self.shapes[chosen], "dwithin", self.ring_m)[1]
        return np.isin(np.arange(len(self.shapes)), found)

    def problem(self, minutes: int) -> Problem:
        """For one car. With hours to spare it drives its route again, so it serves one round's places."""
        rounds = rounds_in(minutes)
        return Problem(
            worth=self.places.worth,
            travel=travel_minutes(self.places, between_districts=minutes + 1),
            cars=1,
            minutes=minutes // rounds,
            stop_minutes=SHORTEST_STOP,
            extra_minutes=0,
            extra_worth=0,
            loop=rounds > 1,
        )

    def sample_days(self, chosen: np.ndarray, problem: Problem, cars: int) -> tuple[float, list[list[Route]]]:
        """If each neighbourhood has its own coin: the share of the due stops that is made, and the routes."""
        group, random = self.neighbourhoods(chosen), np.random.default_rng(0)
        heads = random.random((SAMPLE_DAYS // 2, len(group))) < 0.5
        days: list[list[Route]] = []
        for coins in (*heads, *~heads):
            due, routes = np.zeros(len(chosen)), []
            due[chosen] = coins[group]
            for _ in range(cars):
                if due.any():
                    routes.append(refilled(problem, [], due))
                    due[routes[-1]] = 0
            days.append(routes)
        made = sum(len(route) for routes in days for route in routes)
        return made / max(chosen.sum() * len(heads), 1), days

    def routes(self, free: np.ndarray, problem: Problem, count: int) -> list[Route]:
        """The busiest first. No hotspot lies within the ring of one on another route."""
        routes: list[Route] = []
        while len(routes) < count and free.any():
            worth = self.places.worth * free
            starts = np.argsort(-worth, kind="stable")[: min(FIRST_STOPS, free.sum())]
            tried = [refilled(problem, [int(start)], worth) for start in starts]
            routes.append(max(tried, key=lambda route: worth[route].sum()))
            free = free & ~self.near(np.isin(np.arange(len(free)), routes[-1]))
        return routes


def enrol(
    hotspots: pd.DataFrame, shapes: np.ndarray, ring_m: float, fleet: Sequence[Cars], by_days: bool
) -> Enrolment:
    """`hotspots` have `expected` and `district`, and `shapes` are in metres. No `fleet` takes them all."""
    districts, everyone = hotspots.district.fillna("").to_numpy(str), np.ones(len(shapes), bool)
    middles = shapely.get_coordinates(shapely.centroid(shapes))
    worth = hotspots.expected.to_numpy().clip(1e-9)
    town = Town(PlannedPlaces(np.arange(len(shapes)), middles, worth, districts), shapes, ring_m)
    own_coins, short = everyone & (not fleet), []
    missed = 0.0  # hotspots' worth of due stops
    for cars in fleet:
        theirs, problem = (
            everyone if cars.district is None else districts == cars.district,
            town.problem(cars.minutes),
        )
        if (served := town.sample_days(theirs, problem, cars.count)[0]) >= SERVED_ENOUGH:
            own_coins |= theirs
            missed += (1 - served) * theirs.sum()
        else:
            short.append((theirs, problem, cars.count))

    route_of, partner_of = np.full(len(shapes), -1), np.full(len(shapes), -1)
    for theirs, problem, count in short:
        routes = town.routes(theirs & ~town.near(own_coins | (route_of >= 0)), problem, 2 * count)
        if by_days:
            first = route_of.max() + 1
            for number, route in enumerate(routes):
                route_of[route] = first + number
                partner_of[route] = first + (number ^ 1) if number ^ 1 < len(routes) else -1
            continue
        # Whole places are paired across routes, so a car must manage whichever half the coins choose.
        stops = [place for route in routes for place in route]
        while stops:
            chosen = np.isin(town.places.ids, stops)
            if (served := town.sample_days(chosen, problem, count)[0]) >= SERVED_ENOUGH:
                own_coins |= chosen
                missed += (1 - served) * len(stops)
                break
            stops = stops[: len(stops) * 9 // 10]

    group = town.neighbourhoods(own_coins)
    before = group.max(initial=-1) + 1
    neighbourhood, enrolled = before + route_of, own_coins | (route_of >= 0)
    neighbourhood[own_coins] = group
    partner = pd.Series(before + partner_of, hotspots.index, "Int64").where(partner_of >= 0)
    whole_list = town.problem(LAP_MINUTES)
    _, days = town.sample_days(everyone, whole_list, len(shapes))
    return Enrolment(
        places=hotspots.assign(neighbourhood=neighbourhood, partner=partner)[enrolled],
        served=1 - missed / max(enrolled.sum(), 1),
        minutes_needed=float(np.mean([sum(map(whole_list.duration, routes)) for routes in days])),
        cars_needed=max(map(len, days)),
    )
