"""Which places each car visits, and in what order, to collect most worth in its minutes.

This is the team orienteering problem. It is solved by ruin and repair: take some stops out, put the best
back in, and keep the change unless it is much worse. The number of rounds is fixed, so the answer is too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ROUNDS, ROUNDS_A_PLACE = 600, 30  # whichever is fewer
TOLERANCE = 0.3  # of a mean stop's worth: what a change may lose in the first round, falling to nothing
NOISE = 0.35  # on each place's worth during a repair, or every repair would undo its ruin
MOST_REMOVED = 8
TIDINESS = 1e-4  # of a mean stop's worth: enough to prefer short, even routes among equals, and no more

Route = list[int]


@dataclass(frozen=True, eq=False)
class Problem:
    worth: np.ndarray  # of the shortest stop at each place
    travel: np.ndarray  # minutes between each two places; more than `minutes` where no car may go
    cars: int
    minutes: int  # for each car
    stop_minutes: int  # the least
    extra_minutes: int  # that a stop may last longer
    extra_worth: float  # of each such minute, as a share of its stop's
    loop: bool  # whether a car must get back to its first stop

    @cached_property
    def _legs(self) -> np.ndarray:
        """`travel` and one more place, no minutes from any other, that closes an open route into a ring."""
        return np.pad(self.travel, (0, 1)).astype(np.int32)

    def _ring(self, route: Route) -> np.ndarray:
        """The route with what lies before its first stop and after its last."""
        if self.loop and route:
            return np.array([route[-1], *route, route[0]])
        return np.array([-1, *route, -1])

    def duration(self, route: Route) -> int:
        ring = self._ring(route)
        return self._legs[ring[1:-1], ring[2:]].sum().item() + self.stop_minutes * len(route)

    def lengthening(self, worths: np.ndarray) -> np.ndarray:
        """What 0, 1, 2, ... spare minutes add to stops of these worths, the best lengthened first."""
        by_minute = np.sort(worths)[::-1].repeat(self.extra_minutes)
        return np.concatenate([[0], by_minute.cumsum() * self.extra_worth])

    def insertions(self, route: Route) -> tuple[np.ndarray, np.ndarray]:
        """For each place, the fewest minutes that it would add to the route, and at which position."""
        ring = self._ring(route)
        reach = self._legs[ring, :-1]
        added = reach[:-1] + reach[1:] - self._legs[ring[:-1], ring[1:], None]
        return added.min(axis=0) + self.stop_minutes, added.argmin(axis=0)

    def untangled(self, route: Route) -> Route:
        """Reverse parts of the route for as long as that saves time."""
        while len(route) > 2:
            ring = self._ring(route)
            starts, ends = ring[:-1], ring[1:]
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
    best = current = _repaired(problem, [[]] * problem.cars, list(range(problem.cars)), problem.worth)
    stop_worth = problem.worth[_visited(best)].mean()

    def gain(old: list[Route], new: list[Route], cars: list[int]) -> float:
        return sum(score(new[car]) - score(old[car]) for car in cars)

    def score(route: Route) -> float:
        duration, worths = problem.duration(route), problem.worth[route]
        worth = worths.sum() + problem.lengthening(worths).take(problem.minutes - duration, mode="clip")
        return worth / stop_worth - TIDINESS * (duration / problem.minutes) ** 2 - (not route)

    behind = 0.0  # the current routes' score, under the best's
    for tolerance in np.linspace(TOLERANCE, 0, min(ROUNDS, ROUNDS_A_PLACE * len(problem.worth))):
        ruined, cars = _ruined(problem, current, random)
        noisy = problem.worth * random.lognormal(0, NOISE * random.random(), len(problem.worth))
        trial = _repaired(problem, ruined, cars, noisy)
        change = gain(current, trial, cars)
        if behind - change <= tolerance:
            current, behind = trial, behind - change
            if behind < 0:
                best, behind = current, 0.0
    return best


def refilled(problem: Problem, route: Route, worth: np.ndarray) -> Route:
    """The route with as many more places as are worth their minutes. One of no `worth` is never added."""
    return _repaired(problem, [route], [0], worth)[0]


def _visited(routes: list[Route]) -> list[int]:
    return [place for route in routes for place in route]


def _ruined(
    problem: Problem, routes: list[Route], random: np.random.Generator
) -> tuple[list[Route], list[int]]:
    """The routes with some stops taken out, and the cars that are affected."""
    visited = np.array(_visited(routes))
    anchor = int(random.choice(len(problem.worth), p=problem.worth / problem.worth.sum()))
    nearest = visited[np.argsort(problem.travel[anchor, visited], kind="stable")]
    size = random.integers(1, MOST_REMOVED + 1)
    way = random.random()
    gone = set((nearest if way < 0.5 else random.permutation(nearest[: 3 * size]))[:size].tolist())
    ruined = [[place for place in route if place not in gone] for route in routes]
    if way > 0.7 and anchor not in _visited(ruined):
        # Starting a car afresh is the only way to move it to another part of town.
        ruined[random.integers(problem.cars)] = [anchor]
    return ruined, [car for car in range(problem.cars) if ruined[car] != routes[car]]


def _repaired(problem: Problem, routes: list[Route], cars: list[int], worth: np.ndarray) -> list[Route]:
    """Add to these cars' routes whichever stop gives most worth a minute, until none is worth its minutes."""
    routes, free = list(routes), np.ones(len(worth), dtype=bool)
    free[_visited(routes)] = False
    appeal, positions = np.zeros((len(cars), len(worth))), np.zeros((len(cars), len(worth)), dtype=int)

    def appraise(row: int) -> None:
        route = routes[cars[row]]
        added, positions[row] = problem.insertions(route)
        spare, longer = problem.minutes - problem.duration(route), problem.lengthening(worth[route])
        gain = worth - longer.take(spare, mode="clip") + longer.take(spare - added, mode="clip")
        appeal[row] = gain.clip(0) / added * (added <= spare)

    for _ in range(2):  # untangling may make room for more
        for row, car in enumerate(cars):
            routes[car] = problem.untangled(routes[car])
            appraise(row)
        while (open_appeal := appeal * free).any():
            row, place = divmod(int(open_appeal.argmax()), len(worth))
            route, at = routes[cars[row]], positions[row, place]
            routes[cars[row]], free[place] = [*route[:at], place, *route[at:]], False
            appraise(row)
    return routes
