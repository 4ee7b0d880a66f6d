"""Flare-ups in a town of 4 km where nothing clusters, but for what each test plants."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import shapely

from crimeforecast.flare_ups import lattice, record
from crimeforecast.flare_ups.cases import recent_cases
from crimeforecast.flare_ups.identity import Shown, identities
from crimeforecast.flare_ups.scan import Scanner
from crimeforecast.flare_ups.wording import blocks_of, busiest_times, name_of
from crimeforecast.grid import build_grid
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.incidents.table import Incidents

END = date(2024, 10, 1)
GRID = build_grid(shapely.box(0, 0, 4000, 4000), "EPSG:32615", 150)
OFFENCES = ["BURGLARY", "ROBBERY", "SHOPLIFTING", "THEFT FROM VEHICLE"]


def rows_of(offence, ages, x, y, **more):
    minutes = np.random.default_rng(len(ages)).integers(30, 700, len(ages))
    times = pd.Timestamp(END) - pd.to_timedelta(ages, "D") + pd.to_timedelta(minutes, "min")
    return pd.DataFrame({"offence": offence, "occurred_at": times, "x": x, "y": y, "count": 1} | more)


def calm(a_day=6, days=1200, seed=0):
    rng, rows = np.random.default_rng(seed), int(a_day * days)
    return rows_of(
        rng.choice(OFFENCES, rows), rng.integers(1, days + 1, rows), *rng.uniform(0, 4000, (2, rows))
    )


def spree(offence="BURGLARY", ages=(6, 4, 3, 1), x=1000.0, apart=30, **more):
    return rows_of(offence, list(ages), x + apart * np.arange(len(ages)), 2000.0, **more)


def known_of(*parts, as_of=END):
    rows = pd.concat(parts, ignore_index=True)
    usual = {"source": "police", "address": None, "district": None, "precision": "time"}
    usual |= {"ended_at": pd.NaT, "reported_at": pd.NaT}
    rows = rows.assign(**{name: value for name, value in usual.items() if name not in rows})
    rows["cell_id"] = GRID.cell_ids[GRID.locate(rows.x.to_numpy(), rows.y.to_numpy())]
    return Known(Incidents.of(rows, GRID, END + timedelta(100)), Counted(("ROBBERY",)), as_of)


def flare_ups(*parts, as_of=END):
    """The cases of each near the street where sprees are planted, in the calm town with `parts` added."""
    known = known_of(calm(), *parts, as_of=as_of)
    cases = recent_cases(known, 1095)
    found = [
        known.incidents.rows.take(cases.row[each.cases]) for each in Scanner(cases).on(as_of.toordinal())
    ]
    return [rows for rows in found if rows.x.between(800, 1700).any() and rows.y.between(1800, 2200).any()]


def test_counts_in_circles_agree_with_measuring_every_distance():
    rng = np.random.default_rng(0)
    kind, steps = rng.integers(0, 3, 2000), rng.integers(0, 60, (2, 2000))
    keys = lattice.keys_of(kind, *(steps * lattice.STEP_M))
    for radius in (2, 6, 8):
        near = ((steps[:, :50, None] - steps[:, None]) ** 2).sum(axis=0) <= radius * (radius + 1)
        counted = lattice.count_within(np.sort(keys), keys[:50], radius)
        assert counted.tolist() == (near & (kind[:50, None] == kind)).sum(axis=1).tolist()
        centres, members = np.unique(lattice.circles_around(keys, radius)[0], return_counts=True)
        assert members.tolist() == lattice.count_within(np.sort(keys), centres, radius).tolist()


@pytest.mark.parametrize("a_day", [1, 6])
def test_a_calm_town_has_none_on_most_mornings(a_day):
    scanner = Scanner(recent_cases(known_of(calm(a_day)), 1200))
    mornings = range(END.toordinal() - 240, END.toordinal(), 4)
    assert np.mean([bool(scanner.on(morning)) for morning in mornings]) < 0.25


def test_a_spree_is_found_whatever_is_forecast_and_then_ends():
    assert flare_ups() == []
    [cases] = flare_ups(spree())
    assert set(spree().occurred_at) <= set(cases.occurred_at) and set(cases.offence) == {"BURGLARY"}
    assert flare_ups(spree(ages=(11, 9, 8, 6))) == []


def test_a_flare_up_holds_still_on_days_with_no_news():
    sizes = [
        [len(cases) for cases in flare_ups(spree(ages=np.array([4, 3, 1]) + quiet, apart=10))]
        for quiet in range(5)
    ]
    assert sizes == [[3], [3], [3], [3], []]


def test_one_house_burgled_again_and_again_is_a_flare_up():
    assert len(flare_ups(spree(apart=0))) == 1


def test_a_run_along_a_street_is_one_flare_up():
    ends = [spree(ages=(6, 5, 4, 2, 1), x=x, apart=0) for x in (1000, 1480)]
    [cases] = flare_ups(*ends, spree(ages=(3, 2), x=1150, apart=180))
    assert len(cases) >= 12


def test_a_label_flares_up_where_its_category_is_always_busy():
    rng = np.random.default_rng(1)
    shops = rows_of("SHOPLIFTING", rng.integers(1, 1200, 900), rng.uniform(1000, 1080, 900), 2000.0)
    assert flare_ups(shops) == []
    [cases] = flare_ups(shops, spree("THEFT FROM VEHICLE"))
    assert set(cases.offence) == {"THEFT FROM VEHICLE"}


def test_a_citywide_surge_is_no_flare_up():
    cases = recent_cases(known_of(calm(), calm(a_day=100, days=7, seed=5)), 1095)
    assert sum(len(each.cases) for each in Scanner(cases).on(END.toordinal())) < 0.05 * 700


@pytest.mark.parametrize(
    "rows",
    [
        spree(apart=0).assign(occurred_at=pd.Timestamp(END) - pd.Timedelta("30h17min")),
        spree(id_hash=77, apart=5).assign(occurred_at=pd.Timestamp(END) - pd.Timedelta("30h17min")),
        pd.concat([spree(), spree()[:2].assign(count=-1)]),
        spree("DOMESTIC ASSAULT"),
        pd.concat([spree(apart=0), spree("DOMESTIC ASSAULT", ages=range(30, 300, 30), apart=0)]),
        spree(ages=(20, 19, 18, 17), ended_at=pd.Timestamp(END - timedelta(1))),
        spree(reported_at=pd.Timestamp(END + timedelta(1))),
    ],
    ids=[
        "one event",
        "one id",
        "retracted",
        "domestic",
        "a protected home",
        "long windows",
        "not yet reported",
    ],
)
def test_what_is_no_run_of_incidents_makes_none(rows):
    assert flare_ups(rows.assign(id_hash=rows.get("id_hash", 0))) == []


def test_a_late_report_is_news_when_it_comes():
    assert len(flare_ups(spree(ages=(9, 8, 7, 6), reported_at=pd.Timestamp(END - timedelta(1))))) == 1


def test_only_flare_ups_that_have_gone_on_draw_cars():
    places = 200 + (730 * np.arange(80).reshape(2, 40)) % 3300  # each far from the one before
    runs = [
        spree("BURGLARY", 14 * n + np.array([18, 17, 16, 15, 12, 10]), x) for n, x in enumerate(places[0])
    ]
    bursts = [spree("ROBBERY", 14 * n + np.array([18, 17, 16, 15]), x) for n, x in enumerate(places[1])]
    cases = recent_cases(known_of(calm(), *runs, *bursts), 1200)
    table = record.judge(record.replay_flare_ups(cases, END.toordinal()))
    burglary, robbery, fraud = (record.outlook(kind, table) for kind in ("burglary", "robbery", "fraud"))
    assert burglary[0] and "tend to go on" in burglary[1]
    assert not robbery[0] and "have not" in robbery[1]
    assert "too few" in fraud[1]


@pytest.mark.parametrize(
    ("flare_ups", "incidents", "usual", "draws_cars", "words"),
    [
        (10, 1, 0.3, True, "too few"),
        (10, 0, 0.3, True, "too few"),
        (2, 0, 0.7, True, "too few"),
        (1, 0, 20.0, True, "too few"),
        (1, 1, 0.05, True, "too few"),
        (10, 5, 0.3, True, "tend to go on"),
        (16, 0, 0.9, False, "have not"),
        (300, 440, 400.0, False, "have not"),
    ],
)
def test_a_thin_record_is_no_verdict(flare_ups, incidents, usual, draws_cars, words):
    table = record.judge(np.tile([flare_ups, incidents, usual], (len(record.CATEGORIES), 1)))
    draws, sentence = record.outlook("burglary", table)
    assert draws == draws_cars and words in sentence


def test_a_flare_up_keeps_its_id_only_with_its_kind_ground_and_days():
    here, there = shapely.box(0, 0, 300, 150), shapely.box(900, 0, 1050, 150)
    old = {"flare_up_id": 4, "since": END - timedelta(3), "last_day": END - timedelta(4), "category": "theft"}
    shown = Shown(
        pd.DataFrame([old | {"offence": "SHOPLIFTING", "wkt": GRID.to_wkt(np.array([here]))[0]}]), 9
    )

    def id_of(offence="SHOPLIFTING", shape=here, age=8):
        rows = pd.DataFrame([{"category": "theft", "offence": offence, "first_day": END - timedelta(age)}])
        return tuple(identities(rows, np.array([shape]), shown, GRID, END).loc[0, ["flare_up_id", "status"]])

    assert id_of() == id_of("theft") == id_of(shape=here.buffer(150)) == (4, "continuing")
    assert id_of("THEFT FROM VEHICLE") == id_of(shape=there) == id_of(age=3) == (9, "new")


def test_cases_are_told_by_blocks_and_spans_of_time():
    times = pd.to_datetime(["2024-09-13 23:10", "2024-09-14 01:30", "2024-09-21 00:40", "2024-09-28 02:15"])
    cases = pd.DataFrame({"occurred_at": times, "ended_at": pd.NaT, "precision": "time"})
    cases["address"] = ["512 ELM ST", "538 ELM ST APT 4", "707 ELM ST", "21 OAK AVE"]
    cases["day"] = [time.toordinal() for time in times]
    assert name_of(blocks_of(cases)) == "500 to 700 blocks of Elm St"
    assert busiest_times(cases) == {"weekdays": [4, 5], "peak_start_hour": 22, "peak_end_hour": 4}
    assert busiest_times(cases.assign(occurred_at=times.normalize()))["peak_start_hour"] is None
    assert busiest_times(cases.assign(ended_at=times + pd.Timedelta("20h")))["peak_start_hour"] is None
