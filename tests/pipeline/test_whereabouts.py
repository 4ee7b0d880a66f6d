"""Names, districts, bounds and desks on real cities, checked apart from the product's own parsing."""

import re
from datetime import date, timedelta

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from crimeforecast.report.mail.briefing import write_letter
from crimeforecast.store import open_published
from tests.support.towns import Town

QUICK = 'models = ["kde"]\nbacktest_periods = 0\n'
RECENT = """
    SELECT h.forecast, hotspot_id, label, h.district AS listed_in, i.district, upper(address) AS address
    FROM hotspots AS h JOIN hotspot_incidents AS i USING (forecast, hotspot_id)
    WHERE occurred_at >= period_start - INTERVAL 3 YEAR AND occurred_at < period_start
      AND NOT on_default_point
"""
KIND = r" (ST|AVE|AV|BLVD|DR|RD|LN|PL|CT|PLZ|PKWY|TER|WAY|HWY)\b.*"


def town(folder, text):
    (folder / "city.toml").write_text(text)
    return Town(folder / "city.toml")


def core(street):
    return re.sub(rf"^[NSEW]{{1,2}} |{KIND}", "", street.upper()).replace("SAINT ", "ST ")


def assert_true_names_and_districts(out):
    whole = set(out.table("SELECT DISTINCT upper(address) AS text FROM incidents WHERE address NOTNULL").text)
    words = {word for text in whole for word in text.split()[:-1]} | {"BROADWAY", "KINGSWAY"}
    words |= set(" ".join(out.table("FROM streets WHERE name NOTNULL").name).upper().split())
    for (_, _, label), rows in out.table(RECENT).groupby(["forecast", "hotspot_id", "label"]):
        assert (rows.district == rows.listed_in).mean() >= 0.25, label
        block, names = re.fullmatch(r"(?:(\w+) block of )?(.*?)(?: \(.*\))?", label).groups()
        streets = [core(street) for street in re.split(" & | near ", names)]
        on_it = rows.address.str.replace("SAINT ", "ST ").str.contains(streets[0][:8], regex=False)
        if block and block != "Unit":
            on_it &= rows.address.str.startswith(f"{int(block) // 100}XX")
        assert on_it.any(), label
        assert len(set(streets)) == len(streets), label
        # A word that only ever ends an address may have been cut.
        assert {word for street in streets for word in street.split()} <= words, label
        assert min(map(len, streets)) > 2, label


@pytest.fixture(scope="module")
def st_louis(shared, tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("st_louis"), shared / "data/st_louis"
    rows = pd.read_parquet(data / "incidents.parquet")
    rows[rows.CodedMonth >= "2012"].to_parquet(folder / "incidents.parquet")
    (folder / "jail.csv").write_text("name,lon,lat\nCity Justice Center,-90.1983,38.6252\n")
    text = (shared / "cities/st_louis.toml").read_text().replace("../data/st_louis/incidents", "incidents")
    text = text.replace("../data/st_louis", data.as_posix())
    text = text.replace("[area]", f'[area]\nstreets = "{data.as_posix()}/streets.parquet"')
    text += f"""{QUICK}
        [[forecast]]\nname = "robbery"\noffences = ["ROBBERY*"]
        horizon = "1 month"\nhotspots_per_district = 5
        {QUICK}
        [[forecast]]\nname = "few"\noffences = ["AGG.ASSAULT*"]\nhotspots = 3
        {QUICK}
        [[places]]\nname = "jail"\npath = "jail.csv"\nx = "lon"\ny = "lat"
    """
    return town(folder, text).run(folder / "out", date(2019, 1, 1))


def test_st_louis_names_and_districts_are_true(st_louis):
    assert_true_names_and_districts(st_louis)
    by_district = st_louis.table(
        "SELECT count(*) AS n FROM hotspots WHERE forecast = 'robbery' GROUP BY district"
    )
    assert by_district.n.tolist() == [5] * 6


def test_st_louis_bounds_name_streets_within_30_m(st_louis, shared):
    streets = gpd.read_parquet(shared / "data/st_louis/streets.parquet").dropna().to_crs(32615)
    listed = st_louis.table("FROM hotspots WHERE forecast = 'assault' AND bounds NOTNULL")
    assert len(listed) >= 90
    for bounds, shape in zip(
        listed.bounds, gpd.GeoSeries.from_wkt(listed.wkt, crs=4326).to_crs(32615), strict=True
    ):
        near = "|".join(streets.name[streets.dwithin(shape, 30)]).lower().replace("- ", "-")
        for name in re.split("^Between |^Along | from | to | at | and ", bounds):
            assert name.lower() in near, bounds


def test_st_louis_bounds_begin_with_a_street_that_the_incidents_are_on(st_louis):
    rows = st_louis.table(RECENT.replace("label,", "label, bounds,")).query("forecast == 'assault'")
    off_it = []
    for bounds, own in rows.dropna(subset="bounds").groupby("bounds"):
        first = core(re.split(" from | at | and ", re.sub("^(Between|Along) ", "", bounds))[0]).replace(
            "'", ""
        )
        if own.address.str.replace("SAINT ", "ST ").str.contains(first[:8], regex=False).mean() < 0.2:
            off_it.append(bounds)
    assert len(off_it) <= 2, off_it
    assert rows.dropna(subset="bounds").hotspot_id.nunique() >= 95
    assert [label for label in set(rows.label) if not re.search(" near | & ", label)] == []


def test_a_district_is_told_of_its_border_its_best_places_and_what_is_kept_off(st_louis):
    flagged = st_louis.table("FROM default_points")
    assert len(flagged.evidence.unique()) == 3  # the third is the corner of the old police headquarters
    assert set(flagged.evidence) > {"it is at a jail", "its address is that of a hospital"}
    below = st_louis.table("FROM district_places WHERE forecast = 'few' AND district = '2' ORDER BY position")
    listed = shapely.from_wkt(st_louis.table("FROM hotspots WHERE forecast = 'few'").wkt)
    assert len(below) >= 3
    assert shapely.union_all(shapely.from_wkt(below.wkt)).intersection(shapely.union_all(listed)).area < 1e-10
    border = st_louis.table(
        "FROM district_hotspots WHERE forecast = 'robbery' AND shown_to <> district ORDER BY rank"
    ).iloc[0]
    with open_published(st_louis.folder) as store:
        mails = [
            write_letter(store, forecast, district, "")
            for forecast, district in (("few", "2"), ("assault", None), ("robbery", border.shown_to))
        ]
    for part in ("text", "html"):
        quiet, city, neighbour = (getattr(mail, part) for mail in mails)
        assert "below the city" in quiet.lower()
        assert all(label in quiet for label in below.label[:3].str.split(" & ").str[0])
        assert re.search(r"Jails: City Justice Center \(\d+\)\. Hospitals: Barnes Jewish Hospital", city)
        assert f"On the border, and counted in District {border.district}" in neighbour


def test_vancouvers_names_stay_true_from_list_to_list(shared, tmp_path):
    data = shared / "data/vancouver"
    rows = pd.read_parquet(data / "incidents.parquet")
    rows[rows.YEAR >= 2023].to_parquet(tmp_path / "incidents.parquet")
    city = town(
        tmp_path,
        f"""[area]\nname = "Vancouver"\ntimezone = "America/Vancouver"
        boundary = "{data.as_posix()}/boundary.geojson"
        [[incidents]]\nname = "vpd"\npath = "incidents.parquet"\ndate = ["YEAR", "MONTH", "DAY"]
        offence = "TYPE"
        x = "X"\ny = "Y"\ncrs = "EPSG:26910"\naddress = "HUNDRED_BLOCK"\ndistrict = "NEIGHBOURHOOD"
        [[forecast]]\nname = "crime"\nhorizon = "1 week"\nhotspots = 40\n{QUICK}""",
    )
    for weeks in (0, 4, 12):
        out = city.run(tmp_path / "out", date(2025, 6, 2) + timedelta(weeks=weeks))
        assert_true_names_and_districts(out)
    assert out.value("SELECT count(*) FROM hotspots WHERE status = 'staying'") > 25
    unknown = out.table("SELECT on_default_point, address LIKE '%NK%LOC%' AS said FROM incidents")
    assert unknown.on_default_point[unknown.said].mean() > 0.95
    assert unknown.said[unknown.on_default_point].mean() > 0.95


def test_bostons_stations_are_found_and_its_shops_stay(shared, tmp_path):
    data = shared / "data/boston"
    out = town(
        tmp_path,
        f"""[area]\nname = "Boston"\ntimezone = "America/New_York"
        boundary = "{data.as_posix()}/boundary.geojson"
        [[incidents]]\nname = "bpd"\npath = "{data.as_posix()}/reports_2023_sample.csv"
        date = "OCCURRED_ON_DATE"
        ignore_zone = true\noffence = "OFFENSE_DESCRIPTION"\nx = "Long"\ny = "Lat"\naddress = "STREET"
        [[forecast]]\nname = "crime"\nhorizon = "1 month"\nhotspots = 100\n{QUICK}""",
    ).run(tmp_path / "out")
    listed = shapely.union_all(shapely.from_wkt(out.table("FROM hotspots").wkt))
    stations = pd.read_csv(data / "stations.csv")
    shops = out.table(
        "SELECT lon, lat FROM incidents WHERE offence LIKE '%SHOPLIFTING' "
        "GROUP BY ALL ORDER BY count(*) DESC LIMIT 3"
    )
    assert shapely.intersects_xy(listed, stations.lon, stations.lat).sum() <= 2
    assert shapely.intersects_xy(listed, shops.lon, shops.lat).all()
