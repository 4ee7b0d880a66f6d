"""A trial through the command line, as an archive rehearses one: the data arrives a few weeks at a time."""

import json
import shutil
from datetime import date, timedelta
from email import message_from_bytes, policy
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.errors import InputError
from crimeforecast.pipeline import stages
from crimeforecast.sources.simulation import write_simulated_city
from tests.support.outputs import City

START, END = date(2024, 7, 1), date(2024, 9, 23)
PERIOD = ("--start", START, "--end", END)
FORECAST = """\
[[forecast]]
name = "all"
horizon = "4 weeks"
hotspots = 12
models = "kde"
publish = "kde"
backtest_periods = 0
harm = { robbery = 100, "*" = 2 }
"""


class Archive(City):
    def trial(self, verb, *arguments):
        words = ["trial", verb, self.path, *arguments]
        result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    def deliver(self, rows, until):
        self.incidents = rows[pd.to_datetime(rows.occurred) < pd.Timestamp(until)]
        self.cli("run")

    def page(self, name):
        return (self.out / "reports" / name).read_text(encoding="utf-8")

    def planned(self, day):
        duty = ("--shift", "evening", "--cars", 4, "--minutes", 400, "--json")
        return {stop["hotspot_id"] for stop in json.loads(self.cli("plan", "--date", day, *duty))}

    def patrolled(self, day):
        return set(self.sql(f"SELECT hotspot_id FROM trial_days WHERE patrol AND day = '{day}'").hotspot_id)


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    write_simulated_city(folder, years=2, incidents_a_year=6000, width_km=2.5, end=date(2025, 1, 1))
    city = Archive(folder)
    city.path.write_text(city.path.read_text().split("[[forecast]]")[0] + FORECAST)
    rows = city.incidents
    city.deliver(rows, START)
    return city, rows


@pytest.fixture
def archive(listed, tmp_path):
    city, rows = listed
    return Archive(shutil.copytree(city.path.parent, tmp_path / "city")), rows


def with_patrols(city, rows, drop):
    """The incidents that are left if patrols prevent this share on their days."""
    places, days = city.sql("FROM hotspots"), city.sql("FROM trial_days WHERE patrol")
    shapes = gpd.GeoDataFrame(places.hotspot_id, geometry=gpd.GeoSeries.from_wkt(places.wkt), crs=4326)
    points = gpd.GeoDataFrame(geometry=gpd.points_from_xy(rows.lon, rows.lat), crs=4326)
    hotspot = points.sjoin(shapes).hotspot_id.groupby(level=0).first().reindex(points.index)
    day = (pd.to_datetime(rows.occurred) - pd.Timedelta(hours=7)).dt.floor("D")
    patrolled = pd.MultiIndex.from_arrays([hotspot, day]).isin(
        list(zip(days.hotspot_id, days.day, strict=True))
    )
    return rows[~(patrolled & (np.random.default_rng(0).random(len(rows)) < drop))]


def test_a_trial_from_start_to_result_across_runs_a_backup_and_a_restore(archive, tmp_path):
    city, rows = archive
    assert "four times in five" in city.trial("start", *PERIOD, "--dry-run")
    assert city.sql("FROM trials").empty
    assert city.trial("start", *PERIOD, "--seed", 7, "--json")["detectable_drop"] < 0.5
    fixed = {view: city.sql(f"FROM {view} ORDER BY ALL") for view in ("trials", "trial_days")}
    assert (fixed["trial_days"].groupby("hotspot_id").patrol.sum() == 42).all()
    places = "SELECT hotspot_id, wkt FROM hotspots ORDER BY ALL"
    first_places, rows = city.sql(places), with_patrols(city, rows, 0.5)

    city.deliver(rows, START + timedelta(30))
    progress = city.trial("result", "--json")
    assert (progress["status"], progress["days_done"], progress["days"]) == ("running", 30, 84)
    assert progress["verdict"] is progress["relative_change"] is progress["with_patrols"] is None
    assert "No verdict yet" in city.page("trials.html") and city.sql("FROM trial_results").empty

    city.cli("backup", tmp_path / "backup.duckdb")
    shutil.rmtree(city.out)
    city.out.mkdir()
    shutil.copy(tmp_path / "backup.duckdb", city.out / "state.duckdb")
    city.deliver(rows, today := START + timedelta(60))
    assert len(city.sql("FROM hotspot_lists")) == 3
    pd.testing.assert_frame_equal(city.sql(places), first_places)
    for day in (today, today + timedelta(7)):
        assert set() < city.planned(day) <= city.patrolled(day)
    ranks = city.sql(
        f"SELECT rank FROM hotspots WHERE hotspot_id IN {list(city.patrolled(today))} ORDER BY 1"
    )
    briefing = city.page("briefing-all.html")
    assert f"Fri\xa030\xa0Aug\xa02024</td><td>{', '.join(map(str, ranks['rank']))}</td>" in briefing
    assert "Calls are answered everywhere, always." in briefing

    # The analysis was fixed at the start, so later settings have no say in it.
    city.configure('offences = ["burglary"]\n[shifts]\nday = "15:00"')
    city.deliver(rows, END + timedelta(5))
    result = city.trial("result", "--json")
    assert (result["status"], result["verdict"], result["ring"]["verdict"]) == ("finished", "fell", "unclear")
    assert result["ci_low"] < -0.5 < result["ci_high"] < -0.3 and result["harm"]["relative_change"] < -0.2
    prevented = len(archive[1]) - len(rows)
    assert result["prevented_low"] < prevented < result["prevented_high"]
    assert "Extra patrols cut incidents by about" in city.page("trials.html")
    assert "Trial 1 runs" not in city.page("briefing-all.html")
    assert city.sql(places).wkt.tolist() != first_places.wkt.tolist()
    for view, before in fixed.items():
        pd.testing.assert_frame_equal(city.sql(f"FROM {view} ORDER BY ALL"), before)


@pytest.mark.parametrize(
    ("new", "old", "message"),
    [
        ('name = "crime"', 'name = "all"', "'all', which is no longer configured"),
        ('[shifts]\nnight = "19:00"', None, "days that begin at 07:00"),
    ],
)
def test_settings_that_would_part_the_plans_from_a_trial_are_refused(archive, new, old, message):
    city, _ = archive
    city.trial("start", *PERIOD)
    with pytest.raises(InputError, match=message):
        city.configure(new, instead_of=old).cli("run")
    city.trial("end")
    city.cli("run")


def test_a_small_trial_takes_what_one_car_can_serve_and_says_what_was_delivered(archive):
    city, rows = archive
    assert "That takes about 6 stops" in city.trial("start", *PERIOD, "--dry-run")
    promise = city.trial("start", *PERIOD, "--cars", 1, "--minutes", 25, "--seed", 7)
    assert promise.startswith("This trial is too small") and "4 of the 12 hotspots" in promise
    for day in (START, START + timedelta(7)):
        stops = city.cli("plan", "--date", day, "--shift", "day", "--cars", 1, "--minutes", 25, "--json")
        assert {stop["hotspot_id"] for stop in json.loads(stops)} == city.patrolled(day)

    city.deliver(rows, START + timedelta(28))
    unknown = city.trial("result", "--json")
    assert unknown["minutes_on_patrol_days"] is unknown["minutes_on_other_days"] is None
    assert "Nothing is known of whether cars went" in city.page("trials.html")
    days = city.sql(
        "FROM trial_days JOIN trial_places USING (hotspot_id) WHERE patrol ORDER BY hotspot_id, day"
    )
    spots, came = gpd.GeoSeries.from_wkt(days.wkt).representative_point(), days.day + pd.Timedelta(hours=20)
    log = pd.DataFrame({"came": came, "left": came + pd.Timedelta(minutes=12), "x": spots.x, "y": spots.y})
    log[log.index % 3 > 0].to_csv(city.path.with_name("log.csv"), index=False)
    city.configure(
        '[[visits]]\nname = "log"\npath = "log.csv"\ndate = "came"\nend_date = "left"\nx = "x"\ny = "y"'
    )
    city.cli("ingest")
    running = city.trial("result", "--json")
    assert (
        running["minutes_on_patrol_days"] == pytest.approx(8, abs=0.3)
        and running["minutes_on_other_days"] == 0
    )
    assert running["delivered"] is running["verdict"] is None

    city.deliver(rows, END + timedelta(5))
    for page in ("trials.html", "index.html", "public.html"):
        assert "The trial was too small to tell" in city.page(page)
    result = city.trial("result", "--json")
    assert "A patrol that really came shows no clear change" in city.page("trials.html")
    assert result["too_small"] and "Run a larger trial" in city.page("trials.html")
    assert result["delivered"]["relative_change"] == pytest.approx(1.5 * result["relative_change"], rel=0.1)


def test_a_trial_that_was_stored_just_before_a_kill_is_followed_by_the_next_plan(archive, monkeypatch):
    city, _ = archive

    def killed(*_arguments):
        raise SystemExit(137)

    with monkeypatch.context() as patch, pytest.raises(AssertionError):
        patch.setattr("crimeforecast.pipeline.commands.publish", killed)
        city.trial("start", *PERIOD, "--seed", 7)
    assert city.sql("FROM trials").empty
    assert set() < city.planned(START) <= city.patrolled(START)


def test_shapes_kept_through_a_change_of_cells_race_as_much_land(archive):
    city, _ = archive
    city.trial("start", *PERIOD)
    city.configure('cell_size = "300 m"', instead_of='cell_size = "150 m"').cli("run")
    newest = city.sql("FROM hotspot_lists ORDER BY list_id").iloc[-1]
    assert newest.list_id == 2 and newest.baseline_area_share == pytest.approx(newest.area_share, rel=0.1)


def test_a_trial_on_monthly_data_takes_whole_months(archive):
    city, rows = archive
    shutil.rmtree(city.out)
    city.configure('horizon = "1 month"', instead_of='horizon = "4 weeks"')
    city.configure("hotspots = 20", instead_of="hotspots = 12")
    city.deliver(rows.assign(occurred=pd.to_datetime(rows.occurred).dt.strftime("%Y-%m")), START)
    by_places = ("start", "--by", "places", "--ring", "10 m", "--dry-run")
    with pytest.raises(InputError, match="1st of a month"):
        city.trial(*by_places, *PERIOD)
    assert "randomised by places" in city.trial(*by_places, "--start", START, "--end", "2024-10-01")


def test_a_trial_that_is_ended_early_says_so_and_frees_its_places(archive):
    city, rows = archive
    city.trial("start", *PERIOD, "--seed", 7)
    with pytest.raises(InputError, match="cannot overlap"):
        city.trial("start", "--start", END - timedelta(1), "--end", END + timedelta(30))
    city.deliver(rows, today := START + timedelta(21))
    city.trial("end", "--reason", "<b>No cars</b>")
    result = city.trial("result", "--json")
    assert (result["status"], result["days"], result["verdict"]) == ("ended_early", 21, "unclear")
    assert "ended early, on 22 Jul 2024. &lt;b&gt;No cars" in city.page("trials.html")
    assert "no longer apply" in city.page("briefing-all.html")
    assert city.planned(today) - city.patrolled(today)
    with pytest.raises(InputError, match="already over"):
        city.trial("end")
    assert city.trial("start", "--start", today, "--end", END, "--json")["trial_id"] == 2


def test_a_trial_ends_when_a_list_with_its_shapes_is_withdrawn(archive):
    city, rows = archive
    city.trial("start", *PERIOD)
    city.deliver(rows, START + timedelta(28))
    kept = set(city.sql("FROM hotspots").wkt)
    corrected = rows.assign(lon=rows.lon.min() + rows.lon.max() - rows.lon)
    city.incidents = corrected[pd.to_datetime(rows.occurred) < pd.Timestamp(START + timedelta(35))]
    stages.run_ingest(city.config, reconcile=True)
    city.cli("run")
    assert not kept & set(city.sql("FROM hotspots").wkt)
    result = city.trial("result", "--json")
    assert (result["status"], result["ended_on"]) == ("ended_early", "2024-08-05")
    for said in (result["notes"][0], city.page("briefing-all.html"), city.page("trials.html")):
        assert "Its list was withdrawn. Many of the incidents" in said
    assert city.sql("SELECT min(day) AS day FROM trial_days WHERE called_off").day[0] == pd.Timestamp(
        "2024-08-05"
    )


def test_readers_get_a_new_briefing_when_a_trial_starts_and_when_it_is_called_off(archive):
    city, _ = archive
    city.configure(
        '[email]\nhost = "smtp.invalid"\nsender = "analyst@example.org"\nto = ["chief@example.org"]'
    )

    def draft():
        (path,) = map(Path, city.cli("email", "--dry-run").split()[-1:])
        return message_from_bytes(path.read_bytes(), policy=policy.default)

    before = draft()
    city.trial("start", *PERIOD, "--seed", 7)
    during = draft()
    assert during["Message-ID"] != before["Message-ID"]
    for body in ("plain", "html"):
        text = during.get_body([body]).get_content()
        assert "Calls are answered everywhere, always." in text and "Mon 1 Jul 2024, extra patrols at" in text
    assert "Patrol days" in next(during.iter_attachments()).get_content()
    city.trial("end")
    assert draft()["Message-ID"] != during["Message-ID"]
    assert city.trial("result", "--json")["status"] == "cancelled"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["start", "--start", "2024-06-30", "--end", END], "2024-07-01 or later"),
        (["start", "--start", "2026-07-01", "--end", "2026-09-01"], "over a year"),
        (["start", *PERIOD, "--by", "places", "--ring", "1 km"], "separate places"),
        (["start", *PERIOD, "--forecast", "al"], "Did you mean"),
        (["start", *PERIOD, "--cars", 2], "--cars and --minutes together"),
        (["start", *PERIOD, "--cars", 0, "--minutes", 60], "1 to 50 cars"),
        (["result"], "no such trial"),
    ],
)
def test_bad_requests(listed, arguments, message):
    with pytest.raises(InputError, match=message):
        listed[0].trial(*arguments)
