import errno
import os
import re
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

from crimeforecast.errors import CrimeForecastError
from crimeforecast.report.maps.base_map import BaseMap
from crimeforecast.report.maps.image import map_png
from crimeforecast.report.maps.overview import ForecastMap
from crimeforecast.report.pages.all_pages import write_reports
from crimeforecast.report.pages.archive import keep_briefing
from crimeforecast.store import open_state
from tests.support.outputs import City
from tests.support.pages import Page, assert_whole


@pytest.fixture(scope="module")
def two_months(tmp_path_factory):
    """A list for December that has run its course, and the next one."""
    city = City.simulate(tmp_path_factory.mktemp("city")).configure('"1 month"', instead_of='"1 year"')
    city.configure('exclude = [{ name = "Schools", class = "school" }]')
    rows = city.incidents
    rows["id"] = "CASE" + rows.id.astype(str)
    city.incidents = rows[pd.to_datetime(rows.occurred) < "2024-12-01"]
    city.run()
    city.first_archive = files(city.out / "reports/archive")
    city.incidents = rows
    return city.run()


@pytest.fixture
def city(two_months, tmp_path):
    return two_months.copy(tmp_path / "city")


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def briefing(city):
    return Page(city.out / "reports/briefing-violence.html")


def test_the_first_screen_gives_the_published_figures(two_months):
    hotspots, record = (
        two_months.sql("FROM hotspots"),
        two_months.sql("FROM track_record WHERE matured").iloc[0],
    )
    opening = briefing(two_months).text.split("Rank Hotspot")[0]
    assert "Simulated city" in opening
    assert "January 2025" in opening
    assert f"about {hotspots.expected.sum():.0f} incidents in {len(hotspots)} hotspots" in opening
    assert f"Top of the list is {hotspots.label[0]}" in opening
    new = (hotspots.status == "new").sum()
    assert (f"{new} new, {new} dropped" if new else "The places are the same") in opening
    ours, theirs = re.search(
        r"(\S+)% of incidents in Alder Bay fell in the list issued for December 2024, against (\S+)%", opening
    ).groups()
    assert float(ours) == pytest.approx(100 * record.caught / record.incidents, abs=0.05)
    assert float(theirs) == pytest.approx(100 * record.baseline_caught / record.incidents, abs=0.05)
    assert "Never listed, by request: Schools" in briefing(two_months).text


def test_a_backtest_is_labelled_until_a_list_has_matured(two_months):
    [first] = (two_months.out / "reports/archive").glob("2024-12-01*/briefing-violence.html")
    assert "(a test on" in Page(first).text
    assert "(a test on" not in briefing(two_months).text


def test_every_briefing_has_its_own_hotspots_the_baselines_and_the_audit(two_months):
    hotspots = two_months.sql("FROM district_hotspots")
    share = two_months.sql("FROM exposure_audit WHERE group_name = 'renters'").hotspot_share[0]
    pages = [Page(path) for path in (two_months.out / "reports").glob("briefing-violence-*.html")]
    assert len(pages) == len(two_months.sql("FROM districts"))
    cards = [sorted(attributes["id"] for tag, attributes in page.tags if tag == "article") for page in pages]
    wanted = [sorted(f"hotspot-{id}" for id in group.hotspot_id) for _, group in hotspots.groupby("shown_to")]
    assert sorted(filter(None, cards)) == sorted(wanted)
    for page in pages:
        assert f"Renters {share:.0%}" in page.text
        assert "Recorded crime is not all crime" in page.text
        assert "in places picked by past counts alone" in page.text


def test_the_metric_table_shows_what_is_stored(two_months):
    stored = (
        two_months.sql("FROM metrics WHERE model = 'three_years' AND coalesce(top, 5) = 5")
        .set_index("metric")
        .value
    )
    share = stored.caught / stored.incidents
    row = f"three_years (baseline) {stored.caught:.0f} {share:.1%} {stored.pai:.1f} {stored.pei:.2f}"
    assert row in Page(two_months.out / "reports/accuracy-violence.html").text


def test_no_page_shows_a_house_number_or_an_incident(two_months):
    rows = two_months.incidents
    houses = set(rows.address[rows.address.str.match(r"\d+ (?!block)", case=False, na=False)].str.lower())
    assert len(houses) > 100
    pages = assert_whole(two_months.out / "reports")
    assert set(pages) == {*two_months.out.glob("reports/**/*.html"), two_months.out / "plans/index.html"}
    for page in pages.values():
        text = page.text.lower()
        assert not [house for house in houses if house in text]
        assert not re.search(r"CASE\d", page.html)
        assert str(two_months.path.parent) not in page.html


def test_settings_leave_out_recipients_and_house_numbers(city):
    city.configure(
        """id = "id"\nwhere = "address <> '1915 Olive St' AND occurred > '2001-01-01'" """,
        instead_of='id = "id"',
    )
    city.configure('[email]\nhost = "localhost"\nsender = "a@example.org"\nto = ["chief@example.org"]')
    city.configure('[patrol]\ncars = 1\nminutes = 60\nto = ["sergeant@example.org"]')
    text = Page(city.run(mail=False).out / "reports/data.html").text
    assert "address <> '# Olive St' AND occurred > '2001-01-01'" in text
    assert "example.org" not in text


def test_shading_lies_under_the_hotspots_that_it_ranked(city):
    with open_state(city.out) as store:
        source = ForecastMap(BaseMap(store), "violence")
        cells = store.read("cells").merge(store.read("latest_forecast"), on="cell_id")
        centres = shapely.get_coordinates(shapely.point_on_surface(source.base_map.from_wkt(cells.wkt)))
        columns, rows = (centres // 150).astype(int).T
        assert (
            source.shading.classes[rows, columns] == np.digitize(cells.expected, source.shading.breaks)
        ).all()
        assert np.corrcoef(rows, cells.lat)[0, 1] < -0.99  # north is up
        (city.out / "map.png").write_bytes(map_png(store, "violence", None))
        frame = source.overview(None).frame
    picture = Image.open(city.out / "map.png").convert("RGB")
    x, y = frame.pixels(source.shapes[0].centroid.coords[0], picture.width)
    assert picture.getpixel((x, y + 6)) == pytest.approx((0xD9, 0x48, 0x0F), abs=8)


def but_for_standing(pages):
    """Without the one sentence that says whether a kept page's list is in force."""
    return {path: re.sub(rb'<b id="standing">[^<]*', b"", page) for path, page in pages.items()}


def test_kept_reports_never_change_and_come_back_from_the_store(two_months, city):
    archive = files(city.out / "reports/archive")
    assert but_for_standing(two_months.first_archive).items() < but_for_standing(archive).items()
    shutil.rmtree(city.out / "reports")
    with open_state(city.out) as store:
        store.connection.execute("UPDATE hotspot_history SET label = 'Renamed'")
        kept = keep_briefing(store, city.out, "violence", None)
        write_reports(store, city.out)
    mailed = {Path(kept.path).relative_to("archive"): kept.html.encode()}
    assert but_for_standing(mailed).items() < but_for_standing(archive).items()
    assert files(city.out / "reports/archive") == archive
    assert "Renamed" in briefing(city).text


def test_a_year_end_report_is_a_whole_site_that_is_kept_once(city):
    with open_state(city.out) as store:
        write_reports(store, city.out, year_end=True)
        write_reports(store, city.out, year_end=True)
    [folder] = (city.out / "reports/archive").glob("*year-end*")
    assert folder / "models-violence.html" in assert_whole(folder)
    assert folder / "index.html" in assert_whole(city.out / "reports")


def test_stale_pages_go_and_a_users_own_files_stay(city):
    own = shutil.copy(briefing(city).path, city.out / "reports/briefing-violence-mine.html")
    city.configure('name = "harm"', instead_of='name = "violence"').run()
    assert list((city.out / "reports").glob("*violence*")) == [own]
    assert city.out / "reports/briefing-harm.html" in assert_whole(city.out / "reports")


def test_a_full_disk_leaves_the_pages_as_they_were(city, monkeypatch):
    before, calls = files(city.out / "reports"), iter(range(4))

    def fsync(descriptor):
        if next(calls, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with open_state(city.out) as store:
        store.insert("data_warnings", stage="test", kind="test", message="Changes every page.")
        monkeypatch.setattr(os, "fsync", fsync)
        with pytest.raises(CrimeForecastError, match="No space left"):
            write_reports(store, city.out)
    assert files(city.out / "reports") == before


def test_links_work_between_any_two_steps_of_writing(city, monkeypatch):
    steps, replace = [], Path.replace

    def replace_and_check(source, target):
        steps.append(replace(source, target))
        assert_whole(city.out / "reports")

    with open_state(city.out) as store:
        for table in ("briefing_headlines", "hotspot_history"):
            store.connection.execute(f"UPDATE {table} SET district = district || ' Side'")
        monkeypatch.setattr(Path, "replace", replace_and_check)
        write_reports(store, city.out)
    assert any("side" in step.name for step in steps)
    assert steps[-1].name == "index.html"


def test_a_warning_comes_before_everything_else(city):
    with open_state(city.out) as store:
        store.insert(
            "data_warnings", stage="test", source="police", kind="stale", message="Nine days behind."
        )
        write_reports(store, city.out)
    for name in ("index", "briefing-violence", "data"):
        text = Page(city.out / f"reports/{name}.html").html.split("<main>")[1]
        assert text.index("police: Nine days behind.") < text.index("<h1>")


def test_an_empty_list_still_gets_a_briefing_and_a_map(city):
    with open_state(city.out) as store:
        store.delete("hotspot_history", list_id=store.records("forecast_summary")[0]["list_id"])
        store.connection.execute("UPDATE briefing_headlines SET hotspots = 0")
        write_reports(store, city.out)
        assert map_png(store, "violence", None).startswith(b"\x89PNG")
    assert_whole(city.out / "reports")
    assert "No hotspot is listed in Alder Bay" in briefing(city).text


def test_a_store_without_a_forecast_gets_an_index_and_a_data_page(tmp_path):
    city = City.simulate(tmp_path)
    city.cli("ingest")
    city.cli("report")
    pages = {path.name: page.text for path, page in assert_whole(city.out / "reports").items()}
    assert "No forecast has been made yet" in pages["index.html"]
    assert f"Of {len(city.incidents):,} incident rows read" in pages["data.html"]


def test_a_replay_of_a_rare_offence_with_nothing_but_dates_and_positions(tmp_path):
    city = City.simulate(tmp_path)
    rows = city.incidents
    scattered = rows[pd.to_datetime(rows.occurred).dt.year == 2023].dropna(subset="lon")
    rare = scattered.round({"lon": 3, "lat": 3}).drop_duplicates(["lon", "lat"]).iloc[::20].index
    city.incidents = rows.assign(
        occurred=pd.to_datetime(rows.occurred).dt.date,
        offence=np.where(rows.index.isin(rare), "arson", "theft"),
    )
    city.path.write_text(
        '[area]\nname = "Bare"\ntimezone = "UTC"\nboundary = "boundary.geojson"\n'
        '[[incidents]]\nname = "police"\npath = "incidents.parquet"\ndate = "occurred"\noffence = "offence"\n'
        'x = "lon"\ny = "lat"\ncrs = "EPSG:4326"\n'
        '[[forecast]]\nname = "arson"\noffences = "arson"\nmodels = "kde"\nbacktest_periods = 0\n'
        '[[forecast]]\nname = "theft"\nhotspots = 3\nmodels = "kde"\nbacktest_periods = 0\n'
    )
    pages = assert_whole(city.run(as_of=date(2024, 1, 1)).out / "reports")
    assert all("Replay, not a live forecast" in page.text for page in pages.values())
    [note] = city.sql("FROM hotspot_lists WHERE forecast = 'arson'").note
    assert note in pages[city.out / "reports/briefing-arson.html"].text
    theft = pages[city.out / "reports/briefing-theft.html"].text
    assert "fell in the listed hotspots (2024)" in theft
    assert "Too few incidents have a time of day, so every shift keeps the list's own order" in theft
    assert "00:00" not in theft
