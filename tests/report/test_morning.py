"""Three mornings of a small city: a quiet one, one with a new flare-up, and one on which it has grown."""

import re
import stat
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

from crimeforecast.errors import InputError
from crimeforecast.report.text.morning import Mornings
from crimeforecast.store import open_state
from tests.support.operations import YESTERDAY
from tests.support.outputs import City
from tests.support.pages import Page, assert_whole
from tests.support.smtp import PASSWORD, mail_server
from tests.support.sprees import HOUSES, with_spree

TODAY = YESTERDAY + timedelta(1)
EMAIL = """
[email]
host = "127.0.0.1"
port = {port}
ca_file = "ca.pem"
username = "analyst"
sender = "analysis@example.org"
to = "chief@example.org"
[[email.morning]]
to = "analyst@example.org"
[[email.morning]]
to = "sergeant@example.org"
district = "{district}"
"""


def morning(city, name="morning.html"):
    return Page(city.out / "reports" / name)


@pytest.fixture(scope="module")
def mornings(tmp_path_factory):
    """The city on the third, the text of the first two pages, and the flare-up's cases."""
    city = City.simulate(tmp_path_factory.mktemp("city"), end=TODAY)
    city.configure("[patrol]\ncars = { night = 1 }\nminutes = 120")
    whole, texts = city.incidents, []
    city.incidents = whole[whole.occurred < pd.Timestamp(TODAY - timedelta(2))]
    texts.append(morning(city.run()).text)
    city.incidents = whole[whole.occurred < pd.Timestamp(YESTERDAY)]
    cases = with_spree(city, TODAY)
    texts.append(morning(city.run()).text)
    city.incidents = pd.concat([whole, cases])
    cases = pd.concat([cases, with_spree(city, TODAY, ages=[1])])
    return city.run(), texts, cases


def test_a_flare_up_is_new_once_and_then_says_how_it_has_grown(mornings):
    city, (quiet, new), _ = mornings
    assert "A quiet morning: no flare-ups" in quiet and "Quarry" not in quiet
    assert "Nothing is known yet after" in quiet and "Yesterday:" not in quiet
    assert "1 new flare-up" in new and "Robbery New 4100 to 4200 blocks of Quarry Rd" in new
    text, day = morning(city).text, city.sql("FROM recent_days WHERE district IS NULL AND days = 1")
    assert "More incidents in 1 flare-up" in text and "Robbery More" in text
    assert f"Yesterday: {day.incidents[day.category == 'all_crime'].item()} incident" in text
    assert re.search(r"Mostly from \d\d:00 to \d\d:00", text)
    assert "More incidents in 1 flare-up" in morning(city, "index.html").text


def test_only_its_own_district_is_told_and_its_car_goes_there(mornings):
    city = mornings[0]
    [district] = city.sql("FROM flare_ups").district
    pages = {
        path: page for path, page in assert_whole(city.out / "reports").items() if "morning-" in path.name
    }
    [told] = [page for page in pages.values() if "Quarry Rd" in page.text]
    assert len(pages) > 2 and f"{district} ·" in told.text
    assert "A stop is planned on the night shift." in told.text
    [car] = [link["href"] for tag, link in told.tags if tag == "a" and "car-1" in link["href"]]
    assert "Flare-up. Robbery: " in Page(told.path.parent / car).text


def test_yesterdays_stops_and_places_gone_quiet_are_told_to_their_own_district(mornings, tmp_path):
    city = mornings[0].copy(tmp_path / "city")
    with open_state(city.out) as store:
        best = store.records("hotspots")[0]
        stop = {name: best[name] for name in ("forecast", "district", "label")} | {"planned_minutes": 10}
        store.insert("stops_made", day=YESTERDAY, outcome="made", minutes=12, **stop)
        store.insert("stops_made", day=YESTERDAY, outcome="missed", minutes=0, **stop)
        store.connection.execute(
            "UPDATE tonight SET trend = 'falling', expected = usual / 4 WHERE hotspot_id = ?",
            [best["hotspot_id"]],
        )
        written = Mornings(store)
        other = min({row["district"] for row in store.records("cells")} - {best["district"], None})
        area, own, others = (written.of(district) for district in (None, best["district"], other))
    assert area.stops_made == own.stops_made and others.stops_made == []
    assert own.stops_made[0] == "1 of 2 planned stops was made, for 12 minutes against 20 planned."
    assert f"{best['label']} (−75%)" in own.hotspot_trends[0] and best["label"] not in str(
        others.hotspot_trends
    )


def test_cases_are_on_the_analysts_closed_page_and_nowhere_else(mornings):
    city, _, cases = mornings
    own = Page(city.out / "internal/morning.html")
    private = [*HOUSES, *map(str, cases.id)]
    assert all(each in own.text for each in [*private, *cases.occurred.dt.strftime("%H:%M")])
    assert "Chronic addresses" in own.text and "→" in own.text
    assert [stat.S_IMODE(path.stat().st_mode) for path in (own.path, own.path.parent)] == [0o600, 0o700]
    for path in (*city.out.glob("reports/**/*.html"), *filter(Path.is_file, city.out.glob("plans/**/*"))):
        text = path.read_text(encoding="utf-8")
        assert not any(each in text for each in HOUSES) and "internal/" not in text, path
    assert not re.search(r"\d\d:(?!00)\d\d|\d\.\d{4}", morning(city).text)
    assert city.sql("FROM duckdb_tables() WHERE table_name = 'chronic_addresses'").empty


def test_the_morning_is_mailed_once_and_only_to_those_who_asked(mornings, tmp_path, monkeypatch):
    monkeypatch.setenv("CRIMEFORECAST_SMTP_PASSWORD", PASSWORD)
    city = mornings[0].copy(tmp_path / "city")
    quiet = min(set(city.sql("FROM cells").district.dropna()) - set(city.sql("FROM flare_ups").district))
    with mail_server(city.path.parent) as inbox:
        city.configure(EMAIL.format(port=inbox.port, district=quiet.upper()))
        city.cli("email")
        city.cli("email")
        mails = {message["To"]: message for _, message in inbox.messages}
        assert len(mails) == len(inbox.messages) == 3
        with pytest.raises(InputError, match=r"morning\.district: there is no district 'Atlantis'"):
            city.configure("Atlantis", instead_of=quiet.upper()).cli("email")
    assert "flare-up" not in mails["chief@example.org"]["Subject"]
    assert f"{quiet}, " in mails["sergeant@example.org"]["Subject"]
    assert "A quiet morning" in mails["sergeant@example.org"]["Subject"]
    area = mails["analyst@example.org"]
    assert "More incidents in 1 flare-up: Robbery, 4100 to 4200 blocks of Quarry Rd" in area["Subject"]
    [picture] = [part for part in area.walk() if part.get_content_type() == "image/png"]
    assert f"cid:{picture['Content-ID'].strip('<>')}" in area.get_body(["html"]).get_content()
    for kind in ("plain", "html"):
        body = area.get_body([kind]).get_content()
        assert "7 incidents from" in body and not any(house in body for house in HOUSES)


def test_forgetting_a_case_reaches_the_analysts_page(mornings, tmp_path):
    city, cases = mornings[0].copy(tmp_path / "city"), mornings[2]
    city.cli("forget", "--id", cases.id.iloc[0])
    assert not (city.out / "internal/morning.html").exists()
    text = Page(city.run().out / "internal/morning.html").text
    assert HOUSES[0] not in text and HOUSES[1] in text


def test_days_that_are_declared_missing_are_mentioned(mornings, tmp_path):
    city = mornings[0].copy(tmp_path / "city")
    first, last = TODAY - timedelta(5), TODAY - timedelta(3)
    city.configure(f'[[coverage]]\ntreat_as = "missing"\nfirst_day = {first}\nlast_day = {last}')
    assert "covers as little as 57% of these days' incidents" in morning(city.run(mail=False)).text
