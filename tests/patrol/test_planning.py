"""From a run to the view, the briefing, `plan` and the nightly mail."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from queue import Queue
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from typer.testing import CliRunner

from crimeforecast.cli import app, planning
from crimeforecast.errors import InputError
from crimeforecast.store import locked, open_published, open_state
from tests.support.operations import YESTERDAY
from tests.support.outputs import City
from tests.support.pages import MARKUP, Page, add_markup
from tests.support.smtp import PASSWORD, mail_server

PATROL = "[patrol]\ncars = { night = 2 }\nminutes = 40\n"
EMAIL = """
[email]
host = "127.0.0.1"
port = {port}
ca_file = "ca.pem"
username = "analyst"
sender = "analysis@example.org"
operator = "operator@example.org"
[[email.recipients]]
to = "sergeant@example.org"
district = {district}
"""


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    city = add_markup(City.simulate(tmp_path_factory.mktemp("city"), end=YESTERDAY))
    return city.configure(f'harm = {{ robbery = 100, asault = 9, "*" = 2 }}\n{PATROL}').run()


@pytest.fixture
def city(published, tmp_path):
    return published.copy(tmp_path / "city")


def plan(city, *more, **changed):
    options = {"date": YESTERDAY + timedelta(2), "shift": "Night", "cars": 2, "minutes": 50} | changed
    return city.cli("plan", *(f"--{name}={value}" for name, value in options.items()), *more)


def test_the_shifts_add_up_to_each_hotspot_and_the_list_is_ranked_by_harm(published):
    listed = published.sql("FROM hotspots").set_index("hotspot_id")
    shifts = published.sql("FROM hotspot_shifts").groupby("hotspot_id")
    assert set(shifts.size()) == {21}
    pd.testing.assert_frame_equal(
        shifts[["expected", "harm"]].sum(), listed[["expected", "harm"]].sort_index(), check_index_type=False
    )
    assert listed.harm.is_monotonic_decreasing
    assert (listed.harm / listed.expected).between(2, 100).all()
    text = Page(next(published.out.glob("reports/briefing-*.html"))).text
    for words in (
        "Ranked by expected harm",
        "apply to no counted offence: asault.",
        "Fri, night",
        "worth a visit",
        "hotspots of each shift",
        "Quieter Busier",
    ):
        assert words in text


def test_a_plan_is_the_same_in_the_table_the_json_the_view_and_the_pages(city):
    plan(city, cars=3)
    stops = json.loads(plan(city, "--json"))
    assert stops == json.loads(plan(city, "--json"))
    stored = city.sql("FROM plan_stops SEMI JOIN (FROM plans WHERE NOT nightly) USING (plan_id)")
    assert stored.hotspot_id.tolist() == [stop["hotspot_id"] for stop in stops]
    assert stored.groupby("car").district.nunique().tolist() == [1, 1]
    pages, table = sorted(city.out.glob("plans/*/*/car-*.html")), plan(city)
    assert [page.name for page in pages] == ["car-1.html", "car-2.html"]
    for stop in stops:
        page = Page(pages[stop["car"] - 1])
        assert stop["arrive"][11:16] in page.text and stop["arrive"][11:16] in table
        assert MARKUP in page.text and "img" not in dict(page.tags)
    assert "most deserve these hours" in table


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"cars": 0}, "1 to 50 cars"),
        ({"minutes": 9}, "the shortest stop takes 10"),
        ({"minutes": 481}, "do not fit in a shift of 480"),
        ({"shift": "nite"}, "Did you mean 'night'"),
        ({"date": "2001-01-01"}, "outside the list in force"),
        ({"district": "Atlantis"}, "district named 'Atlantis'"),
        ({"forecast": "zzz"}, "Name a published forecast"),
    ],
)
def test_what_cannot_be_planned_is_refused(published, changed, message):
    with pytest.raises(InputError, match=message):
        plan(published, **changed)


def test_a_district_without_a_hotspot_is_planned_from_its_own_best_places(city):
    city.configure("hotspots = 1", instead_of=f"hotspots = {city.config.forecasts[0].hotspots}")
    city.configure("minutes = 30", instead_of="minutes = 40").run()  # or the plans made already would stand
    below = city.sql("FROM district_places")
    assert set(city.sql("FROM plans").district) == {*below.district, *city.sql("FROM hotspots").district}
    stored = city.sql("FROM plan_stops WHERE hotspot_id IS NULL")
    assert set(stored.district) == set(below.district) and set(stored.wkt) <= set(below.wkt)

    district = below.district[0]
    stops = json.loads(plan(city, "--json", district=district))
    assert {(stop["district"], stop["hotspot_id"], stop["rank"]) for stop in stops} == {
        (district, None, None)
    }
    a_shift = below.set_index("label").expected[stops[0]["label"]] / (3 * 365)
    assert 0.3 < stops[0]["expected"] / a_shift < 3
    text = Page(next(city.out.glob("plans/*/*/car-1.html"))).text
    assert "its own best places" in text and "rank" not in text
    assert all(stop["rank"] == 1 for stop in json.loads(plan(city, "--json")))


def test_a_date_in_another_form_is_told_the_right_one(published):
    said = CliRunner().invoke(app, ["plan", str(published.path), "--date=3/7/2025"])
    assert said.exit_code == 2 and "year-month-day" in said.output


def test_other_shifts_need_a_new_run(city):
    city.configure('[shifts]\nnight = "19:00"\nday = "07:00"')
    with pytest.raises(InputError, match="No forecast for these shifts"):
        plan(city)


def test_a_plan_made_during_a_run_is_given_at_once_and_stored_afterwards(city, monkeypatch):
    printed = Queue()
    monkeypatch.setattr(planning, "print_lines", lambda *lines, **_: printed.put(" ".join(lines)))
    with ThreadPoolExecutor() as other:
        with locked(city.out):
            command = other.submit(plan, city)
            while "Waiting" not in printed.get(timeout=60):
                pass
            assert len(list(city.out.glob("plans/*/*/car-*.html"))) == 2
        command.result()
    with open_published(city.out) as store:
        assert len(store.records("plans", nightly=False)) == 1


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("{ nite = 2 }", "Did you mean 'night'"),
        ("-1", "patrol.cars"),
        ('1\nforecast = "zzz"', "patrol.forecast"),
    ],
)
def test_a_wrong_patrol_table_is_refused_on_loading(city, new, message):
    with pytest.raises(InputError, match=message):
        _ = city.configure(new, instead_of="{ night = 2 }").config


def test_each_district_is_mailed_its_own_plans_once_and_never_a_replays(city, monkeypatch):
    monkeypatch.setenv("CRIMEFORECAST_SMTP_PASSWORD", PASSWORD)
    plans = city.sql("FROM plans")
    now = datetime.now(ZoneInfo(city.config.area.timezone))
    assert set(plans.day.dt.date) == {(now + timedelta(hours=17)).date()}  # the next to reach 07:00
    assert (set(plans["shift"]), plans.district.is_unique, len(plans) > 1) == ({"night"}, True, True)

    def letters():
        return [message for _, message in inbox.messages if "patrol plans" in message["Subject"]]

    with mail_server(city.path.parent) as inbox:
        city.configure(EMAIL.format(port=inbox.port, district=json.dumps(plans.district[0]))).run().run()
        [letter] = letters()
        stops = city.sql("FROM plan_stops")
        body = letter.get_body().get_content()
        assert [label in body for label in stops.label] == list(stops.district == plans.district[0])
        assert [part.get_content_subtype() for part in letter.iter_attachments()] == ["html", "html", "csv"]

        city.configure("minutes = 30", instead_of="minutes = 40").run()
        assert [each["Subject"].startswith("[Correction]") for each in letters()] == [False, True]

        # A pin that is taken back restores the plan, which its reader has had before and must have again.
        pinned = stops.label[stops.district == plans.district[0]].iloc[0]
        for change in (("--until", YESTERDAY + timedelta(9), "--skip"), ("--remove",)):
            city.cli("pin", pinned, *change)
            city.cli("email")
        assert len({each["Message-ID"] for each in letters()}) == 4
        assert letters()[3]["Message-ID"].startswith(letters()[1]["Message-ID"].split("@")[0])

        with open_state(city.out) as store:
            store.connection.execute("UPDATE hotspot_lists SET replay = true; UPDATE plan_visits SET car = 9")
        city.cli("email")
        assert len(letters()) == 4
