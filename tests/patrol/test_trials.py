from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

from crimeforecast.errors import InputError
from crimeforecast.grid import build_grid
from crimeforecast.incidents.coverage.delays import Delays
from crimeforecast.incidents.coverage.feeds import ordinals
from crimeforecast.incidents.history import Events, History
from crimeforecast.patrol.plans import Duty, PlannedPlaces, plan_stops
from crimeforecast.patrol.trials.analysis import Observed, analyse, delivered, notes
from crimeforecast.patrol.trials.assignment import UNPAIRED, by_days, by_places, neighbourhoods
from crimeforecast.patrol.trials.counting import IncidentWindows
from crimeforecast.patrol.trials.enrolment import Cars
from crimeforecast.patrol.trials.fixed_places import kept_shapes
from crimeforecast.patrol.trials.inference import estimate
from crimeforecast.patrol.trials.power import Power, seasonal_ratio
from crimeforecast.patrol.trials.trial import TrialDesign, draw_trial, enrolled
from crimeforecast.periods import Period
from tests.support.trials import partly_delivered, planted, rehearse, rehearse_delivery

GRID = build_grid(shapely.box(0, 0, 3000, 3000), "EPSG:32615", 150)
FIRST, PERIOD = date(2022, 1, 3), Period(date(2023, 1, 2), date(2023, 7, 3))
DAYS = (PERIOD.end - FIRST).days
CORNERS = np.array([(x, y) for x in range(200, 2700, 600) for y in range(200, 2100, 600)])
SHAPES = shapely.box(*CORNERS.T, *(CORNERS + 100).T)
DESIGN = TrialDesign(period=PERIOD, unit="days", seed=1, ring_m=150, day_start=7 * 60)


def incidents(rate=0.4, window_hours=0, east=50, seed=0):
    """At `rate` a day by each of the shapes: inside, or with `east` over 100, in the ring."""
    random = np.random.default_rng(seed)
    count = random.poisson(rate * DAYS * len(SHAPES))
    times = pd.Timestamp(FIRST) + pd.to_timedelta(np.sort(random.integers(0, DAYS * 1440, count)), "min")
    x, y = (CORNERS[random.integers(len(SHAPES), size=count)] + [east, 50]).T.astype(float)
    ended = times + pd.Timedelta(hours=window_hours)
    columns = {"occurred_at": times, "ended_at": ended, "day": ordinals(times.to_numpy()), "x": x, "y": y}
    return pd.DataFrame(columns).assign(precision="time", count=1)


def history(covered=None, delays=None):
    nothing = Events(*np.zeros((5, 0), int))
    return History(nothing, FIRST, np.ones(DAYS, bool) if covered is None else covered, delays=delays)


def drawn(rows, rate=0.4, shapes=SHAPES, fleet=(), districts=None, **settings):
    design = replace(DESIGN, **settings)
    hotspots = pd.DataFrame({"hotspot_id": np.arange(len(shapes)) + 1, "wkt": GRID.to_wkt(shapes)}).assign(
        expected=rate * PERIOD.days,
        district=districts,
        period_start=pd.Timestamp(PERIOD.start),
        period_end=pd.Timestamp(PERIOD.end),
    )
    past = rows[rows.day < PERIOD.start.toordinal()]
    trial, power = draw_trial(
        design, enrolled(design, hotspots, GRID, fleet), past, history().before(PERIOD.start), GRID
    )
    return trial, power, Observed.of(trial, rows, history(), GRID, PERIOD.end)


@pytest.mark.parametrize("days", [14, 17, 21, 25, 182, 365])
def test_days_are_balanced_within_place_and_weekday(days):
    assignment = by_days(np.array([0, 1, 0, 2]), days, seed=3)
    for weekday in range(7):
        patrol = assignment.patrol[:, weekday::7]
        assert (abs(patrol.sum(axis=1) - patrol.shape[1] / 2) <= 0.5).all()
    assert (assignment.patrol[0] == assignment.patrol[2]).all()
    assert (assignment.patrol[0] != assignment.patrol[1]).any()
    patrolled, other = assignment.by_pair(np.ones((4, days)))
    assert (patrolled == other).all() and (assignment.pair == UNPAIRED).sum() == 4 * (days % 2)
    chances = np.mean([by_days(np.zeros(1, int), days, seed).patrol for seed in range(200)], axis=0)
    assert abs(chances - 0.5).max() < 0.15


def test_places_pair_with_their_like_and_a_chain_of_neighbours_goes_together():
    shapes = np.array([shapely.box(x, 0, x + 100, 100) for x in (0, 240, 480, 1000, 2000, 3000, 4000)])
    neighbourhood = neighbourhoods(shapes, 150)
    assert neighbourhood.tolist() == [0, 0, 0, 1, 2, 3, 4]
    assignment = by_places(neighbourhood, np.array([3, 3, 3, 4, 1, 10, 5.0]), 14, seed=0)
    assert assignment.pair[:, 0].tolist() == [0, 0, 0, 1, UNPAIRED, 0, 1]
    patrol = assignment.patrol[:, 0]
    assert patrol[0] == patrol[1] == patrol[2] != patrol[5] and patrol[3] != patrol[6]


def test_the_p_value_and_the_interval_are_those_of_scipys_exact_permutation_test():
    random = np.random.default_rng(0)
    exposure = random.uniform(10, 40, (2, 12))
    patrolled, other = random.poisson(exposure * [[0.8], [1]])
    found = estimate((patrolled, other), exposure)

    def p_value(change):
        differences = (patrolled * exposure[1] - (1 + change) * other * exposure[0]) / exposure.sum(axis=0)
        return stats.permutation_test([differences], np.sum, permutation_type="samples").pvalue

    assert found.p_value == pytest.approx(p_value(0), abs=0.006)
    assert [p_value(found.ci_low), p_value(found.ci_high)] == pytest.approx([0.05, 0.05], abs=0.01)
    assert p_value(found.relative_change) > 0.99


def test_a_few_incidents_get_the_exact_interval_and_no_verdict_from_nothing():
    none, ones = np.zeros(9), np.ones(9)
    found, exact = estimate((none, ones), (ones, ones)), stats.binomtest(0, 9)
    high = exact.proportion_ci().high
    assert (found.relative_change, found.verdict, found.prevented) == (-1, "fell", 9)
    assert found.ci_high == pytest.approx(high / (1 - high) - 1)
    assert estimate((none[:5], 50 * ones[:5]), (ones[:5], ones[:5])).verdict == "unclear"
    assert estimate((none, none), (ones, ones)) is None


def test_a_day_runs_from_the_first_shift_and_a_window_is_shared_over_its_days():
    cases = [
        ("2023-01-03 06:59", None, "time", [1, 0, 0]),
        ("2023-01-03 07:00", None, "time", [0, 1, 0]),
        ("2023-01-02 19:00", "2023-01-04 19:00", "time", [0.25, 0.5, 0.25]),
        ("2023-01-03 00:00", None, "time", [7 / 24, 17 / 24, 0]),
        ("2023-01-03 00:00", None, "day", [7 / 24, 17 / 24, 0]),
        ("2023-01-02 09:00", "2023-01-12 09:00", "time", [0, 0, 0]),
    ]
    for start, end, precision, shares in cases:
        row = {
            "occurred_at": pd.to_datetime([start]),
            "ended_at": pd.to_datetime([end]),
            "precision": precision,
        }
        rows = pd.DataFrame(row).assign(x=250.0, y=250.0, count=1, day=pd.Timestamp(start).toordinal())
        windows = IncidentWindows.of(rows, SHAPES, 150, PERIOD, 7 * 60)
        assert windows[windows.dated].spread(1, 3)[0] == pytest.approx(shares)


@pytest.mark.parametrize(("unit", "window_hours"), [("days", 0), ("days", 40), ("places", 0)])
def test_rehearsed_trials_keep_their_promises(unit, window_hours):
    trial, power, observed = drawn(incidents(0.25, window_hours), rate=0.25, unit=unit)
    nothing, fifth = (rehearse(trial, observed, drop, range(40)) for drop in (0, 0.2))
    assert (nothing.verdict != "unclear").mean() <= 0.125 and fifth.holds.mean() >= 0.875
    assert fifth.relative_change.mean() == pytest.approx(-0.2, abs=0.035)
    # By places the promise allows for a forecast's errors, and this forecast has none.
    spare = (fifth.verdict == "fell").mean() - power.chance(0.2, PERIOD.days)
    assert -0.15 < spare < (0.15 if unit == "days" else 0.25)
    weeks = power.weeks_needed(0.4)
    assert power.chance(0.4, 7 * weeks - 14) < 0.8 <= power.chance(0.4, 7 * weeks)


def test_places_that_swing_by_themselves_lower_the_promise_by_places_only():
    random = np.random.default_rng(0)
    steady, swinging = (
        random.poisson(random.lognormal(-1, sigma, (40, 8)).repeat(91, axis=1)) for sigma in (0, 0.6)
    )

    def promised(past, by_places):
        return Power.of(np.full(40, 0.37), past * 1.0, by_places=by_places, on_day=1, served=1).chance(
            0.2, 182
        )

    assert promised(steady, True) > 0.9 > 0.5 > promised(swinging, True) and promised(swinging, False) > 0.9


def test_the_effect_of_a_patrol_that_came_is_that_of_statsmodels_two_stage_least_squares():
    from statsmodels.sandbox.regression.gmm import IV2SLS

    rows = pd.concat([incidents(), incidents(2, seed=1).query("x < 900")], ignore_index=True)
    trial, _, observed = drawn(rows, day_start=0)
    random = np.random.default_rng(0)
    came = partly_delivered(trial, 0.6, 0.15, random)
    observed = planted(trial, observed, 0.4, random, came)
    inside = observed.windows[observed.windows.inside]
    days = trial.day_rows().assign(came=came.ravel(), incidents=inside.spread(*came.shape).ravel())
    by_place, by_weekday = (
        days.incidents.groupby(key).transform("mean") for key in (days.hotspot_id, days.day.dt.day_of_week)
    )
    usual = by_place * by_weekday
    instruments = np.column_stack([np.ones(len(days)), days.patrol])
    level, slope = (
        IV2SLS(days.incidents, np.column_stack([usual, usual * days.came]), instruments).fit().params
    )
    assert delivered(trial, observed, inside, came * 1.0).relative_change == pytest.approx(
        slope / level, abs=1e-6
    )


def test_patrols_that_half_came_show_their_whole_effect_and_unknown_days_are_no_days_without():
    trial, _, observed = drawn(incidents(0.6))
    found = rehearse_delivery(trial, observed, 0.4, range(30), on=0.6, off=0.1)
    assert found.relative_change.mean() == pytest.approx(-0.4, abs=0.04) and found.holds.mean() >= 0.85
    thinned = planted(trial, observed, 0.4, np.random.default_rng(0))
    visits = np.where(np.arange(PERIOD.days) < 70, np.nan, trial.assignment.patrol)
    found = analyse(trial, thinned, visits=visits).set_index("measure")
    assert found.ci_low.delivered < -0.4 < found.ci_high.delivered < found.ci_low.delivered + 0.2
    assert "delivered" not in analyse(trial, thinned, visits=np.ones(visits.shape)).measure.tolist()


@pytest.mark.parametrize(
    ("fleet", "least"),
    [
        ([Cars(None, 1, 10)], 2),
        ([Cars(None, 1, 60)], 8),
        ([Cars(None, 1, 240)], 10),
        ([Cars("0", 1, 30), Cars("1", 0, 30), Cars("2", 5, 30), Cars("3", 2, 30)], 13),
        ([Cars(None, 4, 90)], 20),
    ],
)
def test_a_trial_enrols_as_many_hotspots_as_the_planner_can_reach_on_every_day(fleet, least):
    districts = (np.arange(len(SHAPES)) % 4).astype(str)
    trial, power, _ = drawn(incidents(), fleet=fleet, districts=districts)
    at, patrol = trial.places.hotspot_id.to_numpy() - 1, trial.assignment.patrol
    assert len(at) >= least and (patrol.sum(axis=1) == PERIOD.days / 2).all()
    assert (power.chance(0.1, 182) < drawn(incidents())[1].chance(0.1, 182)) == (len(at) < len(SHAPES))
    for day in range(4):
        due, reached = at[patrol[:, day]], set()
        for cars in (cars for cars in fleet if cars.count):
            own = due[np.isin(districts[due], cars.district or districts)]
            places = PlannedPlaces(own, CORNERS[own] * 1.0, np.ones(len(own)), districts[own], None, own >= 0)
            duty = Duty(datetime(2023, 1, 2, 7), datetime(2023, 1, 2, 15), cars.count, cars.minutes)
            reached |= {stop.place_id for stop in plan_stops(places, duty)}
        assert reached == set(due)


def test_displacement_carry_over_and_harm_each_show_in_their_own_measure():
    rows = pd.concat([incidents(2), incidents(1, east=150, seed=1)], ignore_index=True)
    trial, _, observed = drawn(rows)
    windows, harm = observed.windows, np.where(rows.index % 10 == 0, 100.0, 1.0)
    day = np.floor(windows.start).astype(int).clip(0, PERIOD.days - 1)
    today, yesterday = (trial.assignment.patrol[windows.place, each] for each in (day, day - 1))
    half = np.random.default_rng(0).random(len(day)) < 0.5

    def results(windows):
        return analyse(trial, replace(observed, windows=windows), harm).set_index("measure")

    moved = results(replace(windows, inside=windows.inside & ~(today & half)))
    assert moved.verdict.tolist() == ["fell", "fell", "rose", "unclear"]
    assert moved.prevented.incidents == pytest.approx((windows.inside & today & half).sum(), rel=0.1)
    lasting = results(windows[~(windows.inside & yesterday & half)])
    assert lasting.verdict.tolist() == ["unclear", "unclear", "unclear", "fell"]
    assert lasting.ci_low.next_day < -0.5 < lasting.ci_high.next_day
    grave = results(windows[~(windows.inside & today & (harm[windows.row] > 1))])
    assert grave.relative_change.harm < -0.85 < -0.2 < grave.relative_change.incidents


def test_a_window_that_reaches_the_next_day_is_no_carry_over():
    trial, _, observed = drawn(incidents(4, window_hours=24))
    found = analyse(trial, planted(trial, observed, 0.6, np.random.default_rng(0))).set_index("measure")
    assert found.ci_low.incidents < -0.6 < found.ci_high.incidents
    assert found.verdict.next_day == "unclear"


def test_an_outage_and_late_reports_are_no_drop_even_if_they_hit_only_patrol_days():
    rows = incidents(4).assign(x=250.0, y=250.0)
    trial, *_ = drawn(rows, shapes=SHAPES[:1], day_start=0)
    covered = np.ones(DAYS, bool)
    covered[-PERIOD.days : -84] = ~trial.assignment.patrol[0, :-84]
    delays = Delays(np.linspace(0.1, 1, 60), PERIOD.end)
    share = covered * delays.daily_shares(Period(FIRST, PERIOD.end))
    seen = rows[np.random.default_rng(0).random(len(rows)) < share[rows.day - FIRST.toordinal()]]
    observed = Observed.of(trial, seen, history(covered, delays), GRID, PERIOD.end)
    found = analyse(trial, observed).iloc[0]
    assert found.verdict == "unclear" and abs(found.relative_change) < 0.1
    assert [note.split("%")[0] for note in notes(trial, observed)] == ["The data covers 68", "About 85"]


def test_a_winter_list_promises_more_for_a_summer_trial():
    days = pd.date_range("2020-01-01", "2022-12-31")
    day = ordinals(days.repeat(np.where(days.month.isin([5, 6, 7, 8, 9]), 20, 10)).to_numpy())
    past = History(Events(day, *np.ones((4, len(day)), int)), date(2020, 1, 1), np.ones(len(days), bool))
    winter, summer = Period(date(2023, 1, 1), date(2023, 4, 1)), Period(date(2023, 6, 1), date(2023, 9, 1))
    assert seasonal_ratio(past, summer, over=winter) == pytest.approx(2, abs=0.15)


def test_kept_shapes_survive_a_new_grid_but_not_an_exclusion():
    hotspots = pd.DataFrame(
        {"wkt": GRID.to_wkt(GRID.polygons[[5, 90]]), "label": ["Mill St", "Quay"], "expected": 1}
    )
    finer = build_grid(GRID.boundary, GRID.crs, 100)
    same, moved = (kept_shapes(1, hotspots, grid, {"next door": GRID.polygons[6]}) for grid in (GRID, finer))
    assert (same.shape, same.cells.tolist(), moved.shape) == ("cells", [5, 90], "fitted")
    assert shapely.intersects(finer.polygons[moved.cells], same.shapes).all()
    with pytest.raises(InputError, match="Quay is in trial 1"):
        kept_shapes(1, hotspots, GRID, {"school": GRID.polygons[90].buffer(-20)})
    with pytest.raises(InputError, match="Mill St is in trial 1"):
        kept_shapes(1, hotspots, build_grid(shapely.box(0, 300, 3000, 3000), GRID.crs, 150), {})


def test_trials_that_could_show_nothing_are_refused():
    rows = incidents()
    with pytest.raises(InputError, match="11 separate places"):
        drawn(rows, shapes=SHAPES[:11], unit="places")
    with pytest.raises(InputError, match="--by places"):
        drawn(rows.assign(precision="month"))
    with pytest.raises(InputError, match="13 days"):
        drawn(rows, period=Period(PERIOD.start, PERIOD.start + timedelta(13)))
