"""The stop detector, on small tracks that are written out by hand."""

import numpy as np
import pandas as pd
import pytest
import shapely

from crimeforecast.patrol.visits.coverage import Coverage
from crimeforecast.patrol.visits.fences import Fences
from crimeforecast.patrol.visits.merging import merge_stops
from crimeforecast.patrol.visits.stops import find_stops
from crimeforecast.patrol.visits.tracks import Pings

SHAPES = np.array([shapely.box(0, 0, 150, 150), shapely.box(150, 0, 300, 150)])  # neighbours
FENCES = Fences(
    np.array(["list"] * 2), np.array([1, 2]), SHAPES, np.array([1, 2]), np.zeros(2), np.full(2, 1e9)
)
WEST, EAST, FIRST, SECOND = -2000 + 75j, 2300 + 75j, 75 + 75j, 225 + 75j
PINGS_S = [5, 15, 30, 60, 120]


def track(*legs, every=30, noise=8, seed=0, unit=0, start=0, speed=9):
    """`legs` are positions, each with the minutes spent there."""
    times, places, clock = [], [], start
    for place, minutes in legs:
        clock += abs(place - places[-1]) / speed if places else 0
        times += [clock, clock := clock + 60 * minutes]
        places += [place, place]
    random = np.random.default_rng(seed)
    time = np.arange(start + random.uniform(0, every), clock, every)
    xy = np.interp(time, times, places) + random.normal(0, noise, (len(time), 2)) @ [1, 1j]
    return Pings(np.full(len(time), unit), time, xy, np.ones(len(time), bool))


def together(*tracks):
    return Pings(*(np.concatenate([getattr(each, name) for each in tracks]) for name in vars(tracks[0])))


def visits(*batches, stations=(), fences=FENCES):
    """The hotspot and the minutes of each, in order of time."""
    found = pd.concat([find_stops(pings, fences, np.array(stations, object)) for pings in batches])
    found = merge_stops(found.assign(logged=False)).sort_values("started")
    return list(zip(found.place, (found.ended - found.started) / 60, strict=True))


def about(minutes, every=30):
    return pytest.approx(minutes, abs=2 * every / 60)


@pytest.mark.parametrize("every", PINGS_S)
def test_a_stop_has_its_length_through_disorder_gaps_and_jumps(every):
    for seed in range(5):
        pings = track((WEST, 0), (FIRST, 14), (EAST, 0), every=every, seed=seed)
        middle = len(pings.time) // 2
        pings.xy[middle] += 900j
        kept = np.delete(np.arange(len(pings.time)), [middle + 2])
        shuffled = np.random.default_rng(seed).permutation(np.append(kept, kept[:9]))
        assert visits(pings[shuffled]) == [(1, about(14, every))]


@pytest.mark.parametrize("every", PINGS_S)
def test_a_drive_past_is_no_stop_even_slowly_or_with_a_red_light(every):
    for seed in range(10):
        assert not visits(track((WEST, 0), (FIRST, 1.5), (EAST, 0), every=every, seed=seed))
        assert not visits(track((WEST, 0), (EAST, 0), (WEST, 0), every=every, seed=seed, speed=3))


@pytest.mark.parametrize("every", PINGS_S)
def test_neighbours_get_a_stop_each_and_a_car_on_their_border_makes_one(every):
    assert visits(track((WEST, 0), (FIRST, 12), (SECOND, 16), (EAST, 0), every=every)) == [
        (1, about(12, every)),
        (2, about(16, every)),
    ]
    [(_, minutes)] = visits(track((WEST, 0), (150 + 75j, 15), (EAST, 0), every=every, noise=12))
    assert minutes == about(15, every)


@pytest.mark.parametrize("every", PINGS_S)
def test_a_red_light_at_the_corner_and_a_burst_of_jumps_do_not_change_a_stops_length(every):
    pings = track((WEST, 0), (10 + 75j, 1.5), (FIRST + 10, 12), (EAST, 0), every=every, noise=5)
    pings.xy[np.flatnonzero(pings.time > 400)[:3]] += 9000j
    assert visits(pings) == [(1, about(12, every))]


def test_a_car_just_outside_counts_but_not_one_a_block_away_or_at_a_station():
    outside, further = (track((WEST, 0), (spot + 75j, 12), (WEST, 0)) for spot in (-30, -90))
    assert (visits(outside), visits(further)) == ([(1, about(12))], [])
    assert not visits(outside, stations=[shapely.Point(-70, 75)])
    assert visits(track((WEST, 0), (20 + 75j, 12), (WEST, 0)), stations=[shapely.Point(-30, 75)])


def test_a_station_that_nobody_named_shows_by_its_parked_cars():
    parked = track((-35 + 80j, 240), (WEST, 0), unit=1)
    assert visits(together(parked, track((WEST, 0), (-30 + 75j, 12), (FIRST, 10), (EAST, 0)))) == [
        (1, about(10))
    ]


def test_an_officer_on_foot_and_a_device_that_sleeps_while_parked_both_count():
    walk = track(*[(corner, 0) for corner in (20 + 20j, 130 + 20j, 130 + 130j, 20 + 130j) * 2], speed=1.1)
    assert visits(walk) == [(1, about(11.7))]
    pings = track((WEST, 0), (FIRST, 15), (EAST, 0))
    assert visits(pings[(pings.time < 270) | (pings.time > 1090)]) == [(1, about(15))]


def test_two_devices_in_a_car_and_two_files_of_one_stop_make_one_visit():
    legs = (WEST, 0), (FIRST, 14), (EAST, 0)
    car, radio = track(*legs), track(*legs, every=60, unit=1, seed=1)
    assert visits(together(car, radio)) == [(1, about(14, 60))]
    assert visits(car[car.time < 330], car[car.time >= 330], car[car.time > 600]) == [(1, about(14))]
    later = track(*legs, unit=1, start=720)
    assert visits(together(car, later)) == [(1, about(14))] * 2


def test_time_on_a_call_is_no_patrol():
    pings = track((WEST, 0), (FIRST, 30), (EAST, 0))
    pings.patrol[(pings.time > 530) & (pings.time < 1430)] = False
    assert visits(pings) == [(1, about(5)), (1, about(10))]


def test_a_place_counts_only_while_it_is_in_force():
    fences = Fences(**vars(FENCES) | {"start": np.array([0, 5000]), "end": np.array([5000, 1e9])})
    legs = (WEST, 0), (FIRST, 10), (SECOND, 12), (EAST, 0)
    both = together(track(*legs), track(*legs, start=9000))
    assert visits(both, fences=fences) == [(1, about(10)), (2, about(12))]


def covered(rows):
    """The days that are known, by number, given the rows in each hour of each day."""
    hours = np.datetime64("2024-07-01T00") + np.flatnonzero(rows)
    days = Coverage.of(hours, rows.ravel()[np.flatnonzero(rows)]).days(0)
    return set((days - np.datetime64("2024-07-01")).days)


@pytest.mark.parametrize("cars", [1, 2, 3])
@pytest.mark.parametrize("weekends", [True, False])
def test_the_short_days_of_a_few_cars_are_known_but_not_their_missing_days(cars, weekends):
    random, positions = np.random.default_rng(cars), np.zeros((75, 24), int)
    for day in (day for day in range(75) if weekends or day % 7 < 5):
        for start, length in random.integers([6, 2], [14, 10], (cars, 2)):
            positions[day, start : start + length] += 120
    assert covered(positions) >= set(range(1, 74))
    positions[29:32] = 0
    assert set(range(1, 74)) - covered(positions) >= {29, 30, 31}
    assert len(covered(positions)) >= 69


def test_an_outage_is_unknown_but_a_quiet_day_in_a_small_log_is_not():
    positions = np.full((14, 24), 500)
    positions[3], positions[3, 5], positions[8, 6:18] = 0, 4, 0
    assert covered(positions) == set(range(14)) - {3, 8}
    log = np.zeros((30, 24), int)
    log[[0, 1, 3, 4, 7, 8, 9, 26, 27, 29], 20] = 1
    assert covered(log) == set(range(30)) - set(range(10, 26))
