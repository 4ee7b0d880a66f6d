"""Chooses which places each car visits, and in what order, to collect the most worth in its free minutes.

A `Problem` goes in, and a list of places for each car comes out. This is the team orienteering problem. It is
solved by ruin and repair: take some stops out, put the best back in, and keep the change unless it is worse.
The number of rounds is fixed, so the answer does not depend on the machine's speed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ROUNDS, ROUNDS_A_PLACE = 600, 30  # the search runs 600 rounds, or 30 for each place if that is fewer
NOISE = 0.35  # the most lognormal noise on worths in a repair, so that it does not just undo the ruin
MOST_REMOVED = 8  # stops taken out in one round
RESTART_CHANCE = 0.3  # that a round also empties one car's route, and starts it somewhere else
TIE_BREAK = 1e-4  # a tiny penalty on squared duration, so that short, even routes win ties

Route = list[int]  # places in the order of their stops, as positions in `Problem.worth`


@dataclass(frozen=True, eq=False)
class Problem:
    """The places and cars of one routing problem. "Worth" is whatever is to be maximised."""

    worth: np.ndarray  # what a stop of the shortest length at each place is worth
    travel: np.ndarray  # minutes between each two places, symmetric; over `minutes` where no car may go
    cars: int
    minutes: int  # the free time of each car
    stop_minutes: int  # the length of the shortest stop
    extra_minutes: int  # how much longer a stop may last
    extra_worth: float  # what each extra minute adds, as a share of its place's `worth`
    loop: bool  # whether a car must get back to its first stop

    @cached_property
    def _legs(self) -> np.ndarray:
        """`travel` with a dummy place, no minutes from any other, at which an open route starts and ends."""
        return np.pad(self.travel, (0, 1)).astype(np.int32)

    def _padded(self, route: Route) -> np.ndarray:
        """The route, with the place that comes before its first stop and the one after its last."""
        if self.loop and route:
            return np.array([route[-1], *route, route[0]])
        return np.array([-1, *route, -1])

    def duration(self, route: Route) -> int:
        """The minutes that a route takes, with every stop at its shortest."""
        padded = self._padded(route)
        return self._legs[padded[1:-1], padded[2:]].sum().item() + self.stop_minutes * len(route)

    def worth_of_spare_minutes(self, worths: np.ndarray) -> np.ndarray:
        """What 0, 1, 2, ... spare minutes add to stops of these worths, if the best stops get them first."""
        by_minute = np.sort(worths)[::-1].repeat(self.extra_minutes)
        return np.concatenate([[0], by_minute.cumsum() * self.extra_worth])

    def insertions(self, route: Route) -> tuple[np.ndarray, np.ndarray]:
        """For each place, the fewest minutes that it would add to the route, and at which position."""
        padded = self._padded(route)
        reach = self._legs[padded, :-1]
        added = reach[:-1] + reach[1:] - self._legs[padded[:-1], padded[1:], None]
        return added.min(axis=0) + self.stop_minutes, added.argmin(axis=0)

    def two_opt(self, route: Route) -> Route:
        """The route after the 2-opt heuristic: parts of it are reversed for as long as that saves time."""
        while len(route) > 2:
            padded = self._padded(route)
            starts, ends = padded[:-1], padded[1:]
            now = self._legs[starts, ends]
            saved = now[:, None] + now - self._legs[starts[:, None], starts] - self._legs[ends[:, None], ends]
            saved = np.triu(saved, 2)
            saved[0, -1] = 0  # the whole route, backwards
            first, last = divmod(int(saved.argmax()), len(now))
            if saved[first, last] <= 0:
                break
            route = route[:first] + route[first:last][::-1] + route[last:]
        return route


def best_routes(problem: Problem, random: np.random.Generator) -> list[Route]:
    """A route for each car. No place is on two, and a car is idle only if there are too few places."""
    routes = _repaired(problem, [[]] * problem.cars, list(range(problem.cars)), problem.worth)
    stop_worth = problem.worth[_visited(routes)].mean()

    def score(route: Route) -> float:
        duration, worths = problem.duration(route), problem.worth[route]
        longer_stops = problem.worth_of_spare_minutes(worths).take(problem.minutes - duration, mode="clip")
        worth = worths.sum() + longer_stops
        # An idle car costs as much as a mean stop is worth.
        return worth / stop_worth - TIE_BREAK * (duration / problem.minutes) ** 2 - (not route)

    for _ in range(min(ROUNDS, ROUNDS_A_PLACE * len(problem.worth))):
        ruined, cars = _ruined(problem, routes, random)
        noisy = problem.worth * random.lognormal(0, NOISE * random.random(), len(problem.worth))
        trial = _repaired(problem, ruined, cars, noisy)
        if sum(score(trial[car]) - score(routes[car]) for car in cars) >= 0:
            routes = trial
    return routes


def filled_route(problem: Problem, route: Route, worth: np.ndarray) -> Route:
    """One car's route, with places added while they fit and are worth more than longer stops would be.

    The existing stops may be reordered. A place of zero `worth` is never added.
    """
    return _repaired(problem, [route], [0], worth)[0]


def _visited(routes: list[Route]) -> list[int]:
    return [place for route in routes for place in route]


def _ruined(
    problem: Problem, routes: list[Route], random: np.random.Generator
) -> tuple[list[Route], list[int]]:
    """The routes without the stops nearest to a random place, and the cars that are affected."""
    visited = np.array(_visited(routes))
    anchor = int(random.choice(len(problem.worth), p=problem.worth / problem.worth.sum()))
    nearest = visited[np.argsort(problem.travel[anchor, visited], kind="stable")]
    gone = set(nearest[: random.integers(1, MOST_REMOVED + 1)].tolist())
    ruined = [[place for place in route if place not in gone] for route in routes]
    if random.random() < RESTART_CHANCE and anchor not in _visited(ruined):
        # Starting a car afresh is the only way to move it to another part of town.
        ruined[random.integers(problem.cars)] = [anchor]
    return ruined, [car for car in range(problem.cars) if ruined[car] != routes[car]]


def _repaired(problem: Problem, routes: list[Route], cars: list[int], worth: np.ndarray) -> list[Route]:
    """Adds to the routes of `cars` whichever stop gains most per minute, until no stop gains anything."""
    routes, free = list(routes), np.ones(len(worth), dtype=bool)
    free[_visited(routes)] = False
    gain_rate, positions = np.zeros((len(cars), len(worth))), np.zeros((len(cars), len(worth)), dtype=int)

    def rate_insertions(row: int) -> None:
        route = routes[cars[row]]
        added, positions[row] = problem.insertions(route)
        spare, longer = (
            problem.minutes - problem.duration(route),
            problem.worth_of_spare_minutes(worth[route]),
        )
        # A new stop takes minutes that could have made the other stops longer.
        gain = worth - longer.take(spare, mode="clip") + longer.take(spare - added, mode="clip")
        gain_rate[row] = gain.clip(0) / added * (added <= spare)

    for _ in range(2):  # 2-opt may make room for more stops
        for row, car in enumerate(cars):
            routes[car] = problem.two_opt(routes[car])
            rate_insertions(row)
        while (free_gain_rate := gain_rate * free).any():
            row, place = divmod(int(free_gain_rate.argmax()), len(worth))
            route, at = routes[cars[row]], positions[row, place]
            routes[cars[row]], free[place] = [*route[:at], place, *route[at:]], False
            rate_insertions(row)
    return routes
