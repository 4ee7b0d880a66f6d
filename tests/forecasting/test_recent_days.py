"""The morning's figures: the newest days against the usual, and the chronic addresses."""

import numpy as np
import pandas as pd
import pytest

from crimeforecast.forecasting.chronic_addresses import chronic_addresses
from crimeforecast.forecasting.recent_days import recent_days
from crimeforecast.incidents.counts import count_by_day
from tests.support.known import DISTRICTS, GRID, days_ago, known_of, town_rows

ROWS = town_rows(60, days=500, season=0)


def days_of(rows, **options):
    table = recent_days(count_by_day(known_of(rows, **options).coverage, 3)).fillna({"district": "all"})
    return table.set_index(["district", "category", "days"]).sort_index()


def test_the_usual_is_that_of_the_weekday():
    """The last day is a Monday, on which this town has half its incidents."""
    rows = ROWS[(ROWS.age % 7 != 1) | (ROWS.luck < 0.5)]
    day, week = (days_of(rows).loc["all", "all_crime", days] for days in (1, 7))
    assert (day.incidents, week.incidents) == ((rows.age == 1).sum(), (rows.age <= 7).sum())
    assert day.usual == pytest.approx(30, rel=0.1) and week.usual == pytest.approx(390, rel=0.05)
    assert day.verdict == week.verdict == "usual"


def test_reports_still_to_come_are_no_quiet_day():
    late = pd.to_timedelta(np.where(ROWS.luck < 0.6, 3, 0), "D")
    day = days_of(ROWS.assign(reported_at=ROWS.occurred_at + late)).loc["all", "all_crime", 1]
    assert day.reported_share == pytest.approx(0.4, abs=0.02) and day.usual == pytest.approx(24, rel=0.1)
    assert day.verdict == "usual"


def test_days_that_the_feed_lacks_lower_neither_the_usual_nor_the_count():
    table = days_of(ROWS[~ROWS.age.between(15, 35) & ~((ROWS.district == "2") & (ROWS.age <= 10))])
    assert table.loc["1", "all_crime", 1].usual == pytest.approx(15, rel=0.15)
    assert table.loc["2", "all_crime", 1][["incidents", "usual", "verdict"]].isna().all()
    assert table.loc["all", "all_crime", 7].verdict == "usual"


def test_a_surge_is_marked_where_it_is_and_calm_days_rarely_are():
    surge = ROWS[(ROWS.offence == "ROBBERY") & (ROWS.district == "3")].tail(12)
    table = days_of(pd.concat([ROWS, surge.assign(occurred_at=ROWS.occurred_at.max())]))
    assert table.loc["3", "robbery", 1].verdict == "above"
    assert set(table.loc["1"].verdict) == {"usual"}
    calm = pd.concat([days_of(ROWS, as_of=days_ago(age)) for age in range(0, 84, 8)], keys=range(11))
    assert (calm.verdict != "usual").groupby(level=[0, 1]).any().mean() < 0.08


def at_address(address, ages, offence="THEFT", cell=5, minute=17):
    ages = np.array(ages)
    when = (
        pd.Timestamp(days_ago(0))
        - pd.to_timedelta(ages, "D")
        + pd.to_timedelta(ages % 23 * 60 + minute, "min")
    )
    x, y = GRID.centroids[cell] + 20
    place = {"cell_id": GRID.cell_ids[cell], "x": x, "y": y, "district": DISTRICTS[cell]}
    return pd.DataFrame(
        {"occurred_at": when, "address": address, "offence": offence, "precision": "time"} | place
    )


def test_chronic_addresses_count_events_of_the_last_year_and_say_which_are_rising():
    others = ROWS[ROWS.luck < 0.3].assign(
        precision="day", address=lambda rows: rows.index.astype(str) + " Elm St"
    )
    planted = [
        at_address("12 Main St", range(2, 480, 6)),
        at_address("12  MAIN ST", range(3, 364, 60), "ASSAULT"),
        at_address("40 Oak Ave", [*range(1, 91, 3), 200, 300], cell=20),
        at_address("9 Shut St", [*range(274, 364), *range(5, 270, 30)], cell=25),
        at_address("7 Party Rd", [9] * 90, "ASSAULT", cell=30),
        at_address("1 Depot Rd", range(1, 300, 2), "TRAFFIC COLLISION", cell=40),
    ]
    known = known_of(pd.concat([others, *planted]), "ROBBERY")
    shut, main, oak = chronic_addresses(known, DISTRICTS, count_by_day(known.coverage, 3)).itertuples()
    assert (main.address.title(), main.incidents, main.trend) == ("12 Main St", 61 + 7, "steady")
    assert (shut.by_quarter, shut.trend) == ([90, 3, 3, 3], "falling")
    assert (main.offences, main.offence_incidents) == (["THEFT", "ASSAULT"], [61, 7])
    assert (oak.by_quarter, oak.trend, oak.district) == ([1, 1, 0, 30], "rising", DISTRICTS[20])
