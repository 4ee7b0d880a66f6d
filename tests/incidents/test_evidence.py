"""An event with many rows is one piece of evidence, and no total changes."""

import numpy as np
import pandas as pd
import pytest

from crimeforecast.features.rates import Bands
from tests.support.known import END, GRID, days_ago, known_of, town_rows

TOWN = town_rows(days=400).assign(precision="time", id_hash=np.uint32(0), count=1)
TOWN["occurred_at"] += pd.to_timedelta(np.random.default_rng(0).integers(1440, size=len(TOWN)), "min")
X = 10.0  # no other row lies here


def event(time="21:37", rows=15, **columns):
    first = {
        "occurred_at": pd.Timestamp(f"{days_ago(30)} {time}"),
        "x": X,
        "y": X,
        "cell_id": GRID.cell_ids[0],
    }
    return TOWN.iloc[[0] * rows].assign(**first | columns).astype({"id_hash": np.uint32})


def evidence(rows, town=TOWN, as_of=END):
    events = known_of(pd.concat([town, rows]), as_of=as_of).history.events
    there = events.x < 100
    return events.evidence[there].sum(), events.count[there].sum()


@pytest.mark.parametrize(
    ("rows", "pieces"),
    [
        (event(), 1),
        (event("22:00", id_hash=range(1, 16)), 1),
        (event("00:00", precision="day", id_hash=7, x=X + np.arange(15)), 1),
        (event("12:00", id_hash=[7] * 10 + [8] * 5), 2),
        (event("00:00", precision="day"), 15),
        (event("12:00"), 15),
        (event(x=X + np.arange(15)), 15),
        (event(rows=1, count=15), 1),
        (event("00:00", rows=1, count=15, precision="day", id_hash=7), 15),
    ],
)
def test_rows_are_one_event_by_id_and_time_or_by_position_and_true_minute(rows, pieces):
    assert evidence(rows) == (pieces, 15)


def test_a_minute_that_a_feed_uses_for_unknown_times_joins_nothing():
    piled = TOWN.occurred_at.mask(TOWN.luck < 0.3, TOWN.occurred_at.dt.normalize() + pd.Timedelta("19h"))
    assert evidence(event("19:00"), TOWN.assign(occurred_at=piled)) == (15, 15)


def test_an_event_stands_until_all_of_it_is_retracted():
    assert evidence(event(rows=4, count=[1, 1, 1, -1])) == (1, 2)
    assert evidence(event(rows=4, count=[1, -1, 1, -1])) == (0, 0)


def test_the_row_that_was_reported_first_is_the_evidence():
    rows = event(reported_at=pd.to_datetime([days_ago(5)] * 14 + [days_ago(29)]))
    history = known_of(pd.concat([TOWN, rows])).history.before(days_ago(10))
    assert list(history.events.evidence[history.events.x == X]) == [1]


def test_models_see_an_event_once_and_plain_counts_see_every_row():
    without, with_event = (known_of(rows).history for rows in (TOWN, pd.concat([TOWN, event()])))
    for every_row, added in ((False, 1), (True, 15)):
        before, after = (
            Bands(each, END, len(GRID), every_row=every_row).net.sum() for each in (without, with_event)
        )
        assert after - before == added
