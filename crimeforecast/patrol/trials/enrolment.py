"""Chooses the hotspots of a trial: as many as the cars can visit on their patrol days.

A list and the available cars go in, and an `Enrolment` comes out. Each district that has its own cars is
judged separately. If they make nearly all the assigned stops on simulated days, its hotspots all take part,
and each neighbourhood is randomised independently. Otherwise, in a trial by days, each car gets two routes
("partners"), each of which counts as one neighbourhood, and a coin says which it drives on which day. In a
trial by places, hotspots are dropped until the cars make nearly all the stops. A district with no car has no
hotspot enrolled.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.patrol import SHORTEST_STOP
from crimeforecast.patrol.plans import ROUND_MINUTES, PlannedPlaces, rounds_in, travel_minutes
from crimeforecast.patrol.routes import Problem, Route, filled_route
from crimeforecast.patrol.trials.assignment import neighbourhoods

SERVED_ENOUGH = 0.97  # the share of the assigned stops that the cars must be able to make
SAMPLE_DAYS = 20
FIRST_STOPS = 4  # a route is tried from each of this many of the busiest places


@dataclass(frozen=True)
class Cars:
    """The cars of one district, or with None of the whole area. `count` is summed over a day's shifts."""

    district: str | None
    count: int
    minutes: int  # the free time of each car


@dataclass(frozen=True, eq=False)
class Enrolment:
    """The hotspots that a trial takes in, and what it would take to patrol the whole list instead."""

    places: pd.DataFrame  # the enrolled hotspots' rows, with `neighbourhood` and `partner`
    served: float  # the share of the assigned stops that the cars can make
    minutes_needed: float  # for the whole list on a mean day, driving included
    cars_needed: int  # for the whole list on the fullest day


@dataclass(frozen=True, eq=False)
class Router:
    """Tries routes over a list's hotspots. The arguments `chosen` and `free` are masks over the hotspots."""

    places: PlannedPlaces
    shapes: np.ndarray  # in metres
    ring_m: float

    def neighbourhoods(self, chosen: np.ndarray) -> np.ndarray:
        return neighbourhoods(self.shapes[chosen], self.ring_m) if chosen.any() else np.zeros(0, int)

    def near(self, chosen: np.ndarray) -> np.ndarray:
        """A mask of the hotspots within `ring_m` of any that is `chosen`, those included."""
        found = shapely.STRtree(self.shapes).query(self.shapes[chosen], "dwithin", self.ring_m)[1]
        return np.isin(np.arange(len(self.shapes)), found)

    def problem(self, minutes: int) -> Problem:
        """The routing problem of one round of one car that has `minutes` free."""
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
        """Simulates days on which each neighbourhood of `chosen` is randomised independently.

        Returns the share of the assigned stops that `cars` cars make, and each day's routes.
        """
        group, random = self.neighbourhoods(chosen), np.random.default_rng(0)
        heads = random.random((SAMPLE_DAYS // 2, len(group))) < 0.5
        days: list[list[Route]] = []
        # Each draw is also used reversed, so every hotspot is due on exactly half of the days.
        for coins in (*heads, *~heads):
            due, routes = np.zeros(len(chosen)), []
            due[chosen] = coins[group]
            for _ in range(cars):
                if due.any():
                    routes.append(filled_route(problem, [], due))
                    due[routes[-1]] = 0
            days.append(routes)
        made = sum(len(route) for routes in days for route in routes)
        return made / max(chosen.sum() * len(heads), 1), days

    def routes(self, free: np.ndarray, problem: Problem, count: int) -> list[Route]:
        """Up to `count` routes, busiest first. No hotspot is within `ring_m` of one on another route."""
        routes: list[Route] = []
        while len(routes) < count and free.any():
            worth = self.places.worth * free
            starts = np.argsort(-worth, kind="stable")[: min(FIRST_STOPS, free.sum())]
            tried = [filled_route(problem, [int(start)], worth) for start in starts]
            routes.append(max(tried, key=lambda route: worth[route].sum()))
            free = free & ~self.near(np.isin(np.arange(len(free)), routes[-1]))
        return routes


def enrol(
    hotspots: pd.DataFrame, shapes: np.ndarray, ring_m: float, fleet: Sequence[Cars], by_days: bool
) -> Enrolment:
    """Chooses among `hotspots`, which have `expected` and `district`, and whose `shapes` are in metres.

    Hotspots within `ring_m` of each other are treated alike. With an empty `fleet`, all are enrolled.
    """
    districts, every_hotspot = hotspots.district.fillna("").to_numpy(str), np.ones(len(shapes), bool)
    middles = shapely.get_coordinates(shapely.centroid(shapes))
    worth = hotspots.expected.to_numpy().clip(1e-9)
    router = Router(PlannedPlaces(np.arange(len(shapes)), middles, worth, districts), shapes, ring_m)
    independent, too_few_cars = every_hotspot & (not fleet), []
    missed = 0.0  # the share of its assigned stops that each hotspot misses, summed
    for cars in fleet:
        in_district, problem = (
            every_hotspot if cars.district is None else districts == cars.district,
            router.problem(cars.minutes),
        )
        if (served := router.sample_days(in_district, problem, cars.count)[0]) >= SERVED_ENOUGH:
            independent |= in_district
            missed += (1 - served) * in_district.sum()
        else:
            too_few_cars.append((in_district, problem, cars.count))

    route_of, partner_of = np.full(len(shapes), -1), np.full(len(shapes), -1)
    for in_district, problem, count in too_few_cars:
        routes = router.routes(in_district & ~router.near(independent | (route_of >= 0)), problem, 2 * count)
        if by_days:
            first = route_of.max() + 1
            for number, route in enumerate(routes):
                route_of[route] = first + number
                # `^ 1` pairs route 0 with 1, 2 with 3, and so on.
                partner_of[route] = first + (number ^ 1) if number ^ 1 < len(routes) else -1
            continue
        # A trial by places draws without regard to routes, so the cars must manage whichever half is drawn.
        stops = [place for route in routes for place in route]
        while stops:
            chosen = np.isin(router.places.ids, stops)
            if (served := router.sample_days(chosen, problem, count)[0]) >= SERVED_ENOUGH:
                independent |= chosen
                missed += (1 - served) * len(stops)
                break
            stops = stops[: len(stops) * 9 // 10]

    group = router.neighbourhoods(independent)
    first_route = group.max(initial=-1) + 1
    neighbourhood, enrolled = first_route + route_of, independent | (route_of >= 0)
    neighbourhood[independent] = group
    partner = pd.Series(first_route + partner_of, hotspots.index, "Int64").where(partner_of >= 0)
    whole_list = router.problem(ROUND_MINUTES)
    _, days = router.sample_days(every_hotspot, whole_list, len(shapes))
    return Enrolment(
        places=hotspots.assign(neighbourhood=neighbourhood, partner=partner)[enrolled],
        served=1 - missed / max(enrolled.sum(), 1),
        minutes_needed=float(np.mean([sum(map(whole_list.duration, routes)) for routes in days])),
        cars_needed=max(map(len, days)),
    )
