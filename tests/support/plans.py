"""Small patrol problems, and their exact optimum by enumeration."""

from datetime import date, timedelta

import numpy as np

from crimeforecast.config.shifts import Shifts
from crimeforecast.patrol.plans import MINUTE_WORTH, Duty, PlannedPlaces, plan_stops, resting, travel_minutes

FRIDAY = date(2024, 3, 1)


def duty(cars, minutes, day=FRIDAY, shift=2):
    return Duty(*Shifts().span(day, shift), cars=cars, minutes=minutes)


def scattered(count, seed, districts=1, spread_m=2500):
    """Hotspots in a few clumps, with worths as skewed as a real list's."""
    random = np.random.default_rng(seed)
    clumps = random.normal(0, spread_m, (4, 2))
    xy = clumps[random.integers(4, size=count)] + random.normal(0, spread_m / 3, (count, 2))
    district = np.argsort(np.argsort(xy[:, 0])) * districts // count
    return PlannedPlaces(np.arange(1, count + 1), xy, random.lognormal(0, 0.8, count), district)


def worth_of(places, stops, minute_worth=MINUTE_WORTH):
    return sum(places.worth[stop.place_id - 1] * (1 + minute_worth * (stop.minutes - 10)) for stop in stops)


def exact_worth(places, cars, minutes, minute_worth=MINUTE_WORTH):
    """The most that open routes can collect: the shortest path through every subset, then every split."""
    count, travel = len(places.ids), travel_minutes(places, 10**6)
    subsets = np.arange(1 << count)
    members = (subsets[:, None] >> np.arange(count)) & 1
    ending_at = np.full((len(subsets), count), np.inf)
    ending_at[1 << np.arange(count), np.arange(count)] = 0
    for subset in subsets[members.sum(axis=1) > 1]:
        last = np.flatnonzero(members[subset])
        ending_at[subset, last] = (ending_at[subset ^ (1 << last)] + travel[last]).min(axis=1)
    spare = minutes - ending_at.min(axis=1) - 10 * members.sum(axis=1)
    worths = -np.sort(-members * places.worth, axis=1)
    longer = (spare[:, None] - 6 * np.arange(count)).clip(0, 6)
    one_car = (worths * (1 + minute_worth * longer)).sum(axis=1)
    best = np.zeros(len(subsets))  # by the places that the cars so far may use
    for _ in range(cars):
        before = best.copy()
        for route in subsets[spare >= 0]:
            holding = subsets[subsets & route == route]
            best[holding] = np.maximum(best[holding], before[holding ^ route] + one_car[route])
    return best[-1]


def month_of_plans(places, cars, minutes, days=30, secret=""):
    """As they are issued: varied, and with days of rest."""
    dates = [FRIDAY + timedelta(later) for later in range(days)]
    return [
        plan_stops(
            places, duty(cars, minutes, day), closed=places.ids[resting(places.ids, day)], secret=secret
        )
        for day in dates
    ]
