"""Feeds that lose rows, lie about them, or go away."""

import random
from datetime import datetime, timedelta

import pytest

from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.sources import feed
from tests.support.feeds import START, incident, incidents
from tests.support.portal_server import Reply
from tests.support.portals import (
    KINDS,
    ArcGis,
    Carto,
    Ckan,
    CsvFile,
    OldArcGis,
    Opendatasoft,
    PoliceUk,
    Socrata,
)


def pulled(new_town, kind, rows=None):
    town = new_town(kind, rows)
    town.pull()
    return town, town.rows()


@pytest.mark.parametrize("kind", [ArcGis, OldArcGis, Socrata, Ckan, Carto, Opendatasoft, CsvFile])
def test_a_pull_with_nothing_new_is_small_and_changes_nothing(kind, new_town):
    town, rows = pulled(new_town, kind, incidents(days=1100))
    version, first = town.store.pulled_version("police"), town.server.bytes_sent
    requests = len(town.server.requests)
    town.pull()
    assert (town.rows(), town.store.pulled_version("police")) == (rows, version)
    if kind is CsvFile:
        assert len(town.server.requests) == requests + 1  # only to see its ETag
    else:
        assert town.server.bytes_sent - first < 0.1 * first


@pytest.mark.parametrize(
    ("kind", "reconcile"), [(ArcGis, False), (ArcGis, True), (PoliceUk, True), (CsvFile, False)]
)
def test_a_rolling_feed_erases_no_history(kind, reconcile, new_town):
    rows = incidents(days=200)
    stray = rows[0] | {"occurred": datetime(1999, 5, 1)}
    town, _ = pulled(new_town, kind, [stray, *rows[:180]])
    town.portal.rows = [stray, *rows[59:]]
    town.pull(reconcile)
    assert town.rows() == pulled(new_town, kind, [stray, *rows])[1]


@pytest.mark.parametrize("kind", [Socrata, CsvFile])
def test_a_feed_of_the_last_month_builds_up_history(kind, new_town):
    rows = incidents(days=40)
    town, _ = pulled(new_town, kind, rows[:30])
    for night in range(1, 11):
        town.portal.rows = rows[night : 30 + night]
        town.pull()
    assert town.rows() == pulled(new_town, kind, rows)[1]


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_answer_erases_nothing(kind, new_town):
    town, rows = pulled(new_town, kind, incidents(days=8))
    town.portal.rows = []
    for reconcile in (False, True):
        town.pull(reconcile)
        assert town.rows() == rows
        assert "held_delivery" in town.warnings()


def test_months_missing_from_the_middle_are_kept_and_named(new_town):
    town, rows = pulled(new_town, Socrata)
    town.portal.rows = [row for row in town.portal.rows if row["occurred"].month != 3]
    town.pull(reconcile=True)
    assert town.rows() == rows
    assert "2022-03" in town.warnings()["months_withdrawn"]


def test_a_half_loaded_feed_is_believed_only_on_reconcile(new_town):
    town, rows = pulled(new_town, Socrata)
    town.portal.rows = town.portal.rows[::2]
    town.pull()
    assert town.rows() == rows
    assert "--reconcile" in town.warnings()["held_delivery"]
    town.pull(reconcile=True)
    assert (town.rows().total(), town.warnings()) == (150, {})


def test_a_backfill_before_the_window_is_noticed(new_town):
    town, _ = pulled(new_town, ArcGis)
    town.portal.rows += [incident(random.Random(day), day) for day in range(100, 120)]
    town.pull()
    assert town.rows().total() == 320


def test_a_mistyped_date_does_not_move_the_window(new_town):
    rows = incidents()
    town, _ = pulled(new_town, Socrata, [*rows, rows[0] | {"occurred": START + timedelta(days=1200)}])
    town.portal.rows[-5]["offence"] = "ARSON"
    town.pull()
    assert "ARSON" in town.table().column("offence").to_pylist()


def test_dates_that_do_not_sort_as_text_are_never_filtered_on(new_town):
    rows = [row | {"occurred": f"{row['occurred']:%m/%d/%Y}"} for row in incidents(days=400)]
    town, _ = pulled(new_town, Socrata, rows[:360])
    town.portal.rows = rows
    town.pull()
    assert town.rows().total() == 400
    assert not any("$where" in request.query for request in town.server.requests)


def short(request, reply):
    return Reply(reply.body | {"exceededTransferLimit": False}) if "features" in reply.body else None


def repeating():
    first = {}
    return lambda request, reply: first.setdefault("page", reply) if "features" in reply.body else None


def overlapping(request, reply):
    if features := reply.body.get("features"):
        features[-1] = features[0]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (short, "but sent 40"),
        (repeating(), "same page twice"),
        (overlapping, "rows twice"),
        (lambda request, reply: Reply(ArcGis.hidden_error), "Error performing query"),
        (lambda request, reply: Reply(b"<html>"), "other than JSON"),
        (lambda request, reply: Reply({"unheard": "of"}), "unexpected form"),
    ],
)
def test_an_untrustworthy_pull_fails_whole(fault, words, new_town):
    town, rows = pulled(new_town, ArcGis)
    town.portal.rows[-1]["offence"] = "ARSON"
    town.server.fault = fault
    town.pull()
    assert town.rows() == rows
    assert words in town.warnings()["pull_failed"]


def test_an_empty_page_with_more_to_come_is_not_the_end(new_town):
    town = new_town(ArcGis)
    town.server.fault = lambda request, reply: (
        Reply({"features": [], "exceededTransferLimit": True})
        if request.query.get("resultOffset") == "40"
        else None
    )
    with pytest.raises(CrimeForecastError, match="counts 300 rows but sent 220"):
        town.pull()


def test_a_portal_that_is_down_leaves_the_stored_rows_and_says_so(new_town):
    town, rows = pulled(new_town, Socrata)
    town.server.fault = lambda request, reply: Reply(status=503)
    town.pull()
    [status] = town.store.records("feeds")
    assert town.rows() == rows
    assert status["last_success"] < status["last_attempt"] and "503" in status["error"]
    assert (status["rows"], status["newest_row"]) == (300, town.portal.rows[-1]["occurred"])
    town.server.fault = None
    town.pull()
    assert not town.warnings() and not town.store.records("feeds")[0]["error"]


def fail_after(town, requests):
    town.server.fault = lambda *_: Reply(status=500) if len(town.server.requests) > requests else None
    with pytest.raises(CrimeForecastError, match="nothing of it is stored yet"):
        town.pull()
    assert town.store.pulled_version("police") is None
    town.server.fault, town.server.bytes_sent = None, 0


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is not CsvFile])
def test_a_first_pull_resumes(kind, new_town):
    whole, rows = pulled(new_town, kind)
    town = new_town(kind)
    fail_after(town, len(whole.server.requests) * 4 // 5)
    town.pull()
    assert town.rows() == rows
    assert town.server.bytes_sent < 0.7 * whole.server.bytes_sent


def test_a_first_pull_starts_again_if_the_feed_was_reloaded_meanwhile(new_town):
    town = new_town(Socrata)
    fail_after(town, 5)
    town.portal.rows.reverse()
    town.pull()
    assert town.rows() == pulled(new_town, Socrata)[1]


@pytest.mark.parametrize("kind", [ArcGis, Socrata, CsvFile])
def test_a_renamed_column_is_named_and_keeps_its_history(kind, new_town):
    town, rows = pulled(new_town, kind)
    offences = sorted(row["offence"] for row in town.portal.rows)
    town.portal.rename("offence", "csi_category")
    town.portal.rows = town.portal.rows[100:]
    town.pull()
    assert town.rows() == rows
    assert (
        "'offence'" in town.warnings()["renamed_column"]
        and "csi_category" in town.warnings()["renamed_column"]
    )
    town.keys["offence"] = "csi_category"
    town.pull()
    assert not town.warnings()
    assert sorted(town.table().column("csi_category").to_pylist()) == offences


def test_a_column_used_only_by_where_is_watched_too(new_town):
    town, _ = pulled(new_town, Socrata)
    town.keys["where"] = "x < 0"
    town.portal.rename("x", "longitude")
    town.pull()
    assert "'x'" in town.warnings()["renamed_column"]


def test_a_column_that_goes_empty_erases_nothing(new_town):
    town, rows = pulled(new_town, Socrata)
    for row in town.portal.rows:
        row["offence"] = None
    town.pull()
    assert town.rows() == rows
    assert "empty" in town.warnings()["held_delivery"]


def test_a_mistyped_column_is_refused_before_any_row_is_pulled(new_town):
    town = new_town(Socrata)
    town.keys["offence"] = "ofence"
    with pytest.raises(InputError, match="Did you mean 'offence'"):
        town.pull()
    assert len(town.server.requests) == 1


def test_history_outlives_a_new_name_and_a_mistyped_address(new_town, services):
    town, rows = pulled(new_town, Socrata)
    town.portal.rows = town.portal.rows[100:]
    url = town.keys["url"]
    town.keys["url"] = f"{services.url}/d/none-such"
    with pytest.raises(InputError, match="404"):
        town.pull()
    town.keys |= {"url": url, "name": "renamed"}
    town.pull(reconcile=True)
    assert town.rows() == rows


@pytest.mark.parametrize(("limit", "words"), [("MAX_PAGES", "5 pages"), ("MAX_ROWS", "5 rows")])
def test_limits(limit, words, new_town, monkeypatch):
    monkeypatch.setattr(feed, limit, 5)
    with pytest.raises(CrimeForecastError, match=f"limit of {words}"):
        new_town(Socrata).pull()


@pytest.mark.parametrize("answer", [Reply({"message": "Bad query"}, 400), Reply([{"count": "0"}])])
def test_a_date_filter_that_does_not_work_gives_a_whole_pull(answer, new_town):
    town, _ = pulled(new_town, Socrata)
    town.portal.rows.append(town.portal.rows[-1])
    town.server.fault = lambda request, reply: answer if "$where" in request.query else None
    town.pull()
    assert (town.rows().total(), town.warnings()) == (301, {})


def test_a_column_named_rowid_is_like_any_other(new_town):
    town, rows = pulled(new_town, ArcGis, [row | {"RowID": "7"} for row in incidents()])
    town.pull()
    assert town.rows() == rows
    assert set(town.table().rows["RowID"].to_pylist()) == {"7"}
