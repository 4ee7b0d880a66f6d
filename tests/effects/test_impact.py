from datetime import date

import numpy as np
import pytest
import shapely

from crimeforecast.effects.calibration import Outcome, calibrate
from crimeforecast.effects.impact import estimate_impact
from crimeforecast.effects.intervention import Intervention
from crimeforecast.effects.textbook import weighted_displacement_difference
from crimeforecast.effects.zones import CONTROL, RING, TREATED, divide
from crimeforecast.errors import InputError
from crimeforecast.grid import build_grid
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import MONTH, Period
from tests.support import interventions

GRID = build_grid(shapely.box(0, 0, 6000, 6000), "EPSG:32615", 150)
FIRST, PERIOD = date(2016, 1, 1), Period(date(2019, 1, 1), date(2020, 1, 1))
DAYS = (PERIOD.end - FIRST).days


@pytest.fixture(scope="module")
def city():
    """Steady incidents, and the 30 cells that were highest in the year before the period."""
    random = np.random.default_rng(0)
    cell = random.permutation(np.repeat(np.arange(len(GRID)), random.poisson(random.gamma(1, 40, len(GRID)))))
    day = np.sort(random.integers(0, DAYS, len(cell))) + FIRST.toordinal()
    events = Events(day, cell, *GRID.centroids[cell].T, np.ones(len(cell)))
    return events, np.argsort(-events.during(Period(date(2018, 1, 1), PERIOD.start)).per_cell(len(GRID)))[:30]


def measure(events, cells, covered=None, period=PERIOD):
    history = History.of(events, FIRST, np.ones(DAYS, bool) if covered is None else covered)
    return estimate_impact(divide(GRID, GRID.polygons[cells], 150), history, period)


def yearly(tests):
    return tests.observed.mean() * 365 / (tests.period_end[0] - tests.period_start[0]).days


def test_the_published_example_of_the_displacement_difference():
    change, error = weighted_displacement_difference((207, 110), (308, 318), (178, 157), (150, 140))
    assert (change, round(change / error, 2)) == (-118, -2.98)


def test_crime_that_moves_next_door_shows_in_the_ring_and_cancels(city):
    events, hot = city
    moved = np.isin(events.cell, hot) & (events.day >= PERIOD.start.toordinal()) & (events.day % 2 == 0)
    x = events.x + moved * np.where(events.x > 3000, -150, 150)
    changes = measure(Events(events.day, events.cell, x, events.y, events.count), hot).changes
    assert [change.verdict for change in changes.values()] == ["fell", "rose", "unclear"]
    assert changes["treated"].ci_low < -0.5 * changes["treated"].expected < changes["treated"].ci_high
    assert changes["wdd"].change == pytest.approx(changes["treated"].change + changes["ring"].change)


def test_an_outage_is_no_drop(city):
    covered = np.ones(DAYS, bool)
    covered[-300:-100] = covered[-500:-400] = False
    result, whole = measure(*city, covered), measure(*city)
    assert result.days == 165
    assert result.changes["treated"].verdict == whole.changes["treated"].verdict == "unclear"
    assert result.changes["treated"].expected == pytest.approx(
        whole.changes["treated"].expected * 165 / 365, rel=0.1
    )


def test_a_district_that_drops_out_of_the_feed_is_no_drop(city):
    events, _ = city
    west, gap = GRID.centroids[:, 0] < 2000, Period(date(2019, 3, 1), date(2019, 6, 1))
    lost = west[events.cell] & (events.day >= gap.start.toordinal()) & (events.day < gap.end.toordinal())
    history = History(
        events[~lost], FIRST, np.ones(DAYS, bool), (Finding(Kind.SILENT_DISTRICT, gap, cells=west),)
    )
    asked = Intervention(start=PERIOD.start, end=PERIOD.end)
    tables = asked.measure(np.array([shapely.box(500, 500, 1500, 1500)]), GRID, history, monthly=False)
    treated = tables["impacts"].iloc[0]
    assert (treated.verdict, treated.covered_days) == ("unclear", 365 - gap.days)
    assert abs(treated.relative_change) < 0.12


@pytest.mark.parametrize("months", [3, 12, 36])
def test_the_way_of_picking_is_read_from_the_areas_and_their_fall_is_no_effect(city, months):
    events, _ = city
    picked_on = Period(MONTH.shift(PERIOD.start, -months), PERIOD.start)
    result = measure(events, np.argsort(-events.during(picked_on).per_cell(len(GRID)))[:40])
    treated = result.changes["treated"]
    assert result.picked_on_months >= 36 if months == 36 else result.picked_on_months == months
    assert treated.verdict == "unclear" and treated.detectable_drop < 0.25
    tests = result.test_rows().query("zone == 'treated'")
    assert len(tests) == treated.tests > 10 and tests.period_end.max() == PERIOD.start
    assert yearly(tests) == pytest.approx(treated.observed, rel=0.1)


def test_a_district_drawn_by_hand_gets_placebos_of_its_size_and_a_planted_drop_is_measured(city):
    events, _ = city
    area = shapely.Point(2000, 3000).buffer(600)
    inside = shapely.contains_xy(area, events.x, events.y) & (events.day >= PERIOD.start.toordinal())
    history = History.of(events[~inside | (events.day % 4 > 0)], FIRST, np.ones(DAYS, bool))
    result = estimate_impact(divide(GRID, np.array([area]), 150), history, PERIOD)
    row = result.changes["treated"].as_row()
    assert row["relative_low"] < -0.25 < row["relative_high"] < 0
    assert yearly(result.test_rows().query("zone == 'treated'")) == pytest.approx(row["expected"], rel=0.25)


def test_errors_of_earlier_periods_move_the_estimate_and_widen_the_interval():
    periods, due = MONTH.before(PERIOD.start, 20), np.full(10, 40.0)
    steady, leaning, erratic = (
        calibrate(
            {period: Outcome(due * factors[i % 2], due) for i, period in enumerate(periods)},
            Outcome(due, due),
        )
        for factors in ((1, 1), (1.1, 1.1), (0.7, 1.3))
    )
    assert (steady.correction, erratic.correction) == pytest.approx((1, 1))
    assert 1.09 < leaning.correction < 1.1
    assert steady.variance(Outcome(due, due)) == pytest.approx(400, rel=0.05)
    assert erratic.variance(Outcome(due, due)) > 0.7 * 120**2


@pytest.mark.parametrize(
    ("cells", "period", "message"),
    [
        ([5], Period(date(2021, 1, 1), date(2022, 1, 1)), "covers no day"),
        ([5], Period(date(2016, 2, 1), date(2017, 1, 1)), "covers 31 days before"),
        (range(0, 1600, 2), PERIOD, "Too little is left"),
    ],
)
def test_what_cannot_be_measured_is_explained(city, cells, period, message):
    with pytest.raises(InputError, match=message):
        measure(city[0], list(cells), period=period)


def test_every_point_is_in_one_zone_and_controls_keep_their_distance():
    small = [shapely.box(x, 500, x + 160, 660) for x in (500, 560, 560, 1200)]
    areas = np.array([*small, shapely.Point(4000, 4000).buffer(700), shapely.box(-900, 0, -800, 100)])
    zones, union = divide(GRID, areas, 200), shapely.union_all(areas[:-1])
    x, y = np.random.default_rng(0).uniform(0, 6000, (2, 20_000))
    place, _ = zones.locate(x, y)
    role, distance = (
        np.where(place >= 0, zones.role[place], -1),
        shapely.distance(union, shapely.points(x, y)),
    )
    assert zones.areas == 5
    assert ((role == TREATED) == (distance == 0)).all()
    assert (role[(distance > 0) & (distance < 195)] == RING).all()
    assert distance[role == RING].max() <= 200 and distance[role == CONTROL].min() > 199
    assert zones.size[zones.role == TREATED].sum() * zones.squares.size**2 == pytest.approx(union.area)
    with pytest.raises(InputError, match="No treated area"):
        divide(GRID, areas[-1:], 200)


def test_placebos_and_a_planted_drop_in_st_louis(shared):
    grid, rows = interventions.st_louis(shared)
    rows, random = rows[rows.offence == "larceny"], np.random.default_rng(1)

    def found(drop, draws):
        design = {"hotspots": 50, "months": 12, "picked_on": 12, "drop": drop}
        return [
            interventions.placebo(grid, rows, random, **design).changes["treated"].verdict
            for _ in range(draws)
        ]

    assert found(0, 8).count("unclear") >= 7
    assert found(0.3, 6).count("fell") >= 5
