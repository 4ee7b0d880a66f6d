from datetime import date

import numpy as np
import pandas as pd
import pytest

from crimeforecast.forecasting.recent_days import recent_days
from crimeforecast.forecasting.weekly_sheet import YEARS, weekly_sheet
from crimeforecast.incidents.counts import count_by_day
from crimeforecast.report.exports.workbook import _columns
from crimeforecast.report.pages.weekly_sheet import _shown
from tests.support.known import END, days_ago, known_of, town_rows, without_positions

ROWS = town_rows(30, season=0)
VERDICTS = ["verdict_on_before", "verdict_on_last_year"]


def sheet_of(rows, **options):
    sheet = weekly_sheet(count_by_day(known_of(rows, **options).coverage, YEARS)).fillna({"district": "all"})
    return sheet.set_index(["district", "category", "span"]).sort_index()


def test_rows_with_no_position_count_and_those_outside_the_area_do_not():
    rows = without_positions(ROWS, ROWS.offence == "ASSAULT")
    rows.loc[rows.luck < 0.1, "cell_id"] = np.nan
    own = rows[(rows.luck >= 0.1) | (rows.offence == "ASSAULT")]
    week = sheet_of(rows).loc["all", "all_crime", "7 days"]
    assert (week.incidents, week.before) == (own.age.between(1, 7).sum(), own.age.between(8, 14).sum())


def test_on_new_years_day_the_year_so_far_is_the_one_that_ended():
    year = sheet_of(ROWS, as_of=date(2024, 1, 1)).loc["all", "all_crime", "year so far"]
    assert (year.incidents, year.last_year) == tuple(
        (ROWS.occurred_at.dt.year == y).sum() for y in (2023, 2022)
    )


def test_a_calm_city_rarely_gets_a_mark_though_its_incidents_come_in_clumps():
    marked, watched = [], []
    for seed in range(12):
        rows = town_rows(6, seed=seed, season=0)
        sheet = sheet_of(rows.loc[rows.index.repeat(np.random.default_rng(seed).geometric(0.6, len(rows)))])
        marked += sheet[VERDICTS].isin(["up", "down"]).any(axis=1).groupby("district").any().tolist()
        watched += sheet.watch_on_before[sheet.verdict_on_before.notna()].tolist()
    assert np.mean(marked) <= 0.05
    assert 0 < np.mean(watched) <= 0.05


def test_a_real_surge_is_marked_where_it_is():
    surge = ROWS[(ROWS.age <= 28) & (ROWS.district == "2") & (ROWS.offence == "BURGLARY")]
    verdicts = sheet_of(pd.concat([ROWS, surge, surge])).xs("28 days", level="span").verdict_on_before
    assert verdicts["2", "burglary"] == "up"
    assert set(verdicts["3"]) == {verdicts["2", "theft"]} == {"steady"}


def test_reports_still_to_come_are_no_fall():
    delay = pd.to_timedelta(np.random.default_rng(0).geometric(1 / 15, len(ROWS)) - 1, "D")
    sheet = sheet_of(ROWS.assign(reported_at=ROWS.occurred_at + delay))
    month = sheet.loc["all", "all_crime", "28 days"]
    assert month.incidents < 0.65 * month.before
    assert month.estimate == pytest.approx((ROWS.age <= 28).sum(), rel=0.06)
    assert abs(month.change_on_before) < 0.12
    assert not sheet[VERDICTS].isin(["down"]).any(axis=None)


def test_each_change_follows_from_the_figures_that_the_page_and_the_workbook_show():
    delay = pd.to_timedelta(np.random.default_rng(0).geometric(1 / 4, len(ROWS)) - 1, "D")
    sheet = sheet_of(ROWS.assign(reported_at=ROWS.occurred_at + delay)).dropna(subset="change_on_before")
    assert (sheet.before_estimate > sheet.before).any()
    for row in map(_shown, sheet.reset_index().to_dict("records")):
        now, before = row["likely"] or row["incidents"], row["likely_before"] or row["before"]
        assert round(now) / round(before) - 1 == pytest.approx(row["change_on_before"])
    assert {"estimate", "before_estimate", "last_year_estimate"} <= set(_columns(row))


def test_an_outage_is_no_change_and_the_sheet_ends_with_the_data():
    sheet = sheet_of(ROWS[~ROWS.age.between(1, 5) & ~ROWS.age.between(13, 22)])
    week, month = (sheet.loc["all", "all_crime", span] for span in ("7 days", "28 days"))
    assert week.period_end.date() == days_ago(5)
    assert pd.isna(week.before) and pd.isna(week.verdict_on_before)
    assert month.estimate == round(month.incidents * 28 / 18)
    assert month.verdict_on_before == "steady"


@pytest.mark.parametrize("part", [{"last_day": days_ago(16)}, {"district": "4"}, {"offences": ["THEFT"]}])
def test_rows_that_are_declared_missing_are_counted_but_not_allowed_for_twice(part):
    sheet = sheet_of(ROWS, overrides=[{"treat_as": "missing", "first_day": days_ago(28)} | part])
    month = sheet.loc["all", "all_crime", "28 days"]
    assert month.incidents == (ROWS.age <= 28).sum()
    assert month.incidents <= month.estimate < 1.1 * month.incidents
    assert not sheet[VERDICTS].isin(["up"]).any(axis=None)


def test_the_morning_does_not_count_rows_that_are_declared_missing_as_a_rise():
    missing = {"treat_as": "missing", "first_day": days_ago(28), "district": "4"}
    days = recent_days(count_by_day(known_of(ROWS, overrides=[missing]).coverage, 3))
    week = days[days.district.isna() & (days.category == "all_crime") & (days.days == 7)].iloc[0]
    assert (week.incidents, week.verdict) == (((ROWS.age <= 7) & (ROWS.district != "4")).sum(), "usual")
    assert week.usual == pytest.approx(week.incidents, rel=0.1)


@pytest.mark.parametrize("loses", ["rows", "positions"])
def test_a_silent_part_of_town_that_is_no_district_is_no_fall(loses):
    rows = ROWS.assign(district=np.where(ROWS.y < 1000, "South", "North"))
    east = (rows.x > 1500) & (rows.age <= 28)
    sheet = sheet_of(rows[~east] if loses == "rows" else without_positions(rows, east))
    for district, true in (("all", rows), ("South", rows[rows.y < 1000])):
        month = sheet.loc[district, "all_crime", "28 days"]
        assert month.estimate == pytest.approx((true.age <= 28).sum(), rel=0.06)
        assert month.verdict_on_before == "steady"


def test_a_silent_district_is_unknown_and_lowers_nothing_else():
    sheet = sheet_of(ROWS[(ROWS.district != "1") | (ROWS.age > 28)])
    assert sheet.loc["1", "all_crime", "28 days"][["incidents", *VERDICTS]].isna().all()
    assert not sheet[VERDICTS].isin(["down"]).any(axis=None)


def test_a_district_that_only_lost_its_positions_is_counted_as_ever():
    sheet = sheet_of(without_positions(ROWS, (ROWS.district == "1") & (ROWS.age <= 60)))
    pd.testing.assert_frame_equal(sheet, sheet_of(ROWS))


def test_a_redrawn_district_is_not_compared_with_its_old_self():
    rng = np.random.default_rng(0)
    rows = ROWS.assign(x=ROWS.x + rng.integers(20, size=len(ROWS)))  # twenty addresses a cell
    on_a_border = rows.x.between(1250, 1750) & (rows.luck < 0.2)
    rows["district"] = rows.district.mask(on_a_border, rng.choice(["3", "4"], len(rows)))
    rows["district"] = rows.district.mask((rows.age <= 150) & rows.x.between(500, 750), "1")
    sheet = sheet_of(rows).xs("all_crime", level="category")
    redrawn = sheet.loc[["1", "2"]]
    assert redrawn[["change_on_last_year", "verdict_on_last_year"]].isna().all(axis=None)
    assert redrawn.last_year.notna().all()
    assert set(redrawn.verdict_on_before.dropna()) == {"steady"}
    assert set(sheet.loc[["3", "4", "all"]].verdict_on_last_year) == {"steady"}


def test_rows_that_give_only_their_month_are_counted_by_month():
    months = ROWS.occurred_at.dt.to_period("M").dt.start_time
    sheet = sheet_of(ROWS.assign(occurred_at=months, precision="month")).loc["all", "all_crime"]
    assert sheet.incidents.to_dict() == {
        "month": (months == "2024-09").sum(),
        "year so far": (months >= "2024").sum(),
    }
    assert sheet.period_end.dt.date.tolist() == [END, END]
