"""Puts one car's route on the clock: when it starts, in which order, and how long each stop lasts.

Minutes count from the start of the shift. The start and the order are drawn by lot, so that patrols cannot
be predicted, and the lot favours those that reach each place in its busy hours.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crimeforecast.patrol.routes import Problem, Route, refilled

ORDERS, SHUFFLES = 6, 15  # the orders to draw from, and the tries at a change between one and the next
SHUFFLE_MINUTES = 2  # the extra driving that another order may cost
KEENNESS = 4  # a timetable that is worth twice as much is 2 ** KEENNESS times as likely


class Visit(NamedTuple):
    place: int
    round: int  # from 0
    arrive: int
    minutes: int
    travel_minutes: int


@dataclass(frozen=True, eq=False)
class Timing:
    """What the cars of one plan share. `problem` is that of one round."""

    problem: Problem
    rounds: int
    worth: np.ndarray  # of each place in the whole shift
    busy: np.ndarray  # places by minutes: 1 is the place's mean, and 0 a minute at which no car should come
    claims: np.ndarray  # places by extra minutes: spare minutes go to the highest

    def timetable(self, route: Route, taken: set[int], random: np.random.Generator) -> list[Visit]:
        """`taken` has the places on any car's route, which cannot stand in for one of this car's."""
        orders = [route := self._shuffled(route, random) for _ in range(ORDERS)]
        by_start = [self._worth_by_start(order) for order in orders]
        chance = np.concatenate(by_start)
        chance = (chance / (chance.max() or 1)) ** KEENNESS + 1e-12
        drawn = int(random.choice(len(chance), p=chance / chance.sum()))
        firsts = np.cumsum([0, *map(len, by_start)])
        order = int(np.searchsorted(firsts, drawn, side="right")) - 1
        visits: list[Visit] = []
        for number in range(self.rounds):
            visits += self._open_round(orders[order], number, drawn - int(firsts[order]), visits, taken)
        return visits

    def _shuffled(self, route: Route, random: np.random.Generator) -> Route:
        """Another order that takes hardly longer."""
        problem = self.problem
        longest = min(problem.duration(problem.untangled(route)) + SHUFFLE_MINUTES, problem.minutes)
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
        """For each minute of the shift that leaves room for all the rounds."""
        visits: list[Visit] = []
        for number in range(self.rounds):
            visits += self._round(route, number, 0, visits)
        starts = self.busy.shape[1] - visits[-1].arrive - visits[-1].minutes + 1
        middles = ((visit.place, visit.arrive + visit.minutes // 2) for visit in visits)
        return np.sum(
            [self.worth[place] * self.busy[place, at : at + starts] for place, at in middles], axis=0
        )

    def _open_round(
        self, route: Route, number: int, start: int, earlier: list[Visit], taken: set[int]
    ) -> list[Visit]:
        """One round, with other places instead of those that it would reach when nothing happens there."""
        problem, first = self.problem, start + number * self.problem.minutes
        worth = problem.worth * self.busy[:, first : first + problem.minutes].mean(axis=1)
        worth *= problem.travel[route[0]] <= problem.minutes  # the car stays in its district
        worth[list(taken - set(route))] = 0
        while True:
            visits = self._round(route, number, start, earlier)
            shut = [v.place for v in visits if not self.busy[v.place, v.arrive : v.arrive + v.minutes].all()]
            if not shut:
                return visits
            worth[shut] = 0
            route = refilled(problem, [visit.place for visit in visits if visit.place not in shut], worth)

    def _round(self, route: Route, number: int, start: int, earlier: list[Visit]) -> list[Visit]:
        """Spare minutes lengthen stops, mostly where most is expected. Any that remain pass at the end."""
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
        longer = np.argsort(-self.claims[route].ravel(), kind="stable")[:spare] // problem.extra_minutes
        lengths = problem.stop_minutes + np.bincount(longer, minlength=len(route))
        arrivals = clock + np.cumsum(drives + lengths) - lengths
        rows = zip(route, arrivals.tolist(), lengths.tolist(), drives.tolist(), strict=True)
        return [Visit(place, number, *times) for place, *times in rows]
