"""Homes are planted in an empty corner of a town, and looked for in everything that leaves the store."""

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from crimeforecast.report.exports.files import export
from crimeforecast.report.lookup import lookup
from crimeforecast.store import open_published
from tests.support.towns import END, Town

QUICK = 'models = ["kde"]\nbacktest_periods = 0\nhotspots = 60\n'
FORECASTS = {"default": "", "everything": 'offences = ["*"]', "private": 'offences = ["rape", "domestic*"]'}
METRE = 1e-5  # roughly, in degrees


def reports(offence, address, spot, days_ago):
    when = pd.Timestamp(END) - pd.to_timedelta(list(days_ago), "D") + pd.Timedelta("21h7min")
    return pd.DataFrame(
        {"occurred": when, "offence": offence, "address": address, "lon": spot.x, "lat": spot.y}
    )


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("homes")
    town = Town.make(folder, years=3)
    rows = town.incidents.dropna(subset="lon")
    middle = shapely.Point(rows.lon.median(), rows.lat.median())

    def spot(east, north):
        return shapely.Point(middle.x + east * METRE, middle.y + north * METRE)

    lone, lately, empty = spot(-500, -500), spot(-500, 0), spot(-500, -250)
    stalked, once = spot(-500, 250), spot(-500, -700)
    spots = gpd.GeoSeries.from_xy(rows.lon, rows.lat)
    rows = rows[~spots.dwithin(shapely.MultiPoint([lone, lately, empty, stalked, once]), 350 * METRE)]
    shop = rows[rows.offence == "Robbery"].value_counts(["lon", "lat"]).index[0]
    town.incidents = pd.concat(
        [
            rows,
            reports("Rape", "12 Secret Ln Apt B", lone, range(20, 900, 150)),
            reports("Domestic battery", "7 Hidden Rd", lately, range(1, 28)),
            reports("Vandalism", "7 Hidden Rd", lately, [2, 9]),
            reports("Warrant arrest", "7 Hidden Rd", lately, range(30, 300, 15)),
            reports("Assist citizen", "7 Hidden Rd", lately, range(35, 300, 15)),
            reports("Stalking", "40 Watched Way", stalked, range(3, 600, 10)),
            # Its cell and the next have enough evidence, but their forecasts are still the one home's.
            reports("Burglary", "44 Other Way", spot(-500, 230), range(50, 1000, 170)),
            reports("Burglary", "8 Next Way", spot(-500, 380), range(50, 1000, 170)),
            reports("Robbery", "9 Once Pl", once, [30.25] * 15),
            reports("Incest", "3 Upstairs Ct", shapely.Point(shop), range(30, 400, 60)),
            *(
                reports("Domestic battery", f"{110 + door} Busy St", spot(400 + 25 * door, 300), [40, 300])
                for door in range(6)
            ),
            rows.iloc[::10].assign(offence="Sick person"),
            reports("Homicide", None, middle, range(1, 300, 30)).assign(lon=0.0, lat=0.0),
        ]
    ).assign(id=lambda table: range(len(table)))
    head = town.config.read_text().split("[[forecast]]")[0]
    forecasts = (f'[[forecast]]\nname = "{name}"\n{QUICK}{keys}\n' for name, keys in FORECASTS.items())
    town.config.write_text(head + "".join(forecasts))
    output = town.run(folder / "out")
    with open_published(output.folder) as store:
        export(store, output.folder / "exports", formats=["csv"])
    return output, [lone, lately, stalked, once], [spot(-500, 380), empty]


def test_no_list_holds_a_home_but_a_street_of_many_is_listed(planted):
    output, homes, _ = planted
    # The last spot is one event with many rows, which the baseline's plain counts do include.
    for table, spots in (("hotspot_history", homes), ("baseline_history", homes[:-1])):
        shapes = shapely.from_wkt(output.table(f"SELECT wkt FROM {table}").wkt)
        assert len(shapes) == 121
        assert not shapely.intersects(shapes, shapely.MultiPoint(spots)).any()
    assert list(output.table("SELECT label FROM hotspots WHERE forecast = 'private'").label) == [
        "100 block of Busy St"
    ]


def test_no_page_or_export_names_a_home_or_its_offence(planted):
    output, homes, _ = planted
    files = [*output.folder.rglob("*.html"), *output.folder.rglob("*.csv")]
    text = "".join(file.read_text(encoding="utf-8") for file in files if file.parent.name != "internal")
    assert "Busy St" in text
    assert [
        street
        for street in ("Secret Ln", "Hidden Rd", "Upstairs Ct", "Watched Way", "Once Pl")
        if street in text
    ] == []
    assert [home for home in homes if f"{home.y:.4f}, {home.x:.4f}" in text] == []
    named = set(output.table("SELECT offence FROM hotspot_offences").offence)
    assert named & {"Rape", "Incest", "Domestic battery"} == {"Domestic battery"}
    assert output.table("SELECT * FROM alerts WHERE forecast = 'private' AND direction = 'above'").empty


@pytest.mark.parametrize("forecast", ["default", "everything", "private"])
def test_a_home_s_cell_looks_like_an_empty_one(planted, forecast):
    output, homes, others = planted
    with open_published(output.folder) as store:
        answers = [lookup(store, spot.y, spot.x, forecast)[0] for spot in (*homes, *others)]
    densities = [cell["expected"] / cell["area_m2"] for cell in answers]
    assert densities == pytest.approx(densities[-1:] * 6, rel=1e-4)
    assert len({(cell["upper"], cell["p_any"], cell["pooled"]) for cell in answers}) == 1


def test_the_briefing_says_what_is_counted_and_opens_with_what_is_masked(planted):
    output, _, _ = planted
    read = output.table("SELECT * FROM offences").set_index("label")
    assert read.loc["Homicide", ["rows", "located", "counted"]].tolist() == [10, 0, True]
    assert set(read.index[~read.counted]) == {
        "Rape",
        "Incest",
        "Domestic battery",
        "Warrant arrest",
        "Assist citizen",
        "Sick person",
        "Drug possession",
    }
    pages = [file.read_text(encoding="utf-8") for file in output.folder.rglob("*default*.html")]
    page = next(page for page in pages if 'class="explorer"' in page)
    assert page.index("This forecast does not cover") < page.index("<h1>")
    assert "Left out: reports of no crime" in page
