"""Held deliveries and stale files are told, and forgetting forgets."""

from collections import Counter
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from crimeforecast.errors import InputError
from tests.support.departments import MISHAPS, Department, as_set, command, published, reports
from tests.support.operations import email_table
from tests.support.smtp import mail_server

FORECAST = (
    '[[forecast]]\nname = "all"\nhorizon = "1 month"\nhotspots = 5\nmodels = ["kde"]\nbacktest_periods = 0\n'
)
ALL = reports()
ALL["date"] += pd.Timestamp(date.today()) - pd.Timestamp("2020-01-01") - timedelta(600)


def test_trouble_fails_status_leads_the_briefing_and_is_mailed_once(tmp_path):
    town = Department("file", tmp_path)
    with mail_server(tmp_path, "none") as inbox:
        town.tables = FORECAST + email_table(inbox.port)
        town.publish(ALL[:-500])  # its newest row is 200 days old
        command(town, "run")
        assert (command(town, "status").exit_code, inbox.recipients) == (0, [])
        for _ in range(2):
            command(town, "run", "--mail-failure")
        assert command(town, "status").exit_code == 1
        [(recipient, message)] = inbox.messages
        assert (recipient, message["Subject"]) == ("operator@example.org", "Town: police has gone stale")

        town.publish(ALL[:-5])
        command(town, "run", "--mail-failure")
        assert command(town, "status").exit_code == 0
        assert [recipient for recipient, _ in inbox.messages[1:]] == ["chief@example.org"]
        scores = published(town, "FROM hotspot_lists"), published(town, "FROM latest_forecast ORDER BY ALL")

        for broken in (pd.concat([ALL, ALL]), ALL[ALL["district"] < "C"]):
            town.publish(broken)
            command(town, "run")
        status = command(town, "status")
        assert status.exit_code == 1 and "Problem: police: the new delivery is held" in status.output
        assert [message["Subject"] for _, message in inbox.messages[2:]] == [
            "Town: a delivery of police is held"
        ]
    assert published(town, "FROM hotspot_lists") == scores[0] and published(town) == [(1495,)]
    page = next((town.config.out / "reports").glob("briefing-all*.html")).read_text(encoding="utf-8")
    assert 0 < page.find("delivery is held") < page.find("<h1>")
    command(town, "ingest", "--reconcile")
    assert command(town, "status").exit_code == 0


@pytest.mark.parametrize("kind", ["file", "database"])
def test_erased_rows_leave_the_files_and_stay_away(kind, tmp_path, monkeypatch):
    town, table = Department(kind, tmp_path, monkeypatch=monkeypatch), ALL.copy()
    town.keys += 'id = "id"\naddress = "address"\n'
    table.loc[1490, ["id", "address"]] = "SEALED-77", "9 QUINCUNX WAY"
    table.loc[1480, ["id", "address"]] = None, "1 ZYGOTE ROAD"
    town.publish(table[:-2])
    command(town, "ingest")

    def traces():
        files = [file.read_bytes() for file in town.config.out.rglob("*") if file.is_file()]
        return [
            word for word in (b"SEALED-77", b"QUINCUNX", b"ZYGOTE") if any(word in file for file in files)
        ]

    assert len(traces()) == 3
    with pytest.raises(InputError, match="No stored row has the id"):
        command(town, "forget", "--id", "SEALED-78")
    assert "erased 1 row." in command(town, "forget", "--id", "SEALED-77").output
    command(town, "forget", "--where", "address LIKE '%ZYGOTE%'")
    assert (traces(), published(town)) == ([], [(1496,)])
    table.loc[1490, "date"] += timedelta(hours=1)
    town.publish(table)
    command(town, "ingest", "--reconcile")
    assert (traces(), published(town)) == ([], [(1498,)])


@pytest.mark.parametrize("kind", ["file", "database"])
def test_a_wrong_file_a_range_of_dates_or_everything_can_be_forgotten(kind, tmp_path, monkeypatch):
    town, wrong = Department(kind, tmp_path, monkeypatch=monkeypatch), reports(50, days=30, seed=3)
    wrong.to_csv(tmp_path / "wrong.csv", index=False)
    for delivery in (pd.concat([wrong, ALL]), ALL[1000:]):
        town.publish(delivery)
        command(town, "ingest")
    assert published(town) == [(1550,)]
    command(town, "forget", "--file", tmp_path / "wrong.csv")
    assert published(town) == [(1500,)]
    command(town, "forget", "--to", last := ALL["date"][300].date())
    assert published(town) == [((ALL["date"].dt.date > last).sum(),)]
    command(town, "forget", "--all")
    assert published(town) == [(500,)]


def test_no_run_of_deliveries_loses_a_row_or_moves_a_final_score(tmp_path):
    town, random = Department("file", tmp_path), np.random.default_rng(0)
    town.tables = FORECAST
    for delivery in (ALL[:400], ALL[:-40]):
        town.publish(delivery)
        command(town, "run")
    final = "FROM track_record WHERE list_id = 1 ORDER BY ALL"
    scores = published(town, final)
    for night, mishap in enumerate([*random.permutation(list(MISHAPS)), "good"]):
        town.publish(MISHAPS[mishap](ALL[random.choice([0, 1200]) : len(ALL) - 5 * (len(MISHAPS) - night)]))
        command(town, "ingest")
    assert scores and published(town, final) == scores
    assert Counter(published(town, "SELECT occurred_at, offence, lon, lat FROM incidents")) == as_set(ALL)
