"""A records system exports night after night, in each usual way, and the history must end up as the truth."""

import numpy as np
import pandas as pd
import pytest

from tests.support.deliveries import MemoryLog
from tests.support.departments import as_set, reports

DAY = pd.Timedelta(days=1)
DAYS, NIGHTS = 420, 8
END = pd.Timestamp("2020-01-01") + DAYS * DAY
EXPORTS = {
    "everything": lambda cases, night: cases.told < night,
    "rolling": lambda cases, night: (cases.told < night) & (cases.date >= night - 60 * DAY),
    "lately reported": lambda cases, night: (cases.told < night) & (cases.told >= night - 21 * DAY),
    "new": lambda cases, night: (cases.told < night) & (cases.told >= night - DAY),
    "new or edited": lambda cases, night: (
        EXPORTS["new"](cases, night) | ((cases.edited < night) & (cases.edited >= night - DAY))
    ),
}
IDS = {
    "lasting": lambda rows: rows.id,
    "yearly": lambda rows: rows.number,
    "row numbers": lambda rows: np.arange(len(rows)) + 1,
    "none": lambda rows: None,
}


def records(daily, seed):
    """Cases that are reported late, and later edited or deleted."""
    cases, random = reports(int(daily * DAYS), DAYS, seed), np.random.default_rng(seed)

    def later(start, share, mean_days):
        wait = pd.to_timedelta(np.ceil(random.exponential(mean_days, len(cases))), "D")
        return (start + wait).where(random.random(len(cases)) < share)

    told = later(cases.date, 0.3, 10).fillna(cases.date)
    number = cases.groupby(cases.date.dt.year).cumcount() + 1
    return cases.assign(told=told, edited=later(told, 0.25, 8), deleted=later(told, 0.03, 8), number=number)


def as_on(cases, night):
    cases = cases.assign(offence=cases.offence.mask(cases.edited < night, "FRAUD"))
    return cases[(cases.told < night) & ~(cases.deleted < night)]


def export(rows, ids):
    return rows[["date", "offence", "lon", "lat"]].assign(id=IDS[ids](rows))


@pytest.mark.parametrize(
    ("kind", "ids"),
    # Without an id that lasts, an edit that comes alone cannot be told from a second offence.
    [
        (kind, ids)
        for kind in EXPORTS
        for ids in IDS
        if kind != "new or edited" or ids in ("lasting", "yearly")
    ],
)
def test_no_night_is_held_and_the_history_is_exact(kind, ids):
    seed = len(kind) + len(ids)
    cases = records(daily=15 if seed % 2 else 2, seed=seed)
    truth = as_on(cases, END - NIGHTS * DAY)
    history = MemoryLog(export(truth, ids), **({} if ids == "none" else {"id": "id"}))
    for night in pd.date_range(end=END, periods=NIGHTS):
        if len(rows := as_on(cases[EXPORTS[kind](cases, night)], night)):
            assert history.receive(export(rows, ids)) is None
            truth = pd.concat([truth.drop(rows.index, errors="ignore"), rows])
    standing = as_set(truth[~(truth.deleted < END)])
    # Only an export of everything shows each deletion.
    assert standing <= history.rows() <= (standing if kind == "everything" else as_set(truth))


@pytest.mark.parametrize("accept", [False, True])
def test_a_late_report_among_new_ones_withdraws_nothing(accept):
    rows = reports(3000, days=300)
    late, stored = rows.iloc[[-50]], rows[:-10].drop(rows.index[-50])
    history = MemoryLog(stored)
    assert history.receive(pd.concat([late, rows[-10:]]), accept=accept) is None
    assert history.rows() == as_set(rows)


@pytest.mark.parametrize("days", [30, 200, 600])
def test_another_extract_of_the_same_town_is_held(days):
    history, other = MemoryLog(reports(3000), id="id"), reports(3000, seed=1)
    other = other[other.date > other.date.max() - days * DAY]
    assert "others in their place" in history.receive(other.assign(id="X" + other.id))


@pytest.mark.parametrize("part", [7, 16])
def test_loss_is_judged_against_all_that_was_ever_held(part):
    rows = reports(6000)
    history, said = MemoryLog(rows, id="id"), []
    for night in range(5):
        rows = rows.sample(frac=1 - 1 / part, random_state=night).sort_index()
        said.append(history.receive(rows) or history.verdict.notices)
    assert history.rows().total() >= 0.9 * 6000
    assert all(said[1:]) and "lacks" in said[-1]


def test_a_look_alike_with_an_id_of_its_own_is_another_incident():
    rows = reports(2000, days=200).assign(date=lambda rows: rows.date.dt.normalize())
    history, tonight = (
        MemoryLog(rows[:-10], id="id"),
        pd.concat([rows.iloc[[-40]].assign(id="late"), rows[-10:]]),
    )
    assert history.receive(tonight) is None and history.rows().total() == 2001


def test_rows_with_only_a_day_and_an_address_are_told_apart_by_it():
    rows = reports(3000, days=200).assign(date=lambda rows: rows.date.dt.normalize())[
        ["date", "offence", "address"]
    ]
    history = MemoryLog(rows[:2500], x=None, y=None, address="address")
    for delivery in (rows[2000:2800], rows[2300:]):
        assert history.receive(delivery) is None
    assert len(history.current()) == 3000
    assert history.receive(rows[2900::2], rows[2901::2]) is None and len(history.current()) == 3000


def test_a_file_of_many_edited_rows_withdraws_nothing_even_when_reconciled():
    rows = reports(3000)
    history = MemoryLog(rows, id="id")
    history.receive(rows[rows.offence == "THEFT"].assign(offence="LARCENY"), accept=True)
    assert history.verdict.fault is None
    assert history.rows() == as_set(rows.replace("THEFT", "LARCENY"))


def test_rows_stay_where_a_day_or_two_came_in_part():
    rows = reports(6000)
    history = MemoryLog(rows, id="id")
    assert history.receive(rows.drop(rows.index[3000:3015])) is None
    assert history.rows() == as_set(rows) and "months_withdrawn" in history.verdict.notices
