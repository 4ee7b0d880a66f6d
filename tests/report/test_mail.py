import asyncio
import email
import json
import re
import shutil
import subprocess
import sys
from datetime import timedelta
from email import policy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from crimeforecast.config import load_config
from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.report.mail import journal, server
from crimeforecast.report.mail.sending import mail_failure
from crimeforecast.store import open_state
from tests.support.operations import YESTERDAY
from tests.support.outputs import City
from tests.support.smtp import PASSWORD, mail_server

FIRST = YESTERDAY - timedelta(40)  # the first list's day: only a list whose period runs is mailed
CHIEF, DEPUTY = "chief@example.org", "deputy@example.org"
EMAIL = """
[email]
host = "127.0.0.1"
port = {port}
ca_file = "ca.pem"
username = "analyst"
sender = "Crime Analysis <analysis@example.org>"
to = ["chief@example.org", "deputy@example.org"]
"""


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Its feed has 40 more days in later.parquet."""
    city = City.simulate(tmp_path_factory.mktemp("city"), end=YESTERDAY)
    rows = city.incidents
    rows.to_parquet(city.path.with_name("later.parquet"))
    city.incidents = rows[rows.occurred < str(FIRST)]
    return city.run()


@pytest.fixture
def city(published, tmp_path, monkeypatch):
    monkeypatch.setenv("CRIMEFORECAST_SMTP_PASSWORD", PASSWORD)
    return published.copy(tmp_path / "city")


@pytest.fixture
def inbox(city):
    with mail_server(city.path.parent) as inbox:
        city.configure(EMAIL.format(port=inbox.port))
        yield inbox


def logged(city):
    return city.sql("SELECT recipient, outcome FROM mail_log ORDER BY attempted_at").to_numpy().tolist()


def advance(city, days):
    rows = pd.read_parquet(city.path.with_name("later.parquet"))
    city.incidents = rows[rows.occurred < str(FIRST + timedelta(days))]
    city.run()


def test_a_run_mails_once_and_keeps_what_it_sent(city, inbox):
    city.run().run().cli("email")
    assert inbox.recipients == [CHIEF, DEPUTY]
    assert logged(city) == [[CHIEF, "sent"], [DEPUTY, "sent"]]

    message = inbox.messages[0][1]
    parts = {part.get_filename() or part.get_content_type(): part for part in message.walk()}
    html, text = parts["text/html"].get_content(), parts["text/plain"].get_content()
    assert re.fullmatch(
        rf"\[Simulated] Alder Bay: Violence, 5 hotspots for .*{FIRST.year}.*", message["Subject"].strip()
    )
    assert f"cid:{parts['map.png']['Content-ID'].strip('<>')}" in html
    assert parts["map.png"].get_content().startswith(b"\x89PNG")
    assert not re.search("<script|<svg|<style|<link|<div|https?:", html)
    assert all(label in html and label in text for label in city.sql("FROM hotspots").label)
    assert not set(city.incidents.address) & set(re.findall(r"\d+ \w+ \w+", text))
    kept = city.out / "reports" / city.sql("FROM mail_log").report[0]
    # A mail cannot be brought up to date, so it never says that its list is in force.
    as_mailed = re.sub(rb"Its list is in force[^<]*", b"A newer list may be in force.", kept.read_bytes())
    assert parts["briefing-violence.html"].get_payload(decode=True) == as_mailed
    assert not any(PASSWORD.encode() in file.read_bytes() for file in city.out.rglob("*") if file.is_file())


@pytest.mark.parametrize("trouble", ["refused", "dropped_early", "dropped_late"])
def test_a_failed_send_fails_the_run_and_goes_out_on_the_next(city, inbox, trouble):
    getattr(inbox, trouble).add(CHIEF)
    with pytest.raises(CrimeForecastError, match=f"{CHIEF}: .*next run") as failure:
        city.run()
    assert failure.value.exit_status == 1
    assert inbox.recipients == [DEPUTY]
    assert logged(city) == [[CHIEF, "failed"], [DEPUTY, "sent"]]
    assert city.sql("FROM runs ORDER BY run_id").outcome.tolist() == ["succeeded", "failed"]
    assert len(city.sql("FROM hotspots")) == 5

    getattr(inbox, trouble).clear()
    city.run()
    assert inbox.recipients == [CHIEF, DEPUTY]


def test_mail_goes_out_with_a_new_list_or_on_request_with_each_day(city, inbox):
    city.configure("", instead_of=f', "{DEPUTY}"').run()
    advance(city, 9)
    assert len(inbox.messages) == 1
    advance(city, 35)
    assert len(inbox.messages) == 2
    city.configure('when = "every_run"').run()
    assert len(inbox.messages) == 2
    advance(city, 38)
    assert len(inbox.messages) == 3
    assert city.sql("FROM mail_log").report.nunique() == 3
    city.configure("", instead_of='when = "every_run"').run()
    assert len(inbox.messages) == 3
    assert not any("Correction" in message["Subject"] for _, message in inbox.messages)


def test_undoing_a_setting_mails_the_first_list_again_as_a_correction(city, inbox):
    city.configure("", instead_of=f', "{DEPUTY}"').run()
    city.configure("hotspots = 6", instead_of="hotspots = 5").run()
    city.configure("hotspots = 5", instead_of="hotspots = 6").run().run()
    messages = [message for _, message in inbox.messages]
    assert [re.findall(r"Correction|\d hotspots", message["Subject"]) for message in messages] == [
        ["5 hotspots"],
        ["Correction", "6 hotspots"],
        ["Correction", "5 hotspots"],
    ]
    assert len({message["Message-ID"] for message in messages}) == 3


def test_a_list_whose_period_is_over_goes_to_nobody(city, inbox, caplog):
    city.configure('horizon = "4 weeks"', instead_of='horizon = "1 year"').run().cli("email")
    assert inbox.messages == []
    assert "period is over" in caplog.text
    advance(city, 35)
    assert inbox.recipients == [CHIEF, DEPUTY]


@pytest.mark.parametrize("mailed_before_the_backup", [False, True])
def test_a_restore_into_a_new_folder_repeats_nothing(city, inbox, tmp_path, mailed_before_the_backup, caplog):
    city.configure("", instead_of=f', "{DEPUTY}"').run(mail=mailed_before_the_backup)
    city.cli("backup", tmp_path / "backup.duckdb")
    advance(city, 35)
    inbox.messages.clear()
    shutil.rmtree(city.out)
    city.out.mkdir()
    shutil.copy(tmp_path / "backup.duckdb", city.out / "state.duckdb")
    city.cli("ingest")
    city.run().run()
    assert inbox.messages == []
    assert re.search("restored.*--retry-unknown", caplog.text)
    city.configure(f'"{CHIEF}", "{DEPUTY}"', instead_of=f'"{CHIEF}"').run()
    assert inbox.recipients == [DEPUTY]
    city.cli("email", "--retry-unknown")
    assert inbox.recipients == [CHIEF, DEPUTY]


def test_the_next_list_after_a_restore_is_mailed(city, inbox):
    city.run()
    shutil.rmtree(city.out / "mail")
    city.run()
    advance(city, 35)
    assert inbox.recipients == [CHIEF, CHIEF, DEPUTY, DEPUTY]


def test_a_restored_backup_repeats_nothing(city, inbox, tmp_path):
    backup = shutil.copy(city.out / "state.duckdb", tmp_path)
    city.cli("email")
    with (city.out / "mail" / "journal.jsonl").open("a") as file:
        file.write('\n{"torn')
    shutil.copy(backup, city.out)
    city.run()
    assert inbox.recipients == [CHIEF, DEPUTY]
    assert logged(city) == [[CHIEF, "sent"], [DEPUTY, "sent"]]


def test_a_kill_before_the_answer_repeats_nothing(city, inbox, caplog):
    async def kill():
        process.kill()

    inbox.before_answering = kill
    process = subprocess.Popen([sys.executable, "-m", "crimeforecast", "email", city.path])
    process.wait(120)
    inbox.before_answering = None
    city.cli("email")
    assert inbox.recipients == [CHIEF, DEPUTY]
    assert logged(city) == [[CHIEF, "unknown"], [DEPUTY, "sent"]]
    assert "--retry-unknown" in caplog.text


def test_what_a_slow_server_may_have_taken_is_sent_again_only_on_request(city, inbox):
    city.configure("", instead_of=f', "{DEPUTY}"').configure("timeout_seconds = 2")
    inbox.before_answering = lambda: asyncio.sleep(60)
    with pytest.raises(CrimeForecastError, match="may still arrive"):
        city.cli("email")
    inbox.before_answering = None
    city.cli("email")
    assert logged(city) == [[CHIEF, "unknown"]]
    city.cli("email", "--retry-unknown")
    first, second = (message["Message-ID"] for _, message in inbox.messages)
    assert first == second


def test_recipients_by_forecast_and_district(city, inbox):
    district = city.sql("FROM hotspots").district[0]
    city.configure(f"""
        [[email.recipients]]
        to = "captain@example.org"
        forecast = "Violence"
        district = ["{district.upper()}", "Nroth"]
        [[email.recipients]]
        to = "CHIEF@example.org"
    """)
    with pytest.raises(InputError, match=r"no district 'Nroth'. Did you mean 'North'"):
        city.cli("email")
    assert inbox.recipients == ["captain@example.org", CHIEF, DEPUTY]
    text = dict(inbox.messages)["captain@example.org"].get_body(["plain"]).get_content()
    shown = set(city.sql("FROM district_hotspots").query("shown_to == @district")["rank"])
    for hotspot in city.sql("FROM hotspots").itertuples():
        assert (f"{hotspot.rank}. {hotspot.label}" in text) == (hotspot.rank in shown)
        assert hotspot.rank in shown or hotspot.district != district


def test_an_untrusted_server_gets_no_password(city, inbox):
    city.configure("", instead_of='ca_file = "ca.pem"')
    with pytest.raises(CrimeForecastError, match=r"CERTIFICATE_VERIFY_FAILED.*email.ca_file"):
        city.cli("email")
    assert inbox.logins == 0


def test_a_wrong_password_is_tried_once_and_a_missing_one_is_named(city, inbox, monkeypatch):
    monkeypatch.setenv("CRIMEFORECAST_SMTP_PASSWORD", "wrong")
    with pytest.raises(CrimeForecastError, match=r"535.*Check email.username"):
        city.cli("email")
    assert inbox.logins == 1
    assert logged(city) == [[CHIEF, "failed"], [DEPUTY, "failed"]]
    monkeypatch.delenv("CRIMEFORECAST_SMTP_PASSWORD")
    with pytest.raises(InputError, match="CRIMEFORECAST_SMTP_PASSWORD"):
        city.cli("email")


@pytest.mark.parametrize(
    ("offered", "asked", "arrives"),
    [("tls", "tls", True), ("none", "none", True), ("none", "starttls", False)],
)
def test_the_operator_hears_of_a_failure_without_the_store(city, offered, asked, arrives):
    (city.out / "state.duckdb").write_text("damaged")
    with mail_server(city.path.parent, offered) as inbox:
        city.configure(EMAIL.format(port=inbox.port) + f'security = "{asked}"\noperator = "ops@example.org"')
        mail_failure(city.config, f"Disk full.\n.\nNot {PASSWORD}")
    assert inbox.recipients == ["ops@example.org"] * arrives
    assert inbox.logins == arrives
    for _, message in inbox.messages:
        assert "Disk full.\r\n.\r\nNot ***" in message.get_content()


def test_a_replay_mails_nothing(city, inbox):
    shutil.rmtree(city.out)
    city.run(as_of=FIRST - timedelta(200)).cli("email")
    assert inbox.logins == 0
    assert logged(city) == []


def test_a_dry_run_sends_nothing_and_feed_text_stays_text(city, inbox):
    odd = "../<b>N\r\nBcc: x@example.org =?utf-8?q?=0D=0AX:y?= é"
    with open_state(city.out) as store:
        for table in ("hotspot_history", "cells", "districts", "briefing_headlines"):
            store.connection.execute(f"UPDATE {table} SET district = ? WHERE district = 'North'", [odd])
        store.connection.execute("UPDATE hotspot_history SET label = repeat('<script>\"', 5000)")
        for number in range(100):
            store.insert("data_warnings", stage="ingest", kind="odd", message=f"{number}{'<svg>' * 5000}")
    city.configure(f"[[email.recipients]]\nto = 'n@example.org'\ndistrict = {json.dumps(odd)}")
    drafts = [Path(line) for line in city.cli("email", "--dry-run").splitlines()]
    assert [draft.parent for draft in drafts] == [city.out / "mail"] * 3
    for draft in drafts:
        message = email.message_from_bytes(draft.read_bytes(), policy=policy.default)
        html = message.get_body(["html"])
        assert not {"Bcc", "X"} & set(message)
        assert not re.search("<script|<svg|<b>N", html.get_content())
        assert html.get_content().index("Data warnings") < html.get_content().index("<h1")
        assert len(html.as_bytes()) < 100_000
    assert "Bcc: x@example.org = ?utf-8" in message["Subject"]
    assert inbox.logins == 0
    assert logged(city) == []


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (f'"{CHIEF}"', '"chief"', "email.to.1.: 'chief' is not one mail address"),
        (f'"{CHIEF}"', '"a@example.org, b@example.org"', "give several as a list"),
        ("Crime Analysis", "Crime\\nBcc: Analysis", "email.sender"),
        ('host = "127.0.0.1"', 'host = "mail.invalid"\nsecurity = "none"', "in the clear"),
        ('host = "127.0.0.1"', 'host = "mail.invalid:587"', "email.host: .*`port`"),
        ("username", "password", "environment"),
    ],
)
def test_a_wrong_setting_is_named(city, old, new, problem):
    city.configure(EMAIL.format(port=25).replace(old, new))
    with pytest.raises(InputError, match=problem):
        load_config(city.path)


def test_a_server_that_takes_five_a_minute_is_waited_for(city, inbox, monkeypatch):
    readers, waits = [f"reader{number:02}@example.org" for number in range(12)], []

    def wait(seconds):
        waits.append(seconds)
        inbox.allowance = 5

    monkeypatch.setattr(server, "time", SimpleNamespace(sleep=wait))
    inbox.allowance = 5
    city.configure(json.dumps(readers), instead_of=json.dumps([CHIEF, DEPUTY])).cli("email")
    assert inbox.recipients == readers
    assert len(waits) == 2 and min(waits) >= 60
    assert logged(city) == [[reader, "sent"] for reader in readers]


def test_a_server_that_stays_busy_is_left_and_the_next_try_has_the_first_ones_date(city, inbox, monkeypatch):
    waits = []
    monkeypatch.setattr(server, "time", SimpleNamespace(sleep=waits.append))
    inbox.allowance = 0
    with pytest.raises(CrimeForecastError, match="421"):
        city.cli("email")
    assert len(waits) == 3  # for the first reader alone
    (city.out / "mail/journal.jsonl").unlink()
    with open_state(city.out) as store:
        store.connection.execute("UPDATE mail_log SET attempted_at = '2026-03-04 05:06:07'")
        journal.close_gap(store, city.out)
    inbox.allowance = 5
    city.cli("email")
    assert [str(message["Date"]) for _, message in inbox.messages] == ["Wed, 04 Mar 2026 05:06:07 +0000"] * 2
