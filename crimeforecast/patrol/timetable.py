"""Turns one car's route into timed stops: when it starts, in which order, and how long each stop lasts.

Minutes count from the start of the shift. The start and the order are drawn at random, so that patrols cannot
be predicted, and the draw favours those that reach each place in its busy hours.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crimeforecast.patrol.routes import Problem, Route, filled_route

# How many orders of a route are drawn from, and how many random changes are tried to make each.
ORDERS, SHUFFLES = 6, 15
SHUFFLE_MINUTES = 2  # the extra driving that another order may cost
WORTH_EXPONENT = 4  # a timetable's chance of being drawn is in proportion to its worth to this power


class Visit(NamedTuple):
    """One stop of a timetable. `travel_minutes` is the drive from the stop before."""

    place: int
    round: int  # from 0
    arrive: int
    minutes: int
    travel_minutes: int


@dataclass(frozen=True, eq=False)
class Timing:
    """Makes the timetables of one plan's cars. `problem` describes a single round of their routes."""

    problem: Problem
    rounds: int
    worth: np.ndarray  # of each place in the whole shift
    # How busy each place (rows) is at each minute (columns), where 1 is the place's mean in the shift. It is
    # 0 at minutes when no car should come.
    busy: np.ndarray
    # The worth of each extra minute (columns) at each place; spare minutes go to the highest.
    extra_minute_worth: np.ndarray

    def timetable(self, route: Route, taken: set[int], random: np.random.Generator) -> list[Visit]:
        """The visits of all the rounds of one route, in order of time.

        `taken` has the places on any car's route, which cannot be used to replace one of this car's.
        """
        orders = [route := self._shuffled(route, random) for _ in range(ORDERS)]
        by_start = [self._worth_by_start(order) for order in orders]
        chance = np.concatenate(by_start)
        chance = (chance / (chance.max() or 1)) ** WORTH_EXPONENT + 1e-12
        drawn = int(random.choice(len(chance), p=chance / chance.sum()))
        firsts = np.cumsum([0, *map(len, by_start)])
        order = int(np.searchsorted(firsts, drawn, side="right")) - 1
        visits: list[Visit] = []
        for number in range(self.rounds):
            visits += self._round_in_busy_hours(
                orders[order], number, drawn - int(firsts[order]), visits, taken
            )
        return visits

    def _shuffled(self, route: Route, random: np.random.Generator) -> Route:
        """The route in a random order that takes at most `SHUFFLE_MINUTES` longer than the 2-opt one."""
        problem = self.problem
        longest = min(problem.duration(problem.two_opt(route)) + SHUFFLE_MINUTES, problem.minutes)
        for _ in range(SHUFFLES):
            first, last = np.sort(random.integers(0, len(route) + 1, 2))
            for trial in (
                route[:first] + route[first:last][::-1] + route[last:],
                route[last:] + route[:last],
            ):
                if problem.duration(trial) <= longest:
                    route = trial
                    break
        route = route[:: random.choice([1, -1])]
        first = random.integers(len(route)) * problem.loop
        return route[first:] + route[:first]

    def _worth_by_start(self, route: Route) -> np.ndarray:
        """What the route is worth if it starts at each minute that leaves room for all its rounds."""
        visits: list[Visit] = []
        for number in range(self.rounds):
            visits += self._round(route, number, 0, visits)
        starts = self.busy.shape[1] - visits[-1].arrive - visits[-1].minutes + 1
        middles = ((visit.place, visit.arrive + visit.minutes // 2) for visit in visits)
        return np.sum(
            [self.worth[place] * self.busy[place, at : at + starts] for place, at in middles], axis=0
        )

    def _round_in_busy_hours(
        self, route: Route, number: int, start: int, earlier: list[Visit], taken: set[int]
    ) -> list[Visit]:
        """One round, in which a place that would be reached in its quiet hours is replaced by others."""
        problem, first = self.problem, start + number * self.problem.minutes
        worth = problem.worth * self.busy[:, first : first + problem.minutes].mean(axis=1)
        worth *= problem.travel[route[0]] <= problem.minutes  # the car stays in its district
        worth[list(taken - set(route))] = 0
        while True:
            visits = self._round(route, number, start, earlier)
            quiet = [v.place for v in visits if not self.busy[v.place, v.arrive : v.arrive + v.minutes].all()]
            if not quiet:
                return visits
            worth[quiet] = 0
            route = filled_route(
                problem, [visit.place for visit in visits if visit.place not in quiet], worth
            )

    def _round(self, route: Route, number: int, start: int, earlier: list[Visit]) -> list[Visit]:
        """The visits of round `number` of a timetable that begins at minute `start`.

        Spare minutes lengthen the stops, mostly those of the best places. Any that remain are left at the
        end.
        """
        if not route:
            return []
        problem = self.problem
        clock = start + number * problem.minutes
        end = min(clock + problem.minutes, self.busy.shape[1])
        drives = problem.travel[[earlier[-1].place if earlier else route[0], *route[:-1]], route]
        spare = end - clock - int(drives.sum()) - problem.stop_minutes * len(route)
        if spare < 0:  # only a round with other places can be too long
            least = min(route, key=lambda place: problem.worth[place])
            return self._round([place for place in route if place != least], number, start, earlier)
        longer = (
            np.argsort(-self.extra_minute_worth[route].ravel(), kind="stable")[:spare]
            // problem.extra_minutes
        )
        lengths = problem.stop_minutes + np.bincount(longer, minlength=len(route))
        arrivals = clock + np.cumsum(drives + lengths) - lengths
        rows = zip(route, arrivals.tolist(), lengths.tolist(), drives.tolist(), strict=True)
        return [Visit(place, number, *times) for place, *times in rows]
