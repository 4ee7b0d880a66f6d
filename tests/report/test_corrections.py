"""Readers of a withdrawn list get its replacement, marked as a correction."""

import pandas as pd
import pytest

from crimeforecast.store import open_state
from tests.support.operations import YESTERDAY, email_table
from tests.support.outputs import City
from tests.support.smtp import mail_server


@pytest.fixture
def city(tmp_path):
    city = City.simulate(tmp_path, end=YESTERDAY)
    with mail_server(tmp_path, "none") as city.inbox:
        yield city.configure(email_table(city.inbox.port))


def briefings(city, reader="chief@example.org"):
    return [message for recipient, message in city.inbox.messages if recipient == reader]


def test_readers_of_a_list_from_bad_data_are_told_why_and_new_readers_are_not(city):
    rows = city.incidents
    city.incidents = pd.concat([rows, rows.assign(id=-rows.id - 1, occurred=rows.occurred.dt.normalize())])
    city.run().incidents = rows
    city.cli("ingest", "--reconcile")
    city.configure('to = ["chief@example.org", "new@example.org"]', instead_of='to = "chief@example.org"')
    city.run().run()
    [reason] = city.sql("FROM hotspot_lists").withdrawn_because.dropna()
    first, second = briefings(city)
    assert ["[Correction]" in message["Subject"] for message in (first, second)] == [False, True]
    for kind in ("plain", "html"):
        assert f"which is withdrawn. {reason[:30]}" in second.get_body([kind]).get_content()
    [only] = briefings(city, "new@example.org")
    assert "Correction" not in only["Subject"] + only.get_body(["plain"]).get_content()


def test_a_withdrawn_list_is_not_mailed_and_its_replacement_is_even_with_the_same_shapes(city):
    city.run()
    with open_state(city.out) as store:
        store.connection.execute(
            "UPDATE hotspot_lists SET withdrawn_on = period_start, withdrawn_because = 'Bad.'"
        )
        store.set_fingerprint("forecasts", "")
    city.cli("email")
    assert len(briefings(city)) == 1
    city.run().run()
    assert city.sql("SELECT count(*) FROM hotspot_history GROUP BY wkt").iloc[:, 0].tolist() == [2] * 5
    first, second = briefings(city)
    assert "[Correction]" in second["Subject"]
    assert first["Message-ID"] != second["Message-ID"]
