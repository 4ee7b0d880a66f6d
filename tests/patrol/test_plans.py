from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crimeforecast.patrol.hours import Hours
from crimeforecast.patrol.plans import QUIET_RATIO, Duty, PlannedPlaces, plan_stops, resting, travel_minutes
from tests.support.plans import FRIDAY, duty, exact_worth, month_of_plans, scattered, worth_of


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("cars", "minutes"), [(1, 75), (2, 45), (3, 30)])
def test_a_plan_comes_within_five_percent_of_the_exact_optimum(seed, cars, minutes):
    places = scattered(11, seed, districts=1 + seed % 2)
    best = exact_worth(places, cars, minutes)
    assert 0.95 * best <= worth_of(places, plan_stops(places, duty(cars, minutes), vary=False)) <= best + 1e-9


def test_the_exact_optimum_of_a_case_that_can_be_seen():
    """The best place is alone, and the three others are together."""
    xy = np.array([[9000, 0], [0, 0], [300, 0], [600, 0]])
    places = PlannedPlaces(np.arange(4), xy, np.array([5.0, 2, 2, 2]), np.zeros(4))
    assert travel_minutes(places, 99)[0, 1] == 29  # 9 km, and 30% more, at 25 km/h
    assert [exact_worth(places, 1, minutes, 0) for minutes in (31, 32, 47)] == [5, 6, 7]
    assert exact_worth(places, 1, 32, minute_worth=0.1) == 8


@settings(max_examples=20)
@given(st.integers(1, 25), st.integers(1, 4), st.integers(10, 480), st.integers(1, 3))
def test_every_plan_can_be_driven(count, cars, minutes, districts):
    places, shift = scattered(count, minutes, districts), duty(cars, minutes)
    stops, travel = plan_stops(places, shift), travel_minutes(places, 10**6)
    assert {stop.car for stop in stops} == set(range(1, min(cars, count) + 1))
    assert len({(stop.car, stop.place_id) for stop in stops}) == len({stop.place_id for stop in stops})
    for _, grouped in groupby(stops, lambda stop: stop.car):
        route = list(grouped)
        end = route[-1].arrive + timedelta(minutes=route[-1].minutes)
        assert (
            shift.start
            <= route[0].arrive
            < end
            <= min(shift.end, route[0].arrive + timedelta(minutes=minutes))
        )
        assert [stop.order for stop in route] == list(range(1, len(route) + 1))
        assert all(10 <= stop.minutes <= 16 for stop in route)
        for last, stop in pairwise(route):
            assert stop.travel_minutes == travel[last.place_id - 1, stop.place_id - 1]
            assert stop.arrive >= last.arrive + timedelta(minutes=last.minutes + stop.travel_minutes)


def test_a_month_of_plans_varies_and_costs_under_a_tenth():
    places = scattered(14, 0)
    month = month_of_plans(places, cars=1, minutes=90)
    best = worth_of(places, plan_stops(places, duty(1, 90), vary=False))
    assert np.mean([worth_of(places, stops) for stops in month]) > 0.9 * best
    months = [month, *(month_of_plans(places, cars=1, minutes=90, secret=secret) for secret in "12")]
    routes = Counter(tuple(stop.place_id for stop in stops) for each in months for stops in each)
    assert max(routes.values()) <= 90 / 5
    assert len({stops[0].arrive.time() for stops in month}) > 20
    assert max(Counter(stop.place_id for stops in month for stop in stops).values()) == 28
    assert month[:2] == month_of_plans(places, cars=1, minutes=90, days=2)


def test_the_best_place_gets_the_longest_stop():
    places = PlannedPlaces(np.arange(1, 7), np.zeros((6, 2)), np.array([9.0, 9, 1, 1, 1, 1]), np.zeros(6))
    stops = plan_stops(places, duty(1, 52), vary=False)
    assert [stop.minutes for stop in sorted(stops, key=lambda stop: stop.place_id)] == [16, 16, 10, 10]


def test_closed_places_get_no_stop_and_the_last_open_one_never_rests():
    places = scattered(6, 0)
    assert {stop.place_id for stop in plan_stops(places, duty(2, 170), closed=[1, 2, 3, 4])} == {5, 6}
    assert plan_stops(places, duty(2, 60), closed=places.ids) == []
    assert not any(resting(np.array([1, 16]), FRIDAY + timedelta(day)).any() for day in range(15))


def test_a_long_duty_returns_to_the_best_places_and_a_short_one_finds_the_busy_hours():
    places = scattered(40, 0)
    visits = Counter(stop.place_id for stop in plan_stops(places, duty(1, 480)))
    assert set(visits.values()) == {4}
    by_hour = np.zeros(168)
    by_hour[5 * 24 + 1] = 1  # Saturday from 01:00 to 02:00, which is on Friday's night shift
    [stop] = plan_stops(places, duty(1, 10), by_hour=by_hour)
    assert 50 < 60 * stop.arrive.hour + stop.arrive.minute < 120


def test_a_chance_pile_in_one_hour_of_the_week_does_not_draw_the_cars():
    by_hour = np.tile(np.where(np.arange(24) == 0, 4.0, 0.2), 7)  # the hour after midnight, on every night
    first = duty(1, 10)
    by_hour[(first.start.weekday() + 1) % 7 * 24 + np.array([0, 5])] = 0, 3
    by_hour = Hours.of(by_hour[None]).usual
    night = Duty(first.start.replace(hour=23), first.start.replace(hour=7) + timedelta(1), 1, 10)
    one = PlannedPlaces(np.array([1]), np.zeros((1, 2)), np.ones(1), np.zeros(1))
    hours = [plan_stops(one, night, by_hour=by_hour, secret=str(seed))[0].arrive.hour for seed in range(40)]
    assert hours.count(0) >= 25


def with_a_store(count=12):
    """The best place by far has 4,283 incidents, of which 5 fell between 01:00 and 06:00."""
    places, by_hour = scattered(count, 0, spread_m=600), np.full((count, 7, 24), 0.3)
    by_hour[0] = np.where(np.isin(np.arange(24), range(1, 6)), 1 / 7, 4278 / 19 / 7)
    worth = np.concatenate([[20 * places.worth.max()], places.worth[1:]])
    return replace(places, worth=worth, hours=Hours.of(by_hour.reshape(count, -1)).own)


@pytest.mark.parametrize("minutes", [60, 120, 480])
def test_a_store_gets_its_stops_while_it_is_open_and_other_places_get_the_rest(minutes):
    places, visited = with_a_store(), 0
    for stops in (plan_stops(places, duty(1, minutes), secret=str(seed)) for seed in range(24)):
        at_store = [stop for stop in stops if stop.place_id == 1]
        assert not [stop for stop in at_store if 1 <= stop.arrive.hour < 6]
        assert sum(stop.minutes + stop.travel_minutes for stop in stops) > 0.85 * minutes
        for last, stop in pairwise(stops):
            assert stop.arrive >= last.arrive + timedelta(minutes=last.minutes + stop.travel_minutes)
        visited += bool(at_store)
    assert visited >= 21


def test_a_few_incidents_close_no_hour():
    by_hour = np.full((5, 168), 0.5)
    by_hour[0] = 0
    by_hour[0, 14] = 8
    assert Hours.of(by_hour).own[0].min() > QUIET_RATIO


def test_a_required_place_is_visited_however_far_and_quiet():
    places = scattered(30, 0, spread_m=500)
    places.xy_m[7], places.worth[7] = (9000, 0), 0
    assert 8 not in {stop.place_id for stop in plan_stops(places, duty(1, 120))}
    stops = plan_stops(replace(places, required=places.ids == 8), duty(1, 120))
    assert 8 in {stop.place_id for stop in stops} and len(stops) > 4


@pytest.mark.parametrize("minutes", [200, 480])
def test_no_stop_falls_in_the_hour_that_the_clocks_skip(minutes):
    night = replace(duty(3, minutes, date(2025, 3, 8)), zone=ZoneInfo("America/Vancouver"))
    assert len(night.clock) == 7 * 60
    hours = {stop.arrive.hour for stop in plan_stops(scattered(30, 0, spread_m=500), night)}
    assert {1, 3} <= hours and 2 not in hours
