"""`forget` takes exactly the cases that were meant, with all their versions, and they stay away."""

import gzip
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import shapely

from crimeforecast.errors import InputError
from crimeforecast.operations.forget import WHAT_ELSE_GOES
from crimeforecast.report.text.places import flare_up_in_brief
from crimeforecast.store import STATE_FILE, open_state, read_store
from crimeforecast.store.log import Log
from tests.support.departments import Department, command, published, reports

ALL = reports(900, days=500)
YEARLY = ALL.assign(id=ALL.groupby(ALL.date.dt.year).cumcount() + 1)
SEALED = "9 QUINCUNX WAY"


@pytest.fixture
def town(tmp_path):
    town = Department("file", tmp_path)
    town.keys += 'id = "id"\naddress = "address"\n'
    return town


def deliver(town, *tables, options=()):
    for table in tables:
        town.publish(table)
        command(town, "ingest", *options)


def times(town):
    return sorted(time for (time,) in published(town, "SELECT occurred_at FROM incidents"))


def traces(town, word):
    """In the bytes of any file, or in the log's packed rows and the kept reports."""
    with read_store(town.config.out / STATE_FILE) as store:
        log = Log(store, store.records("private.mirrors")[0]["mirror"])
        logged = "".join(str(chunk.read().to_pydict()) for chunk in log.rows.chunks(np.arange(len(log.rows))))
        logged += "".join(
            gzip.decompress(row["content"]).decode() for row in store.records("private.kept_reports")
        )
    files = [file.read_bytes() for file in town.config.out.rglob("*") if file.is_file()]
    return word in logged or any(word.encode() in file for file in files)


def test_case_numbers_that_start_again_each_year(town):
    table = YEARLY.copy()
    table.loc[20:24, "address"] = SEALED
    deliver(town, table[table.date.dt.year == 2020])
    assert "erased 1 row." in command(town, "forget", "--id", 7).output
    deliver(town, table)  # next year's case 7 comes
    assert times(town) == list(table.date.drop(6))

    with pytest.raises(InputError, match="names 2 cases"):
        command(town, "forget", "--id", 8)
    said = command(town, "forget", "--id", 8, "--to", "2020-12-31", "--dry-run").output
    assert "would erase 1 row." in said and f"8  {table.date[7]:%Y-%m-%d %H:%M}" in said
    command(town, "forget", "--where", f"address = '{SEALED}'")
    assert times(town) == list(table.date.drop([6, *range(20, 25)]))


def test_row_numbers_bring_no_erased_row_back_and_cost_no_other(town):
    def numbered(table):
        return table.assign(id=range(1, len(table) + 1))

    table = ALL.copy()
    table.loc[800, "address"] = SEALED
    table.loc[801, ["date", "offence", "lon", "lat"]] = table.loc[800, ["date", "offence", "lon", "lat"]]
    deliver(town, numbered(table.drop([700, 701])), numbered(table.drop(700)))
    command(town, "forget", "--id", 800)  # its number tonight; last night it was its neighbour's
    for delivery in (table, table.drop(800)[::-1]):
        deliver(town, numbered(delivery))
        assert times(town) == list(table.date.drop(800)) and not traces(town, SEALED)


def test_old_versions_withdrawn_rows_and_held_deliveries_go_and_no_undo_returns_them(town):
    first = ALL.assign(note="")
    first.loc[850, ["id", "note"]], first.loc[860, "address"] = ["SEALED-77", "ZYGOTE"], SEALED
    second = first.drop(860).assign(note="")
    second.loc[850, "date"] += timedelta(days=2)
    held = pd.concat([second, second.assign(note=second.id.map({"SEALED-77": "XYLOPHONE"}))])
    deliver(town, first, second, held)
    assert published(town, "SELECT outcome FROM deliveries")[-1] == ("held",)

    with pytest.raises(InputError, match="cannot be evaluated"):
        command(town, "forget", "--where", f"adress = '{SEALED}'")
    command(town, "forget", "--id", "SEALED-77")
    command(town, "forget", "--where", f"address = '{SEALED}'")
    command(town, "undo")
    deliver(town, first.assign(id="N" + first.id), options=["--reconcile"])  # all ids are new
    assert times(town) == list(first.date.drop([850, 860]))
    assert not [word for word in ("SEALED-77", SEALED, "ZYGOTE", "XYLOPHONE") if traces(town, word)]


def test_forgetting_a_wrong_file_brings_back_what_it_replaced(town, tmp_path):
    wrong = reports(900, days=500, seed=1)[500:].assign(id=lambda table: "X" + table.id)
    deliver(town, ALL)
    deliver(town, wrong, options=["--reconcile"])
    assert len(set(times(town)) & set(ALL.date)) < 600
    command(town, "forget", "--file", tmp_path / "export.csv")
    assert times(town) == list(ALL.date) and not traces(town, "XC777")


def test_a_list_that_erased_rows_put_a_place_on_is_withdrawn(town):
    table = ALL.copy()
    table.loc[table.index[500::12], ["address", "lon", "lat"]] = SEALED, -90.28, 38.615
    town.tables = '[[forecast]]\nname = "all"\nhotspots = 3\nmodels = ["kde"]\nbacktest_periods = 0\n'
    town.tables += 'horizon = "1 month"\n'
    town.area += "real_points = [[38.615, -90.28]]\n"
    town.publish(table)
    command(town, "run")
    withdrawn = "SELECT withdrawn_on IS NOT NULL FROM hotspot_lists ORDER BY list_id"
    command(town, "forget", "--id", "C500")
    assert published(town, withdrawn) == [(False,)] and not (town.config.out / "internal").exists()
    assert "List 1 is withdrawn" in command(town, "forget", "--where", f"address = '{SEALED}'").output
    assert not traces(town, SEALED)
    pages = town.config.out / "reports"
    assert not (pages / "briefing-all.html").exists() and not (pages / "morning.html").exists()
    assert "must not be used" in next(pages.glob("archive/*/briefing-all.html")).read_text()
    command(town, "run")
    assert published(town, withdrawn) == [(True,), (False,)]


def test_a_second_forget_before_the_next_run_withdraws_another_forecasts_list(town):
    table, columns = ALL.copy(), ["address", "lon", "lat", "offence"]
    table.loc[table.index[500::12], columns] = SEALED, -90.28, 38.615, "ROBBERY"
    table.loc[table.index[501::12], columns] = "7 OTHER RD", -90.27, 38.615, "BURGLARY"
    # One row stays, so that the hotspot keeps its place and its name.
    table.loc[table.index[501], "id"] = "STAYS"
    forecast = 'hotspots = 1\nmodels = ["kde"]\nbacktest_periods = 0\nhorizon = "1 month"\n'
    town.tables = "".join(
        f'[[forecast]]\nname = "{name}"\noffences = ["{name}"]\n{forecast}'
        for name in ("robbery", "burglary")
    )
    town.area += "real_points = [[38.615, -90.28], [38.615, -90.27]]\n"
    town.publish(table)
    command(town, "run")
    withdrawn = "SELECT forecast FROM hotspot_lists WHERE withdrawn_on IS NOT NULL ORDER BY 1"
    command(town, "forget", "--where", f"address = '{SEALED}'")
    assert published(town, withdrawn) == [("robbery",)]
    command(town, "forget", "--where", "address = '7 OTHER RD' AND id <> 'STAYS'")
    assert published(town, withdrawn) == [("burglary",), ("robbery",)]


def test_a_flare_up_goes_with_its_cases_and_no_other_does(town):
    table = ALL.copy()
    table.loc[table.index[-4:], ["address", "lon", "lat"]] = SEALED, -90.28, 38.615
    table.loc[table.index[-4:], "offence"] = "BURGLARY"
    deliver(town, table)
    first, last = table.date.iloc[-4].date(), table.date.iloc[-1].date()
    here, elsewhere = (shapely.Point(lon, 38.615).buffer(0.001).wkt for lon in (-90.28, -90.27))
    with open_state(town.config.out) as store:
        for number, (category, wkt) in enumerate(
            [("burglary", here), ("robbery", here), ("burglary", elsewhere)]
        ):
            shown = {"category": category, "wkt": wkt, "first_day": first, "last_day": last, "incidents": 4}
            shown["offence"] = category
            store.insert("flare_up_history", day=last, replay=False, flare_up_id=number, **shown)
        # A pinned stop that lies in two flare-ups has the words of both, and the id of neither.
        words = [flare_up_in_brief(row) for row in store.records("flare_up_history")[:2]]
        store.insert("plan_visits", plan_id=1, flare_up=" ".join(words))
    assert "Flare-up" not in command(town, "forget", "--id", table.id.iloc[-1]).output
    assert "Flare-up 0 is deleted" in command(town, "forget", "--where", f"address = '{SEALED}'").output
    assert published(town, "SELECT flare_up_id FROM flare_up_history ORDER BY 1") == [(1,), (2,)]
    assert published(town, "SELECT flare_up FROM plan_visits") == [(words[1],)]


def test_what_is_said_of_row_numbers_wrong_requests_and_each_delivery(town):
    table = ALL.copy()
    table.loc[table.index[5], "address"] = SEALED
    deliver(town, table.assign(id=np.arange(900)))
    town.publish(table.drop(table.index[[1, 400]]).assign(id=np.arange(898)))
    assert "and withdrew 2 rows" in command(town, "ingest").output
    assert "withdrew" not in command(town, "ingest").output
    said = command(town, "forget", "--dry-run", "--where", f"address = '{SEALED}'").output
    assert said.splitlines()[2:] == [WHAT_ELSE_GOES]  # after the count, and one case
    with pytest.raises(InputError, match="Did you mean 'address'"):
        command(town, "forget", "--where", "adress = 'x'")
    with pytest.raises(InputError, match="meets the other options too"):
        command(town, "forget", "--id", 700, "--to", "2001-01-01")
    command(town, "undo")
    assert "was undone, and nothing else has come" in command(town, "ingest").output


def test_without_ids_an_erased_row_stays_out_when_it_is_geocoded_anew(town):
    town.keys = town.keys.replace('id = "id"\n', "")
    table = ALL.drop(columns="id")
    table.loc[table.index[[5, 6]], "address"] = SEALED
    deliver(town, table)
    command(town, "forget", "--where", f"address = '{SEALED}'")
    table.loc[table.index[5], "lon"] += 0.0002
    table.loc[table.index[6], ["lon", "lat"]] = np.nan
    deliver(town, table)
    assert len(times(town)) == len(table) - 2 and not traces(town, SEALED)


def test_without_ids_an_erased_row_stays_out_when_its_time_is_corrected_but_no_other_does(town):
    town.keys = town.keys.replace('id = "id"\n', "")
    table = ALL.drop(columns="id")
    table.loc[860, "address"] = SEALED
    table.loc[865] = table.loc[870].drop("date").to_dict() | {"date": table.date[865]}  # a repeat victim
    deliver(town, table)
    for row in (860, 870):
        command(town, "forget", "--where", f"date = '{table.date[row]}'")
    table.loc[[860, 865, 870], "date"] += pd.to_timedelta([-50, 2, 3], "h")
    deliver(town, table)
    assert times(town) == sorted(table.date.drop([860, 870])) and not traces(town, SEALED)

    # The source has deleted it. The next crime there counts, as does a late report in a file of new ones.
    tomorrow, late = (table.loc[[860]].assign(date=table.date.max() + timedelta(days)) for days in (1, -9))
    deliver(town, pd.concat([table.drop(860), tomorrow]), late)
    assert len(times(town)) == len(table)


def test_the_next_command_finishes_a_forget_that_was_killed(town):
    table = ALL.copy()
    table.loc[800, "address"] = SEALED
    deliver(town, table)
    killed = (
        "import os, sys; from crimeforecast.cli import app; from crimeforecast.pipeline import commands;"
        "commands.publish = lambda *_: os._exit(9); app(sys.argv[1:])"
    )
    words = ["forget", town.config.path, "--out", town.config.out, "--id", "C800"]
    assert subprocess.run([sys.executable, "-c", killed, *words]).returncode == 9
    assert traces(town, SEALED)
    with pytest.raises(InputError, match="No stored row"):
        command(town, "forget", "--id", "C800")
    assert not traces(town, SEALED) and len(times(town)) == len(table) - 1


def test_a_place_that_only_erased_rows_gave_leaves_lists_plans_pins_reports_and_visits(town):
    table = ALL[ALL.lon > -90.293].copy()  # nothing else happens in the far west
    table.loc[table.index[::4], ["address", "lon", "lat"]] = "7741 QUUX ST", -90.298, 38.615
    table.loc[table.index[1], "address"] = "5 ZYGOTE ROAD"  # amid other incidents
    table.loc[table.index[2], "id"] = "XYLO-2020"
    town.tables = '[[forecast]]\nname = "all"\nhotspots = 3\nmodels = ["kde"]\nbacktest_periods = 0\n'
    town.tables += 'horizon = "1 month"\n[[visits]]\nname = "log"\npath = "log.csv"\ndate = "came"\n'
    town.tables += 'end_date = "left"\naddress = "address"\nx = "lon"\ny = "lat"\n'
    town.area += "real_points = [[38.615, -90.298]]\n"
    day = table.date.max().date() + timedelta(2)
    log = pd.DataFrame({"came": [f"{day} 10:00"], "left": f"{day} 10:15", "lon": -90.298, "lat": 38.615})
    log.assign(address="7741 Quux Street").to_csv(town.folder / "log.csv", index=False)
    town.publish(table)
    command(town, "run")
    [(other, lon, lat)] = published(town, "SELECT label, lon, lat FROM hotspots WHERE rank = 2")
    busy = log.assign(lon=lon, lat=lat, address="5 Zygote Road")
    later = busy.assign(came=f"{day} 12:00", left=f"{day} 12:15", address="6 Zygote Road")
    pd.concat([log.assign(address="7741 Quux St"), busy, later]).to_csv(town.folder / "log.csv", index=False)
    command(town, "ingest")
    command(town, "pin", "7741 Quux St", "--until", day + timedelta(9))
    command(town, "pin", other, "--until", day + timedelta(9), "--note", "Call at 5 Zygote Road")
    command(town, "plan", "--date", day, "--cars", 1, "--minutes", 60)
    assert traces(town, "7700 block of Quux St")
    assert len(published(town, "FROM visits")) == 3

    command(town, "forget", "--where", "address = '5 ZYGOTE ROAD'")
    assert published(town, "SELECT note FROM pins WHERE pin_id = 2") == [("Call at (name erased)",)]
    assert len(published(town, "FROM visits")) == 2 and not traces(town, "Zygote")
    command(town, "ingest", "--reconcile")  # which reads the log again
    assert len(published(town, "FROM visits")) == 2

    command(town, "pin", other, "--until", day + timedelta(8), "--note", "See case xylo-2020, rear door")
    assert "note cited" in command(town, "forget", "--id", "XYLO-2020").output
    assert not traces(town, "xylo-2020")

    assert "Pin 1 is deleted" in command(town, "forget", "--where", "address = '7741 QUUX ST'").output
    for _ in ("at once", "after the next run"):
        assert not traces(town, "Quux")
        assert not published(town, "FROM hotspot_history WHERE list_id = 1 AND rank = 1")
        assert published(town, "SELECT DISTINCT label FROM pins") == [(other,)]
        command(town, "run")
    assert published(town, "SELECT count(*) FROM hotspot_history WHERE list_id = 1") == [(2,)]

    town.tables = town.tables.replace('name = "log"', 'name = "renamed"')
    assert "Forgot the visits of log." in command(town, "forget", "--unused").output


def test_naming_one_unused_source_does_not_forget_the_others(town):
    deliver(town, ALL)
    with pytest.raises(InputError, match="Remove --source"):
        command(town, "forget", "--unused", "--source", "old")
