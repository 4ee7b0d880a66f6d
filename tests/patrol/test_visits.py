"""Visits through the command line: from files, a database, a log and sheets to the store and the pages."""

import json
import logging
import shutil
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pytest
import shapely
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config.area import Area
from crimeforecast.config.visits import VisitSource
from crimeforecast.errors import InputError
from crimeforecast.patrol.visits.reading import Reader
from crimeforecast.patrol.visits.sheet import blank_sheet
from crimeforecast.report.text.visits import stops_made_words
from crimeforecast.sources import batches
from crimeforecast.sources.table import RawTable
from crimeforecast.store import open_published, open_state
from tests.support.outputs import City

DAY = date(2025, 1, 3)
POSITIONS = '[[visits]]\nname = "cars"\nunit = "unit"\ndate = "time"\nx = "lon"\ny = "lat"\n'
FILES = POSITIONS + 'path = "cars/*.csv"'
UNIT = "Adam-12"


class Patrolled(City):
    def planned(self):
        stops = self.sql("FROM plan_stops ORDER BY arrive")
        inside = shapely.point_on_surface(shapely.from_wkt(stops.wkt))
        return stops.assign(lon=shapely.get_x(inside), lat=shapely.get_y(inside))

    def write(self, name, rows):
        path = self.path.parent / name
        path.parent.mkdir(exist_ok=True)
        rows.to_csv(path, index=False)
        return path

    def init(self, name, *options):
        words = ["init", "--visits", str(self.path.with_name(name)), "-o", str(self.path), *options]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    def visits(self):
        found = self.sql("FROM visits ORDER BY arrived_at")
        return list(zip(found.hotspot_id, found.minutes.round(), strict=True))

    def words(self):
        with open_published(self.out) as store:
            return " ".join(stops_made_words(store, "violence", DAY))


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    city = (
        Patrolled.simulate(tmp_path_factory.mktemp("visits")).configure("hotspots = 9", "hotspots = 5").run()
    )
    city.cli("plan", "--date", DAY, "--shift", "evening", "--cars", 1, "--minutes", 60)
    return city


@pytest.fixture
def city(planned, tmp_path):
    return Patrolled(planned.copy(tmp_path / "city").path.parent)


def pings(stops, day=DAY):
    """A ping every half minute of a patrol day. The car is far away, but for the stops."""
    rows = pd.DataFrame({"time": pd.date_range(f"{day} 07:00:15", periods=2880, freq="30s"), "unit": UNIT})
    rows = rows.assign(lon=stops.lon.iloc[0] + 0.0987654, lat=stops.lat.iloc[0], status="patrol")
    for stop in stops.itertuples():
        start = stop.arrive + (day - DAY)
        there = rows.time.between(start, start + timedelta(minutes=stop.minutes))
        rows.loc[there, ["lon", "lat"]] = stop.lon + 0.0000123, stop.lat
    return rows


def made(stops):
    return list(zip(stops.hotspot_id, stops.minutes, strict=True))


def reads(caplog):
    said = [record.getMessage() for record in caplog.records]
    caplog.clear()
    return [line.split(": ")[1] for line in said if line.startswith("Reading the visits")]


def test_positions_become_visits_on_every_page_and_nothing_else_is_kept(city, caplog):
    stops = city.planned()
    assert len(stops) >= 3
    skipped, kept = stops.iloc[0], stops[1:]
    for later in (0, 1, 3, 4):
        city.write(f"cars/{later}.csv", pings(kept, DAY + timedelta(later)).sample(frac=1, random_state=0))
    city.configure(FILES).run()
    assert city.visits() == made(kept) * 4
    assert city.sql('FROM stops_made ORDER BY "order"').outcome.tolist() == ["missed"] + ["made"] * len(kept)
    assert (
        f"{len(kept)} of {len(stops)} planned stops were made" in city.words()
        and skipped.label in city.words()
    )
    by_day = city.sql("SELECT sum(minutes) AS minutes FROM patrol_minutes GROUP BY day ORDER BY day").minutes
    assert by_day.fillna(-1).tolist() == [kept.minutes.sum()] * 2 + [-1] + [kept.minutes.sum()] * 2
    reports = city.out / "reports"
    pages = {
        str(path.relative_to(reports)): path.read_text(encoding="utf-8") for path in reports.rglob("*.html")
    }
    assert f"4 stops ({4 * kept.minutes.iloc[0]} minutes)" in pages["briefing-violence.html"]
    assert "Busy places with no stop" in pages["weekly.html"] and "4 days known" in pages["weekly.html"]
    assert not any(UNIT in page for page in pages.values())
    with open_state(city.out) as store:
        tables = store.connection.sql(
            "SELECT schema_name || '.' || table_name FROM duckdb_tables()"
        ).fetchall()
        stored = "".join(store.read(name).to_csv() for (name,) in tables if "visit" in name or "warn" in name)
    assert UNIT in stored and f"{kept.lon.iloc[0] + 0.0000123:.6f}"[:-1] not in stored

    # Only what is new is read. Positions that come late fill their day, and a file may be thrown away.
    caplog.set_level(logging.INFO, "crimeforecast")
    city.write("cars/late.csv", pings(kept, DAY + timedelta(2)))
    (city.path.parent / "cars/0.csv").unlink()
    caplog.clear()
    city.run()
    assert reads(caplog) == ["cars/late.csv"] and city.visits() == made(kept) * 5


def test_a_file_that_moves_on_adds_and_one_that_is_corrected_replaces(city):
    stops = city.planned()
    city.configure(FILES + "\nwhere = \"status <> 'call'\"")
    for rows, expected in [
        (pings(stops), made(stops)),
        (second := pings(stops[:2], DAY + timedelta(1)), made(stops) + made(stops[:2])),
        (
            second.assign(status=["call" if lat == stops.lat[1] else "free" for lat in second.lat]),
            made(stops) + made(stops[:1]),
        ),
    ]:
        city.write("cars/today.csv", rows)
        city.cli("ingest")
        assert city.visits() == expected
    city.configure("#", instead_of=FILES + "\nwhere").cli("ingest")
    assert city.visits() == []


def test_of_a_file_that_grows_only_the_end_is_read(city, caplog, monkeypatch):
    monkeypatch.setattr(batches, "PIECE_BYTES", 150_000)
    caplog.set_level(logging.INFO, "crimeforecast")
    stops = city.planned()
    days = [pings(stops, DAY + timedelta(later)) for later in range(5)]
    city.write("cars/all.csv", pd.concat(days[:4]))
    city.configure(FILES).cli("ingest")
    first = reads(caplog)
    city.write("cars/all.csv", pd.concat(days))
    city.cli("ingest")
    assert len(first) > 4 and reads(caplog)[0] == first[-1] and city.visits() == made(stops) * 5


def test_positions_go_by_the_list_of_their_own_time(city):
    stops, rows = city.planned(), city.incidents
    later = rows[rows.occurred > "2024-12-01"].assign(id=None)
    city.incidents = pd.concat([rows, later.assign(occurred=later.occurred + timedelta(31), ended=None)])
    city.configure('offences = ["burglary"]', 'offences = ["*assault", "robbery"]').run()
    listed = set(city.sql("FROM hotspots").hotspot_id)
    assert set(stops.hotspot_id) - listed
    for day in (DAY - timedelta(10), DAY, DAY + timedelta(40)):
        city.write(f"cars/{day}.csv", pings(stops, day))
    city.configure(FILES).cli("ingest")
    found = city.sql("FROM visits")
    assert (
        set(found[found.day <= str(DAY)].hotspot_id) == set(stops.hotspot_id)
        and found.day.min().date() == DAY
    )
    assert set(found[found.day > str(DAY)].hotspot_id) <= listed


def test_a_database_is_asked_only_for_the_days_that_changed(city, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "crimeforecast")
    stops, path = city.planned(), city.path.with_name("cad.sqlite")
    monkeypatch.setenv("CAD", f"sqlite:///{path}")
    city.configure(POSITIONS + 'database_env = "CAD"\nquery = "SELECT * FROM avl"')
    for days, read in [((0, 20), (0, 1, 20, 21)), ((), ()), ((9,), (9, 10))]:
        with closing(sqlite3.connect(path)) as database:
            for later in days:
                pings(stops, DAY + timedelta(later)).to_sql("avl", database, if_exists="append", index=False)
        city.cli("ingest")
        assert reads(caplog) == [str(DAY + timedelta(later)) for later in read]
    assert city.visits() == made(stops) * 3


def test_a_dispatch_log_has_a_row_a_stop(city):
    stops = city.planned()
    left = stops.arrive + pd.to_timedelta(stops.minutes, unit="min")
    log = stops[["lon", "lat"]].assign(
        on=stops.arrive.dt.strftime("%m/%d/%Y"),
        at=stops.arrive.dt.strftime("%I:%M %p"),
        off=left.dt.strftime("%H:%M"),
    )
    city.write("log.csv", pd.concat([log, log[:1], log[:1].assign(lon=log.lon[0] + 0.05)]))
    keys = 'path = "log.csv"\ndate = ["on", "at"]\nend_date = ["on", "off"]\nx = "lon"\ny = "lat"'
    city.configure(f'[[visits]]\nname = "log"\n{keys}').cli("ingest")
    assert city.visits() == made(stops) and set(city.sql("FROM stops_made").outcome) == {"made"}


def test_positions_may_come_before_any_list_and_a_named_station_gets_no_visits(city):
    stops = city.planned()
    shutil.rmtree(city.out)
    long_stays = stops[:1].assign(arrive=pd.Timestamp(f"{DAY} 08:00"), minutes=200)
    city.write("cars/a.csv", pings(pd.concat([stops, long_stays])))
    city.write("cars/fire.csv", pings(stops).assign(status="fire"))
    city.write("cars/none.csv", pings(stops)[:0])
    city.configure(f"{FILES}\nstations = [[{stops.lat[1]}, {stops.lon[1]}]]\nwhere = \"status <> 'fire'\"")
    city.cli("ingest")
    assert city.visits() == []
    assert city.run().visits() == made(pd.concat([long_stays, stops.drop(1)]))
    assert city.sql("FROM hotspot_patrols WHERE attention = 'too_much'").hotspot_id.tolist() == [
        stops.hotspot_id[0]
    ]


def test_a_log_may_give_addresses(city):
    places = city.sql("SELECT address, hotspot_id FROM hotspot_incidents GROUP BY ALL ORDER BY -count(*), 1")[
        :2
    ]
    log = places[["address"]].assign(came="2025-01-03 20:00", left="2025-01-03 20:14")
    city.write("log.csv", pd.concat([log, log[:1].assign(address="1 Nowhere Lane")]))
    assert "dispatch log" in city.init("log.csv")
    city.cli("ingest")
    assert sorted(city.visits()) == sorted((hotspot, 14) for hotspot in places.hotspot_id)
    assert "1 rows lack" in city.sql("FROM data_warnings WHERE stage = 'visits'").message[0]


def test_init_writes_the_table_for_each_layout(city):
    stops = city.planned()
    rows = pings(stops)[900:2000]
    rows = pd.concat([rows, rows.assign(unit="Baker-3", lon=rows.lon + 0.2)]).sort_values("time")
    utc = rows.time.dt.tz_localize("America/Chicago").dt.tz_convert("UTC")
    other = {"agency": "PD", "heading": range(len(rows)), "speed": 0}
    layouts = {
        "spillman": other
        | {"assgnmt": rows.unit, "stcode": "ONDT", "xlng": rows.lon, "ylat": rows.lat}
        | {"logdate": rows.time.dt.strftime("%H:%M:%S %m/%d/%Y")},
        "insight": other
        | {"fix_time_gmt": utc.dt.tz_localize(None), "fix_time": rows.time, "label": rows.unit}
        | {"latitude": rows.lat, "longitude": rows.lon},
        "epoch": other
        | {"who": rows.unit, "time": utc.dt.as_unit("ms").astype(int), "lat": rows.lat, "lng": rows.lon},
        "log": {"Date": stops.arrive.dt.date, "Unit": "A1", "X": stops.lon, "Y": stops.lat}
        | {
            name: (stops.arrive + pd.to_timedelta(later, unit="min")).dt.strftime("%H:%M")
            for name, later in {"Dispatched": -6, "On Scene": 0, "Cleared": stops.minutes}.items()
        },
    }
    before = city.path.read_text()
    for name, columns in layouts.items():
        city.path.write_text(before)
        city.write(f"{name}.csv", pd.DataFrame(columns))
        city.init(f"{name}.csv")
        city.cli("ingest")
        assert city.visits() == made(stops), name
        with open_state(city.out) as store:
            store.delete("private.visit_stops")
    with pytest.raises(InputError, match="already reads"):
        city.init("log.csv")


def test_init_keeps_ignore_zone_for_local_times_that_are_marked_as_utc(city):
    stops = city.planned()
    rows = pings(stops)
    city.write("cars.csv", rows.assign(time=rows.time.dt.strftime("%Y-%m-%dT%H:%M:%SZ")))
    city.init("cars.csv", "--ignore-zone")
    city.cli("ingest")
    late = city.sql("FROM visits ORDER BY arrived_at").arrived_at - stops.arrive
    assert (late.abs() < timedelta(minutes=1)).all()


def test_impact_gives_the_minutes_before_the_list_and_under_it(city):
    stops, rows = city.planned(), city.incidents
    later = rows[rows.occurred > "2024-12-01"].assign(id=None)
    city.incidents = pd.concat([rows, later.assign(occurred=later.occurred + timedelta(31), ended=None)])
    city.write("cars/before.csv", pings(stops[:1], DAY - timedelta(9)))
    after = city.write("cars/after.csv", pings(stops))
    city.configure(FILES).cli("ingest")
    after.unlink()
    for name in ("a.csv", "z.csv"):  # an unreadable file must hide no other, whichever is read first
        city.write(f"cars/{name}", pd.DataFrame({"wrong": [1], "columns": [2]}))
    treated = json.loads(city.cli("impact", "--end", "2025-01-29", "--json"))[0]
    assert [9 * treated[f"minutes_{when}"] for when in ("before", "after")] == pytest.approx(
        [stops.minutes[0], stops.minutes.sum()]
    )
    assert "Minutes of stops for an area and day" in (city.out / "reports/effects.html").read_text(
        encoding="utf-8"
    )


def test_a_sheet_counts_once_it_is_filled_in(city):
    stops = city.planned()
    with open_published(city.out) as store:
        text = blank_sheet(store.records("plans")[0], store.records("plan_stops"))
    city.configure('[[visits]]\nname = "sheets"\npath = "returned/*.csv"').cli("ingest")
    assert (
        "It is not known whether" in city.words()
        and city.sql("FROM data_warnings WHERE stage = 'visits'").empty
    )
    path = city.write("returned/friday.csv", pd.DataFrame())
    path.write_text(text, encoding="utf-8")
    sheet = pd.read_csv(path, dtype=str)
    city.cli("ingest")
    assert city.sql("FROM patrol_minutes").empty

    sheet.loc[0, ["arrived", "minutes"]], sheet.loc[1, "minutes"] = ("9:05", "twelve"), "9"
    city.write("returned/friday.csv", sheet)
    city.cli("ingest")
    assert (
        "friday.csv, stop 1: give `minutes`"
        in city.sql("FROM data_warnings WHERE stage = 'visits'").message[0]
    )
    arrived = stops.arrive[0] + timedelta(minutes=3)
    sheet.loc[0, ["arrived", "minutes"]] = f"{arrived:%I:%M}", "12,5"
    unfilled = sheet.assign(date="1/4/2025", arrived=None, minutes=None)
    pd.concat([sheet.assign(date="1/3/2025"), unfilled]).to_csv(path, sep=";", index=False)
    city.cli("ingest")
    found = city.sql("FROM visits ORDER BY arrived_at")
    assert (found.arrived_at[0], found.minutes.tolist()) == (arrived, [12.5, 9])
    assert city.sql('FROM stops_made ORDER BY "order"').outcome.tolist()[:3] == ["made", "made", "missed"]
    assert city.sql("FROM patrol_minutes").day.nunique() == 1
    minutes = city.sql("FROM patrol_minutes").set_index("hotspot_id").minutes
    planned = minutes.index.isin(stops.hotspot_id)
    assert minutes[planned].sum() == 21.5 and minutes[planned].notna().all()
    assert (~planned).any() and minutes[~planned].isna().all()


def test_a_stop_keeps_its_length_when_the_clocks_change(city):
    stop = city.planned().iloc[0]
    nights = [
        pd.date_range(start, periods=40, freq="30s") for start in ("2025-03-09 07:50Z", "2025-11-02 06:50Z")
    ]
    times = nights[0].append(nights[1]).strftime("%Y-%m-%dT%H:%M:%SZ")
    city.write("cars/utc.csv", pd.DataFrame({"time": times, "unit": 7, "lon": stop.lon, "lat": stop.lat}))
    city.configure(FILES).cli("ingest")
    assert city.visits() == [(stop.hotspot_id, 20)] * 2
    assert city.sql("FROM visits ORDER BY arrived_at").arrived_at[1] == datetime(2025, 11, 2, 1, 49, 45)


def test_the_hour_that_comes_twice_is_told_apart_where_local_time_is_utc():
    source = VisitSource(name="cars", path="cars.csv", date="time", unit="unit")
    unused = dict.fromkeys(("grid", "fences", "stations", "place_addresses"))
    reader = Reader(source=source, timezone="Europe/London", now=2e9, **unused)
    table = RawTable(pa.table({"time": ["2024-10-27T00:30:00Z", "2024-10-27T01:30:00Z"]}))
    first, second = reader._seconds(table, ["time"])
    assert second - first == 3600


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('unit = "unit"', 'unit = "car"', "no column 'car'"),
        ('unit = "unit"', "", "give `unit`"),
        ('x = "lon"\ny = "lat"\npath', 'x = "lat"\ny = "lon"\npath', "swapped"),
        ("cars/*", "car/*", "There is no file"),
    ],
)
def test_keys_that_never_worked_stop_the_run(city, old, new, message):
    city.write("cars/a.csv", pings(city.planned()))
    with pytest.raises(InputError, match=message):
        city.configure(FILES.replace(old, new)).cli("ingest")


def test_a_bad_file_later_on_is_a_warning_and_loses_nothing(city):
    stops = city.planned()
    city.write("cars/a.csv", pings(stops))
    city.configure(FILES).cli("ingest")
    city.write("cars/b.csv", pings(stops).assign(lon=650000.5, lat=4200000.5))
    city.cli("ingest")
    [message] = city.sql("FROM data_warnings WHERE stage = 'visits'").message
    assert "b.csv" in message and "650000" not in json.dumps(message) and city.visits() == made(stops)


def test_a_bad_file_among_good_ones_is_a_warning_on_the_first_night_too(city):
    stops = city.planned()
    city.write("cars/a.csv", pd.DataFrame({"wrong": [1], "columns": [2]}))
    city.write("cars/b.csv", pings(stops))
    city.configure(FILES).cli("ingest")
    [message] = city.sql("FROM data_warnings WHERE stage = 'visits'").message
    assert "a.csv" in message and city.visits() == made(stops)


def test_a_log_in_a_database_waits_for_a_first_list_that_has_not_begun(city, monkeypatch):
    stops, path = city.planned(), city.path.with_name("cad.sqlite")
    monkeypatch.setenv("CAD", f"sqlite:///{path}")
    monkeypatch.setattr(Area, "today", date(2024, 12, 20))
    log = stops[["lon", "lat"]].assign(came="2024-12-19 20:00:00", went="2024-12-19 20:14:00")
    with closing(sqlite3.connect(path)) as database:
        log.to_sql("calls", database, index=False)
    keys = 'query = "SELECT * FROM calls"\ndate = "came"\nend_date = "went"\nx = "lon"\ny = "lat"'
    city.configure(f'[[visits]]\nname = "log"\ndatabase_env = "CAD"\n{keys}').cli("ingest")
    assert city.visits() == [] and city.sql("FROM data_warnings WHERE stage = 'visits'").empty
