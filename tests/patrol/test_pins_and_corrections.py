"""Pins, and what becomes of stored plans when a trial, a pin or a withdrawal overtakes them."""

import json
from datetime import date, datetime, timedelta

import geopandas as gpd
import pandas as pd
import pytest
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.errors import InputError
from crimeforecast.pipeline import plan_inputs
from crimeforecast.pipeline.plans import correct_plans
from crimeforecast.store import open_state
from tests.support.outputs import City
from tests.support.pages import MARKUP, Page
from tests.support.sprees import with_spree

DAY = date(2025, 1, 1)  # the data is old, so plans rehearse its as-of day
STOPS = "SELECT s.*, nightly FROM plan_stops AS s JOIN plans USING (plan_id)"


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    city = City.simulate(tmp_path_factory.mktemp("city"), end=DAY)
    city.configure("hotspots = 12", instead_of="hotspots = 5")
    return city.configure("[patrol]\ncars = 1\nminutes = 50").run()


@pytest.fixture
def city(planned, tmp_path):
    return planned.copy(tmp_path / "city")


def start_trial(city, start=DAY):
    words = ["trial", "start", city.path, "--start", start, "--end", start + timedelta(56), "--seed", 1]
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0
    return result


def near_days_off(city, stops):
    """Whether each stop is within 150 m of a place that rests on its day, and is not itself due."""
    days = city.sql("FROM trial_days JOIN trial_places USING (trial_id, hotspot_id)")
    crs = city.sql("FROM area").crs[0]
    days["shape"], shapes = (
        gpd.GeoSeries.from_wkt(list(rows.wkt), crs=4326).to_crs(crs) for rows in (days, stops)
    )
    near = []
    for stop, shape in zip(stops.itertuples(), shapes, strict=True):
        today = days[days.day == stop.day]
        is_due = stop.wkt in set(today.wkt[today.patrol])
        near.append(not is_due and any(shape.distance(off) < 149 for off in today["shape"][~today.patrol]))
    return pd.Series(near, stops.index)


def test_a_pin_at_an_address_is_a_stop_at_its_block_with_its_note_until_its_day(city):
    rows = city.incidents.dropna(subset="lon")
    address = rows.address[rows.address.str.fullmatch(r"[1-9]\d[1-9]\d \w+ \w+")].iloc[0]
    number, street = address.split(" ", 1)
    said = city.cli("pin", address, "--until", DAY + timedelta(1), "--note", f"Rear door {MARKUP}")
    [pin] = city.sql("FROM pins").itertuples()
    assert pin.label == f"{number[:2]}00 block of {street}" and pin.label in said
    assert pin.wkt in set(city.sql("FROM cells").wkt)
    stops = city.sql(f"{STOPS} WHERE pinned")
    assert sorted(stops["shift"]) == ["day", "evening", "night"] and set(stops.wkt) == {pin.wkt}
    pages = [Page(path) for path in city.out.glob("plans/**/*.html")]
    noted = [page for page in pages if f"Pinned. Rear door {MARKUP}" in page.text]
    assert len(noted) == 3 and "img" not in dict(noted[0].tags)
    assert f'href="geo:{pin.lat:.4f},{pin.lon:.4f}' in noted[0].html
    assert not any(address in page.html for page in pages)

    week = json.loads(city.cli("plan", "--days", 3, "--shift", "night", "--district", pin.district, "--json"))
    assert {stop["day"] for stop in week} == {"2025-01-01", "2025-01-02", "2025-01-03"}
    assert [stop["day"] for stop in week if stop["note"]] == ["2025-01-01", "2025-01-02"]
    city.cli("pin", "pin 1", "--remove")
    assert city.sql(f"{STOPS} WHERE pinned").empty


def test_a_skipped_hotspot_leaves_its_plans_and_the_others_stand(city):
    before, best = city.sql("FROM plans"), city.sql("FROM hotspots").iloc[0]
    assert best.wkt in set(city.sql(STOPS).wkt)
    city.cli("pin", "rank 1", "--until", DAY, "--skip")
    assert best.wkt not in set(city.sql(STOPS).wkt)
    after = city.sql("FROM plans")
    assert set(after.plan_id) & set(before.plan_id) == set(before.plan_id[before.district != best.district])
    assert f"Kept off by a pin: {best.label}." in after.notes[after.district == best.district].iloc[0]


@pytest.mark.parametrize(
    ("place", "until", "message"),
    [
        ("rank 99", DAY, "No hotspot on the list"),
        ("17 Nowhere Blvd", DAY, "no hotspot or flare-up"),
        ("-87.0,47.6", DAY, "outside Alder Bay. Give the latitude first"),
        ("1", date(2024, 12, 1), "has passed"),
    ],
)
def test_a_pin_that_cannot_be_placed_is_refused(city, place, until, message):
    with pytest.raises(InputError, match=message):
        city.cli("pin", place, "--until", until)
    assert city.sql("FROM pins").empty


def test_a_trial_corrects_the_plans_of_its_days_and_refuses_pins_on_days_off(city):
    city.cli("plan", "--date", DAY + timedelta(3), "--shift", "night", "--cars", 3, "--minutes", 120)
    city.cli("pin", "rank 2", "--until", DAY + timedelta(9), "--note", "Made before the trial")
    before = city.sql(STOPS)
    assert "hand out their pages again" in start_trial(city).stderr
    after, spoilt = city.sql(STOPS), near_days_off(city, before)
    assert spoilt[before.nightly].any() and spoilt[~before.nightly].any()
    assert not near_days_off(city, after).any()
    due = city.sql(f"FROM trial_days WHERE patrol AND day = '{DAY}'")
    assert set(due.hotspot_id) <= set(after.hotspot_id[after.nightly].dropna())
    for page in city.out.glob("plans/*/**/car-*.html"):
        assert "This plan replaces an earlier one" in Page(page).text
    with pytest.raises(InputError, match="keeps free of extra patrols on 2025-01"):
        city.cli("pin", "rank 1", "--until", DAY + timedelta(20))
    with open_state(city.out) as store:
        assert correct_plans(city.config, store) == 0


def test_a_shift_under_way_keeps_its_past_and_loses_only_its_closed_stops(city, monkeypatch):
    before = city.sql(STOPS)
    evening = before[before["shift"] == "evening"]
    now = evening.arrive.sort_values().iloc[len(evening) // 3].to_pydatetime()
    monkeypatch.setattr(plan_inputs, "planning_time", lambda *_: now)
    start_trial(city)
    after, spoilt = city.sql(STOPS), near_days_off(city, before)
    struck, begun = spoilt & (before.arrive >= now), before["shift"] != "night"
    assert struck[begun].any() and (spoilt & ~struck).any()
    kept = after[after["shift"] != "night"]
    assert set(zip(kept.wkt, kept.arrive, strict=True)) == set(
        before[begun & ~struck][["wkt", "arrive"]].itertuples(index=False, name=None)
    )
    assert not near_days_off(city, after[after.arrive >= now]).any()
    shortened = [text for text in city.sql("FROM plans").notes.map(" ".join) if "called off" in text]
    assert shortened and all("A trial is running: make no extra stops" in text for text in shortened)


def test_the_plans_of_a_withdrawn_list_are_called_off_and_then_made_from_the_new_one(city, monkeypatch):
    monkeypatch.setattr(plan_inputs, "planning_time", lambda *_: datetime(2025, 1, 1, 6))
    with open_state(city.out) as store:
        store.execute("forecast/withdraw", list_id=1, day=DAY, because="A desk was found.")
        assert correct_plans(city.config, store) == len(store.records("plans"))
        assert not store.records("plan_stops")
        store.set_fingerprint("forecasts", "")
    plans = city.run().sql("FROM plans")
    assert set(plans.list_id) == {2} and set(city.sql(STOPS).plan_id) == set(plans.plan_id)


def test_a_place_whose_stops_were_missed_is_favoured(city):
    def visits(store):
        listed, found = plan_inputs.list_in_force(city.config, store, None), []
        for day in (DAY + timedelta(later) for later in range(1, 7)):
            planner = plan_inputs.day_planner(store, listed, day)
            found += [
                stop["hotspot_id"]
                for shift in (0, 1)
                for stop in planner.plan(shift, None, cars=1, minutes=50).stops
            ]
        return found

    with open_state(city.out) as store:
        before = visits(store)
        rare = min(set(before), key=lambda each: (before.count(each), each))
        stop = {"forecast": "violence", "day": DAY, "hotspot_id": rare}
        store.insert("stops_made", outcome="unknown", **stop)
        assert visits(store) == before
        store.insert("stops_made", outcome="missed", **stop)
        assert visits(store).count(rare) > before.count(rare) + 2


def test_a_new_flare_up_corrects_the_nightly_plans_that_will_stop_there_and_no_others(city):
    city.cli("plan", "--shift", "night", "--cars", 4, "--minutes", 120)
    before = city.sql("FROM plans")
    with_spree(city, DAY, ages=(1, 1, 2, 2, 3, 4, 5))
    after, stops = city.run().sql("FROM plans"), city.sql(f"{STOPS} WHERE flare_up_id IS NOT NULL")
    changed = set(after.plan_id) - set(before.plan_id)
    assert changed and changed == set(stops.plan_id) and stops.nightly.all()
    assert stops.flare_up.str.startswith("Robbery: 7 incidents").all()


def test_a_plan_drops_a_flare_up_whose_rows_were_forgotten(city):
    spree = with_spree(city, DAY, ages=(1, 1, 2, 2, 3, 4, 5))
    assert len(city.run().sql(f"{STOPS} WHERE flare_up_id IS NOT NULL"))
    city.cli("forget", "--where", f"id >= {spree.id.min()}")
    assert city.run().sql(f"{STOPS} WHERE flare_up_id IS NOT NULL").empty
    assert city.sql("FROM plans").notes.map(" ".join).str.contains("no longer stands").any()
