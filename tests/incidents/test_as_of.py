"""What is reported on or after a date changes nothing about that date."""

from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import crimeforecast
from crimeforecast.api.frames import question_from
from crimeforecast.incidents.cases import merge_cases
from crimeforecast.pipeline.inputs import load_incidents
from crimeforecast.store import open_state
from tests.support.departments import Department, command, reports

CRS, AS_OF = "EPSG:32615", date(2023, 9, 1)
BOUNDARY = gpd.GeoSeries([shapely.box(500_000, 4_000_000, 502_000, 4_002_000)], crs=CRS)
LABELS = ["Theft", "Robbery", "Drug possession", "Rape", "Burglary"]


def cases_that_change(seed, size=2500):
    """Reports, and later rows of the same cases: other offences, moved points, and retractions."""
    rng = np.random.default_rng(seed)
    sites = rng.uniform(0, 2000, (150, 2)) + np.array([500_000, 4_000_000])
    x, y = sites[rng.zipf(1.3, size) % len(sites)].T
    when = pd.Timestamp("2021-06-01") + pd.to_timedelta(rng.integers(0, 900 * 1440, size), "m")
    first = pd.DataFrame({"id": np.arange(size), "date": when, "x": x, "y": y, "count": 1})
    first["offence"] = rng.choice(LABELS, size, p=[0.5, 0.2, 0.1, 0.02, 0.18])
    first["reported"] = when + pd.to_timedelta(rng.geometric(0.4, size) - 1, "D")
    later = first.sample(size // 2, replace=True, random_state=seed).reset_index(drop=True)
    later["reported"] += pd.to_timedelta(rng.integers(0, 300, len(later)), "D")
    kind = rng.integers(4, size=len(later))
    later.loc[kind == 0, "offence"] = rng.choice(LABELS, (kind == 0).sum())
    later.loc[kind == 1, "x"] = rng.choice(sites[:, 0], (kind == 1).sum())
    later.loc[kind >= 2, "count"] = -1
    later.loc[kind == 3, ["x", "y"]] = np.nan
    return pd.concat([first, later], ignore_index=True)


def points(rows):
    shapes = gpd.points_from_xy(rows.x, rows.y, crs=CRS)
    shapes[rows.x.isna().to_numpy()] = None
    return gpd.GeoDataFrame(rows.drop(columns=["x", "y"]), geometry=shapes)


@pytest.mark.parametrize(
    ("seed", "columns", "horizon"),
    [(0, {"one_per": "id"}, "1 quarter"), (1, {}, "1 month"), (2, {"one_per": "id"}, "2 weeks")],
)
def test_no_later_reported_row_moves_an_earlier_forecast(seed, columns, horizon):
    rows = cases_that_change(seed)
    settings = {"as_of": AS_OF, "horizon": horizon, "hotspots": 5, "models": ["nb2"], "backtest_periods": 2}
    with_later, without = (
        crimeforecast.forecast(points(each), BOUNDARY, columns=columns, **settings)
        for each in (rows, rows[rows.reported < pd.Timestamp(AS_OF)].sample(frac=1, random_state=0))
    )
    for table in ("cells", "hotspots"):
        pd.testing.assert_frame_equal(getattr(with_later, table), getattr(without, table), check_exact=True)
    assert with_later.rows["counted"] == without.rows["counted"]
    assert sum(with_later.rows.values()) == len(rows)
    assert with_later.rows["after_as_of"] > 0


@pytest.mark.parametrize("seed", range(6))
def test_the_rows_known_on_any_date_are_those_that_an_export_of_that_date_gives(seed):
    rows, columns = cases_that_change(seed, 800), {"one_per": "id"} if seed % 2 else {}
    if seed >= 4:
        rows = rows.assign(date=rows.date.dt.to_period("M").dt.start_time)
    elif seed == 2:
        rows = rows.drop(columns="id")

    def known(rows, as_of):
        question, _ = question_from(points(rows), BOUNDARY, as_of=as_of, columns=columns)
        incidents = question.inputs.incidents
        found = incidents.rows[incidents.known(as_of)].reset_index(drop=True)
        return found.astype(dict.fromkeys(["offence", "other_offences"], "str"))

    for as_of in (date(2023, 1, 1), date(2023, 8, 1)):
        then = rows[rows.reported < pd.Timestamp(as_of)]
        pd.testing.assert_frame_equal(known(rows, as_of), known(then, as_of))


@pytest.mark.parametrize("keys", ["", 'one_per = "id"\n'])
def test_a_duplicate_counts_until_the_first_source_reports_its_incident(tmp_path, keys):
    rows, random = reports(400, days=100), np.random.default_rng(0)
    rows = pd.concat([rows, rows[::9].assign(id=rows.id + "b")], ignore_index=True)  # with look-alikes
    first, second = (
        rows.assign(told=rows.date + pd.to_timedelta(random.integers(0, 30, len(rows)), "D")) for _ in "12"
    )
    as_of = date(2020, 3, 20)

    def known(name, first, second):
        (tmp_path / name).mkdir()
        town = Department("file", tmp_path / name)
        town.keys += 'reported = "told"\nid = "id"\n' + keys
        town.tables = f'[[incidents]]\nname = "second"\npath = "second.csv"\n{town.keys}'
        town.publish(first)
        second.to_csv(town.folder / "second.csv", index=False)
        command(town, "ingest")
        with open_state(town.config.out) as store:
            incidents = load_incidents(town.config, store)
        return [
            sorted(
                incidents.rows[incidents.known(day)][["occurred_at", "x", "count"]].itertuples(index=False)
            )
            for day in (as_of, date.max)
        ]

    then, today = known("today", first, second)
    assert then == known("then", *(own[own.told < pd.Timestamp(as_of)] for own in (first, second)))[0]
    assert len(today) == len(rows)


def test_each_version_of_a_case_is_what_merging_the_rows_known_by_then_gives():
    rows = cases_that_change(7, 300).rename(columns={"date": "occurred_at", "reported": "reported_at"})
    rows = rows.assign(case_key=rows.id % 40, known_day=rows.reported_at.map(date.toordinal))
    versions = merge_cases(rows)
    for day in rows.known_day.sample(10, random_state=0):
        then = rows[rows.known_day <= day]
        merged = merge_cases(then.assign(known_day=0))
        standing = versions[(versions.since <= day) & (day < versions.until)]
        expected = dict(zip(then.index[merged.row], merged.other_offences.fillna(""), strict=True))
        assert dict(zip(standing.row, standing.other_offences.fillna(""), strict=True)) == expected


@pytest.mark.parametrize(
    ("changes", "cancelled"),
    [
        ({}, 1),
        ({"id": None}, 1),
        ({"id": 99_999}, 1),  # where ids are row numbers
        ({"date": pd.Timestamp("2022-03-02 08:00")}, 1),
        ({"date": pd.Timestamp("2023-03-01 08:00")}, 0),  # the next year's case of that number
        ({"offence": "Burglary"}, 0),
        ({"id": None, "district": "South"}, 0),
    ],
)
def test_a_retraction_with_no_position_cancels_its_report_once(changes, cancelled):
    rows = cases_that_change(0, 600).head(600).drop(columns="reported").assign(district="North")
    rows.loc[0, ["date", "offence"]] = pd.Timestamp("2022-03-01 10:17"), "Theft"
    retraction = rows.head(1).assign(count=-1, x=np.nan, y=np.nan).assign(**changes)

    def net(*parts):
        question, _ = question_from(points(pd.concat(parts).astype({"id": "Int64"})), BOUNDARY)
        return question.known.history.events.count.sum()

    assert net(rows, retraction, retraction) == net(rows) - cancelled
    # One with a position has already taken the report back.
    assert net(rows, retraction, rows.head(1).assign(count=-1)) == net(rows) - 1
