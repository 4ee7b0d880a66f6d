"""The weekly sheet and its alerts, as a view, a page, a workbook and a part of the mail."""

import geopandas as gpd
import openpyxl
import pandas as pd
import pytest
import shapely

from crimeforecast.config import load_config
from crimeforecast.forecasting.weekly_breakdown import weekly_breakdown
from crimeforecast.forecasting.weekly_sheet import YEARS, weekly_sheet
from crimeforecast.incidents.counts import count_by_day
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.pipeline.inputs import load_incidents
from crimeforecast.report.mail.briefing import write_letter
from crimeforecast.report.pages.weekly_sheet import counts_words
from crimeforecast.store import open_published, open_state
from tests.support.inputs import AREA, EAST, NORTH, SOUTH, WEST, incidents, source, write_shapes
from tests.support.outputs import City
from tests.support.pages import Page

FORMULA = "=HYPERLINK(1)"
FORECAST = (
    '[[forecast]]\nname = "{}"\noffences = "{}"\nhorizon = "1 week"\nmodels = "kde"\nbacktest_periods = 0\n'
)
FORECAST += 'hotspots = 3\nhotspot_shape = "cells"\n'


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    """In its last week, one block has 40 thefts more than usual, and another 40 domestic assaults."""
    folder, rows = tmp_path_factory.mktemp("weekly"), incidents(5000, days=900)
    rows["offence"] = rows["offence"].replace({"ASSAULT": "DOMESTIC ASSAULT"})
    rows["district"] = (rows["lon"] < (WEST + EAST) / 2).map({True: "West", False: FORMULA})
    surges = [
        rows.tail(40).assign(
            offence=offence,
            address=[f"{1200 + door} {street} ST" for door in range(40)],
            lon=[WEST + 0.005 + 0.0003 * (door % 10) for door in range(40)],
            lat=lat,
            district="West",
        )
        for offence, street, lat in (
            ("THEFT", "OAK", SOUTH + 0.005),
            ("DOMESTIC ASSAULT", "ASH", NORTH - 0.005),
        )
    ]
    pd.concat([rows, *surges]).to_csv(folder / "incidents.csv", index=False)
    write_shapes(folder / "boundary.geojson", [shapely.box(WEST, SOUTH, EAST, NORTH)])
    keys = 'address = "address"\ndistrict = "district"\n'
    forecasts = FORECAST.format("thefts", "THEFT") + FORECAST.format("homes", "DOMESTIC*")
    (folder / "city.toml").write_text(AREA + source() + keys + forecasts)
    return City(folder).run()


def total(city, district="IS NULL"):
    query = f"FROM weekly_sheet WHERE district {district} AND category = 'all_crime' AND span = '7 days'"
    return int(city.sql(query).incidents[0])


def test_an_alert_names_the_block_behind_a_surge_but_never_for_domestic_offences(city):
    alerts = city.sql("FROM alerts WHERE direction = 'above'")
    thefts, homes = (alerts[alerts.forecast == name] for name in ("thefts", "homes"))
    assert set(zip(thefts.block, thefts.block_incidents, strict=True)) == {("1200 block of Oak St", 40)}
    assert len(homes) and homes.block.isna().all()
    page = (city.out / "reports/weekly.html").read_text()
    assert "One block accounts for most of it: 1200 block of Oak St, with 40." in page
    assert "Ash St" not in page


def test_the_index_links_to_the_page_and_the_page_to_the_workbook(city):
    assert 'href="weekly.html"' in (city.out / "reports/index.html").read_text()
    page = (city.out / "reports/weekly.html").read_text()
    assert 'href="weekly.xlsx"' in page
    assert f"{total(city)} crimes recorded in Town in the last 7 days" in page


def test_the_workbook_holds_the_views_figures_and_no_formula(city):
    book = openpyxl.load_workbook(city.out / "reports/weekly.xlsx")
    counts = {(place, title): week for place, title, week, *_ in book.active.iter_rows(6, values_only=True)}
    assert counts["Town", "All crime"] == total(city)
    assert counts[FORMULA, "All crime"] == total(city, f"= '{FORMULA}'")
    assert "f" not in {cell.data_type for page in book for line in page for cell in line}
    assert "1200 block of Oak St" in str(list(book["Alerts and notes"].values))


def test_a_districts_mail_has_its_own_figures(city):
    with open_published(city.out) as store:
        letter = write_letter(store, "thefts", "West", report="")
    own = total(city, "= 'West'")
    assert f"- All crime: {own} (+" in letter.text
    assert f"<b>{own}</b>" in letter.html


def test_vancouvers_sheet_equals_a_count_in_pandas(shared, tmp_path):
    folder = shared / "data/vancouver"
    (tmp_path / "city.toml").write_text(
        f"""
        area = {{ name = "V", timezone = "America/Vancouver", boundary = '{folder / "boundary.geojson"}' }}
        [[incidents]]
        name = "vpd"
        path = '{folder / "incidents.parquet"}'
        date = ["YEAR", "MONTH", "DAY"]
        x = "X"
        y = "Y"
        crs = "EPSG:26910"
        offence = "TYPE"
        district = "NEIGHBOURHOOD"
        """
    )
    config, rows = load_config(tmp_path / "city.toml"), pd.read_parquet(folder / "incidents.parquet")
    with open_state(config.out) as store:
        ingest(config, store)
        categories = store.read("offences").set_index("label").category
        as_of = pd.Timestamp("2025-10-15").date()
        known = Known(load_incidents(config, store), Counted(), as_of)
        sheet = weekly_sheet(count_by_day(known.coverage, YEARS))

    city = gpd.read_file(folder / "boundary.geojson").to_crs(26910).union_all()
    rows = rows[(rows.X.fillna(0) == 0) | gpd.GeoSeries.from_xy(rows.X, rows.Y).intersects(city)]
    rows = rows.assign(day=pd.to_datetime(rows[["YEAR", "MONTH", "DAY"]]), category=rows.TYPE.map(categories))
    rows = pd.concat([rows, rows[~rows.TYPE.str.contains("Collision")].assign(category="all_crime")])
    rows = pd.concat([rows, rows.assign(NEIGHBOURHOOD="all")])
    spans = {
        ("7 days", "incidents"): ("2025-10-08", "2025-10-14"),
        ("7 days", "before"): ("2025-10-01", "2025-10-07"),
        ("7 days", "last_year"): ("2024-10-08", "2024-10-14"),
        ("28 days", "incidents"): ("2025-09-17", "2025-10-14"),
        ("28 days", "before"): ("2025-08-20", "2025-09-16"),
        ("28 days", "last_year"): ("2024-09-17", "2024-10-14"),
        ("year so far", "incidents"): ("2025-01-01", "2025-10-14"),
        ("year so far", "last_year"): ("2024-01-01", "2024-10-14"),
    }
    sheet = sheet.fillna({"district": "all"}).set_index(["span", "district", "category"]).sort_index()
    for (span, column), days in spans.items():
        counted = rows[rows.day.between(*days)].groupby(["NEIGHBOURHOOD", "category"]).size()
        found = sheet.loc[span, column]
        assert found[found != 0].to_dict() == counted.to_dict(), (span, column)
    assert sheet.loc[("year so far", "all", "assault"), "incidents"] > 2000  # every one of them is masked

    september = Known(known.incidents, Counted(), pd.Timestamp("2025-09-02").date())
    sheet = weekly_sheet(count_by_day(september.coverage, YEARS))
    cambie = "district == 'South Cambie' & category == 'theft' & span == '28 days'"
    [theft] = sheet.query(cambie).itertuples()
    assert (theft.before, theft.incidents, theft.watch_on_before) == (10, 28, True)
    labels = weekly_breakdown(september, sheet)["weekly_labels"].query(cambie).set_index("label")
    assert labels.loc["Theft from Vehicle", ["before", "incidents"]].tolist() == [1, 13]


def test_a_change_is_opened_into_its_labels_and_blocks_but_never_a_homes(city):
    page = Page(city.out / "reports/weekly.html").text
    assert "The blocks that rose most: 1200 block of Oak St (under 5 to 40)" in page
    assert not city.sql("FROM weekly_blocks").block.str.contains("Ash").any()
    assert not city.sql("FROM weekly_labels").label.str.contains("DOMESTIC").any()
    unequal = city.sql(
        """FROM weekly_sheet AS s WHERE category <> 'all_crime' AND incidents <> (
            SELECT coalesce(sum(incidents), 0) FROM weekly_labels AS l
            WHERE l.district IS NOT DISTINCT FROM s.district
              AND (l.category, l.span) = (s.category, s.span))"""
    )
    assert unequal.empty


def test_a_labels_count_is_unknown_in_a_year_that_the_data_does_not_reach(tmp_path):
    rows = incidents(1500, days=200)
    rows["offence"] = ["THEFT", "SHOPLIFTING", "BURGLARY"] * 500
    rows.to_csv(tmp_path / "incidents.csv", index=False)
    write_shapes(tmp_path / "boundary.geojson", [shapely.box(WEST, SOUTH, EAST, NORTH)])
    (tmp_path / "city.toml").write_text(AREA + source() + FORECAST.format("thefts", "THEFT"))
    young = City(tmp_path).run()
    labels = young.sql("FROM weekly_labels")
    assert labels.last_year.isna().all() and labels[labels.span == "28 days"].before.min() > 0
    page = (young.out / "reports/weekly.html").read_text(encoding="utf-8")
    assert "Shoplifting" in page and "</b> (0)" not in page


def test_a_change_gives_the_estimates_on_which_its_percentage_rests():
    row = {"before": 367, "incidents": 442, "before_estimate": 367.2, "estimate": 442.0}
    assert counts_words(row, "before") == "From 367 to 442."
    assert counts_words(row | {"estimate": 499.4}, "before") == (
        "From 367 to 442, or 367 to 499 allowing for late reports and gaps."
    )
