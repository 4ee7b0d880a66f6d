from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely

from crimeforecast.evaluation import exposure, profiles
from crimeforecast.grid import build_grid
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import Period

QUARTERS = profiles.QUARTER.before(date(2024, 1, 1), 12)
GRID = build_grid(shapely.box(0, 0, 2000, 2000), "EPSG:32616", 100)


def history(x=(), y=(), missing=slice(0)):
    covered = np.ones(1095, dtype=bool)
    covered[missing] = False
    ones = np.ones(len(x), int)
    events = Events(ones * date(2023, 1, 1).toordinal(), ones, np.array(x, float), np.array(y, float), ones)
    return History.of(events, QUARTERS[0].start, covered)


def test_a_trend_is_called_only_when_the_change_is_clear():
    counts = np.array([[5] * 8 + [12] * 4, [12] * 8 + [5] * 4, [5] * 8 + [6] * 4])
    trend = profiles.yearly_trend(counts, QUARTERS, history(), np.arange(3))
    assert trend.to_numpy().tolist() == [[48, 20, "rising"], [20, 48, "falling"], [24, 20, "steady"]]


def test_clumped_but_level_counts_are_seldom_called_a_trend():
    counts = np.random.default_rng(0).negative_binomial(4, 1 / 3, (4000, 12))
    assert (
        profiles.yearly_trend(counts, QUARTERS, history(), np.arange(4000)).trend != "steady"
    ).mean() < 0.07


def test_an_outage_is_no_fall():
    counts = np.array([[30] * 8 + [0, 0, 30, 30]])
    [trend] = profiles.yearly_trend(
        counts, QUARTERS, history(missing=slice(730, 911)), np.arange(1)
    ).itertuples()
    assert pd.isna(trend.trend) and np.isnan(trend.last_year) and trend.year_before == 120


def test_a_silent_district_is_no_fall_and_leaves_the_others_their_trend():
    silence = Finding(
        Kind.SILENT_DISTRICT, Period(QUARTERS[8].start, QUARTERS[9].end), cells=np.array([True, False])
    )
    counts = np.array([[30] * 8 + [0, 0, 30, 30], [30] * 12])
    trend = profiles.yearly_trend(
        counts, QUARTERS, replace(history(), findings=(silence,)), np.arange(2)
    ).trend
    assert trend.fillna("unknown").tolist() == ["unknown", "steady"]


def test_rare_offences_are_pooled_without_a_name():
    rows = [(0, "b", 4), (0, "a", 4), (0, "arson", 1), (0, None, 3), (0, "gone", 1), (0, "gone", -1)]
    rows += [(1, name, 3) for name in "abcdefg"] + [(2, None, 9)]
    mix = profiles.offence_mix(
        pd.DataFrame(rows, columns=["hotspot", "offence", "count"]).assign(home=-1)
    ).fillna("other")
    first, second = (mix[mix.hotspot == index] for index in (0, 1))
    assert first[["position", "offence", "incidents"]].to_numpy().tolist() == [
        [1, "a", 4],
        [2, "b", 4],
        [3, "other", 4],
    ]
    assert second.offence.tolist() == [*"abcde", "other"]
    assert second.share.iloc[-1] == pytest.approx(6 / 21)
    assert 2 not in set(mix.hotspot)


def test_surroundings_leave_out_the_hotspot_and_what_lies_outside_the_area():
    shapes = np.array([shapely.box(0, 0, 100, 100)])
    around = profiles.surroundings(shapes, 100, GRID)
    points = [50] * 10 + [120] * 6 + [1500] * 24
    [row] = profiles.densities(shapes, around, np.array([10]), history(points, points), GRID).itertuples()
    assert row.times_average == pytest.approx(100)
    assert row.nearby_incidents == 6
    assert row.nearby_times_average == pytest.approx(6 / (20_000 + np.pi * 2500) / 1e-5, rel=0.01)


def test_only_concentrated_places_are_a_reason():
    rows = [("bar", 50, 50)] * 6 + [("museum", 60, 60), ("bar", -500, 0), ("lamp", 70, 70)]
    places = pd.DataFrame(rows + [("lamp", 900, 900)] * 99, columns=["class", "x", "y"])
    found = profiles.concentrated_places(np.array([shapely.box(0, 0, 200, 200)]), places, GRID)
    assert found[["class", "places"]].to_numpy().tolist() == [["bar", 6], ["museum", 1]]
    assert found.times_average.tolist() == pytest.approx([100, 100])


def test_the_audit_by_hand():
    groups, people = pd.DataFrame({"a": [90, 30, 0], "b": [10, 270, 0]}), np.array([100, 300, 0])
    assert exposure.share_of_residents(groups, people, np.array([1, 0.5, 1]))["a"] == pytest.approx(105 / 250)
    assert exposure.share_of_residents(groups, people, np.array([0, 0, 1])).isna().all()
    assert exposure.share_at_incidents(groups, people, np.array([3, 1, 9]))["a"] == pytest.approx(2.8 / 4)
    ratio = exposure.forecast_over_actual(groups, people, np.array([60, 10, 5]), np.array([30, 10, 0]))
    assert ratio["a"] == pytest.approx(55 / 28)
    assert np.isnan(ratio["b"])  # twelve incidents are too few


def test_the_last_months_outrank_the_years():
    years = pd.DataFrame({"year_before": 58.0, "last_year": 159.0, "trend": ["rising"] * 3})
    cards = profiles.with_current_rate(
        years, np.array([170, 130, 30]), np.array([150, 80, 20]), np.array([0, 0, -1])
    )
    assert cards.trend.tolist() == ["rising", "steady", "falling"]
