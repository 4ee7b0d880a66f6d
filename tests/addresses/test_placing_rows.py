import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

import crimeforecast
from crimeforecast.addresses.gazetteer import Gazetteer
from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.errors import InputError
from crimeforecast.pipeline.addresses import locate_addresses
from crimeforecast.pipeline.inputs import load_incidents
from crimeforecast.report.pages.unplaced_addresses import commonest_misses
from crimeforecast.store import open_state
from tests.support.inputs import AREA, EAST, NORTH, SOUTH, WEST, ingested
from tests.support.street_grid import STREETS, address_points, centrelines, position, reports

ONLY_ADDRESSES = """[[incidents]]
name = "reports"
path = "incidents.csv"
id = "id"
date = "date"
offence = "offence"
address = "address"
"""
WITH_POSITIONS = ONLY_ADDRESSES + 'x = "lon"\ny = "lat"\n'
REFERENCE = '[[addresses]]\npath = "lines.gpkg"\n'
PLACED = "SELECT id, coalesce(placed_by, unplaced), x, y FROM incident_rows ORDER BY id"
WARNINGS = "SELECT kind, message FROM data_warnings"


def placed(folder, rows, tables=WITH_POSITIONS, **options):
    rows.to_csv(folder / "incidents.csv", index=False)
    found = ingested(folder, tables, PLACED, **options)
    return pd.DataFrame(found, columns=["id", "how", "x", "y"]).set_index("id").loc[rows.id]


def rows_of(*rows, offence="THEFT"):
    """Each is a day, an address, and the number and street at which its source puts it, or None."""
    spots = [position(*at) if at else (np.nan, np.nan) for *_, at in rows]
    points = gpd.GeoSeries.from_xy(*np.transpose(spots), crs=32615).to_crs(4326)
    table = pd.DataFrame([row[:2] for row in rows], columns=["date", "address"])
    table["date"] = pd.Timestamp("2020-01-01 12:00") + pd.to_timedelta(table.date, "D")
    return table.assign(id=table.index.map("R{}".format), offence=offence, lon=points.x, lat=points.y)


@pytest.fixture
def town(tmp_path):
    centrelines().to_file(tmp_path / "lines.gpkg")
    return tmp_path


def test_a_file_with_only_addresses_is_placed_and_its_centrelines_are_the_streets(town):
    rows = reports()
    rows[["number", "street"]] = rows.address.str.split(n=1, expand=True)
    rows.drop(columns=["lon", "lat", "address"]).to_csv(town / "incidents.csv", index=False)
    tables = ONLY_ADDRESSES.replace('"address"', '["number", "street"]') + REFERENCE
    queries = "SELECT id, placed_by, lon, lat FROM incidents", "SELECT count(name) FROM streets", WARNINGS
    found, streets, warnings = ingested(town, tables, *queries)
    found = pd.DataFrame(found, columns=["id", "by", "lon", "lat"]).set_index("id").loc[rows.id]
    assert set(found.by) == {"reference"}
    assert np.abs(found[["lon", "lat"]].to_numpy() - rows[["lon", "lat"]].to_numpy()).max() < 2e-4
    assert (streets, warnings) == ([(40,)], [])


def test_another_towns_addresses_are_not_put_on_our_streets_of_the_same_name(town):
    ours = [f"{number} Main St" for number in range(102, 140, 2)]
    ours += ["104 Dalton St, Old Town", "106 Dalton St, rear lot", "108 Dalton St", "9 Nowhere Rd"]
    theirs = [f"10 {name} Rd, Shelbyville" for name in ("Alder", "Birch", "Cedar", "Elm", "Fir", "Gum")]
    theirs += ["120 Main St, Shelbyville", "122 MAIN ST SHELBYVILLE"]
    rows = rows_of(*((day, address, None) for day, address in enumerate(ours + theirs)))
    found = placed(town, rows, ONLY_ADDRESSES + REFERENCE)
    assert found.how.tolist() == ["reference"] * 22 + ["unknown_street"] + ["other_town"] * 8
    assert found.x[-8:].isna().all()
    assert not ingested(town, ONLY_ADDRESSES + REFERENCE, WARNINGS + " WHERE kind = 'few_placed'")


@pytest.mark.parametrize(
    ("home", "other"),
    [(", Springfield", ", Shelbyville"), ("", ", Shelbyville, MO"), ("", " SHELBYVILLE MO 63469")],
)
def test_a_single_address_of_another_town_is_not_placed(town, home, other):
    ours = [f"{number} Main St{home}" for number in range(102, 140, 2)]
    ours += [f"104 {street}, Old Town" for street in STREETS]
    rows = rows_of(*((day, address, None) for day, address in enumerate([*ours, f"120 Main St{other}"])))
    assert placed(town, rows, ONLY_ADDRESSES + REFERENCE).how.tolist() == ["reference"] * 24 + ["other_town"]


def test_a_column_of_towns_is_found_and_a_town_that_turns_up_later_is_not_placed(town):
    ours = reports().drop(columns=["lon", "lat"]).assign(City="St. Louis")
    ours.loc[:3, "City"] = [None, "ST LOUIS", "Saint Louis", "NULL"]
    ours.loc[100:140, "City"] = "Old Town"
    ours.to_csv(town / "county.csv", index=False)
    config, reference = str(town / "county.toml"), str(town / "lines.gpkg")
    result = CliRunner().invoke(
        app, ["init", str(town / "county.csv"), "--addresses", reference, "-o", config]
    )
    assert "town: City" in result.output
    pd.concat([ours, ours.tail(1).assign(id="A", City="O'Fallon")]).to_csv(town / "county.csv", index=False)
    assert CliRunner().invoke(app, ["ingest", config]).exit_code == 0
    with open_state(town / "county-output") as store:
        assert store.read("incident_rows").set_index("id").unplaced.dropna().to_dict() == {"A": "other_town"}


def test_rows_with_a_position_show_which_towns_lie_in_the_area(town):
    rows = reports().assign(city=["Springfield", "Old Town"] * 299 + ["Shelbyville", "Old Town"])
    rows.loc[597:, ["lon", "lat"]] = np.nan
    found = placed(town, rows, WITH_POSITIONS + 'town = "city"\n' + REFERENCE)
    assert found.how.tolist()[-3:] == ["reference", "other_town", "reference"]


def test_without_a_reference_the_refusal_says_where_to_get_one(town):
    with pytest.raises(InputError, match=r"--addresses.*ADDRFEAT"):
        placed(town, reports(), ONLY_ADDRESSES)


def test_a_reference_of_another_town_is_refused(town):
    centrelines().set_geometry(centrelines().translate(50_000)).to_file(town / "lines.gpkg")
    with pytest.raises(InputError, match=r"lines\.gpkg has no address inside the boundary"):
        placed(town, reports(), ONLY_ADDRESSES + REFERENCE)


def test_own_rows_place_an_address_a_block_and_what_lies_between_but_only_once_they_are_known(town):
    rows = rows_of(
        (1, "120 MAIN ST", None),
        (2, "120 Main Street", (120, "Main St")),
        (3, "120 MAIN ST", None),
        (3, "150 MAIN ST", None),
        (3, "270 MAIN ST", None),
        (4, "420 MAIN ST", (420, "Main St")),
        (5, "270 MAIN ST", None),
        (5, "900 MAIN ST", None),
    )
    found = placed(town, rows, area=AREA + 'crs = "ESRI:102696"\n')
    by, too_early, beyond = "own_rows", "unknown_street", "unknown_number"
    assert found.how.fillna("").tolist() == [too_early, "", by, by, beyond, "", by, beyond]
    assert found.x.iloc[1] == found.x.iloc[2] == found.x.iloc[3]
    assert found.x.iloc[6] == pytest.approx((found.x.iloc[1] + found.x.iloc[5]) / 2)


def test_a_row_that_is_reported_later_places_no_earlier_one(town):
    rows = rows_of((1, "120 MAIN ST", (120, "Main St")), (2, "120 MAIN ST", None), (9, "120 MAIN ST", None))
    rows["reported"] = rows.date + pd.to_timedelta([5, 0, 0], "D")
    found = placed(town, rows, WITH_POSITIONS + 'reported = "reported"\n')
    assert found.how.tolist()[1:] == ["unknown_street", "own_rows"]


def test_later_rows_move_no_earlier_position(town):
    rows = reports(1500)
    rows.loc[rows.sample(frac=0.4, random_state=0).index, ["lon", "lat"]] = np.nan
    earlier = rows[rows.date < "2020-07-01"]
    found = placed(town, earlier)
    assert (found.how == "own_rows").sum() > 40
    pd.testing.assert_frame_equal(found, placed(town, rows, out="whole").loc[earlier.id])


def test_a_slip_of_the_geocoder_is_outvoted_and_its_default_point_places_nothing(town):
    slips = [(day, "120 MAIN ST", (120, "Dalton St" if day == 2 else "Main St")) for day in (1, 2, 3)]
    on_default = [(4, f"{block}20 LOST RD", (300, "3rd Ave")) for block in range(1, 12)]
    found = placed(town, rows_of(*slips, *on_default, (5, "120 MAIN ST", None), (5, "320 LOST RD", None)))
    assert (found.y.iloc[-2], found.how.iloc[-1]) == (found.y.iloc[0], "unknown_number")


@pytest.mark.parametrize("tables", [WITH_POSITIONS, WITH_POSITIONS + REFERENCE])
def test_a_position_that_is_withheld_stays_so(town, tables):
    rows = reports(1500, days=200).astype({"lon": object, "lat": object})
    rows.loc[500::10, "offence"], rows.loc[[1001, 1002], "offence"] = "HOMICIDE", ["RAPE", "DOMESTIC BATTERY"]
    rows.loc[~rows.offence.isin(["THEFT", "ASSAULT", "BURGLARY"]), ["lon", "lat"]] = 0
    rows.loc[1003, ["lon", "lat"]], rows.loc[1004, ["lon", "lat"]] = "REDACTED", 0
    how = placed(town, rows, tables).how
    assert how.value_counts()["withheld"] == 103
    assert how["C1004"] in ("own_rows", "reference")


def test_a_local_code_that_is_declared_domestic_is_not_placed(town):
    rows = reports(1500, days=200)
    rows.loc[1::20, "offence"], rows.loc[1001, ["lon", "lat"]] = "CODE 77", np.nan
    assert placed(town, rows).how["C1001"] == "own_rows"
    declared = WITH_POSITIONS + '[offences]\n"CODE 77" = "domestic assault"\n'
    assert placed(town, rows, declared).how["C1001"] == "withheld"


def test_a_source_that_stops_giving_positions_is_placed_from_its_past(town):
    rows = reports(1500)
    rows.loc[rows.date >= "2021-06-01", ["lon", "lat"]] = np.nan
    assert set(placed(town, rows).how.dropna()) == {"own_rows"}


@pytest.mark.parametrize("tables", [ONLY_ADDRESSES + REFERENCE, WITH_POSITIONS])
def test_a_night_looks_up_only_new_addresses_and_equals_a_fresh_build(town, tables, monkeypatch):
    rows = reports()
    rows.loc[1::3, ["lon", "lat"]] = np.nan
    placed(town, rows, tables)
    asked, find = [], Gazetteer.find
    monkeypatch.setattr(Gazetteer, "find", lambda self, *given: asked.append(given[0]) or find(self, *given))
    rows = pd.concat([rows, rows_of((701, "222 MAIN ST", None))])
    second = placed(town, rows, tables)
    assert [address.house.low for address in asked] == [222]
    pd.testing.assert_frame_equal(second, placed(town, rows, tables, out="fresh"))


def test_a_forgotten_row_leaves_no_stored_answer(town):
    placed(town, pd.concat([reports(50), rows_of((701, "333 MAIN ST", None))]), ONLY_ADDRESSES + REFERENCE)
    asked = "SELECT count(*) FROM private.placed_addresses WHERE address = '333 MAIN ST'"
    assert ingested(town, ONLY_ADDRESSES + REFERENCE, asked) == [(1,)]
    options = ["--out", str(town / "out"), "--where", "address = '333 MAIN ST'"]
    assert CliRunner().invoke(app, ["forget", str(town / "town.toml"), *options]).exit_code == 0
    assert b"333 MAIN ST" not in (town / "out/state.duckdb").read_bytes()


def test_a_changed_reference_is_used_at_once(town):
    before = placed(town, reports(), ONLY_ADDRESSES + REFERENCE)
    centrelines().set_geometry(centrelines().translate(30)).to_file(town / "lines.gpkg")
    assert (placed(town, reports(), ONLY_ADDRESSES + REFERENCE).x - before.x).to_numpy() == pytest.approx(30)


def test_a_last_year_with_too_few_placed_is_a_warning_too(town):
    rows = reports(days=1800)
    rows.loc[rows.index[-100::3], "address"] = "12 NEW RD"
    rows.to_csv(town / "incidents.csv", index=False)
    assert (
        "of the rows of the last year"
        in dict(ingested(town, ONLY_ADDRESSES + REFERENCE, WARNINGS))["few_placed"]
    )


def test_too_few_placed_is_a_warning_and_the_misses_are_listed_without_numbers(town):
    rows = reports()
    rows.loc[::5, "address"] = [f"{4321 + n} NEW RD" for n in range(120)]
    rows.loc[1, "address"] = "12 RARE LN"
    rows.loc[2:200:25, ["address", "offence"]] = "77 HOME CT", "DOMESTIC BATTERY"
    rows.to_csv(town / "incidents.csv", index=False)
    [(kind, message)] = ingested(town, ONLY_ADDRESSES + REFERENCE, WARNINGS)
    assert (kind, "Only 78% of the rows in reports" in message) == ("few_placed", True)
    with open_state(town / "out") as store:
        assert commonest_misses(store) == [
            {"streets": "New Rd", "why": "No such street is known", "rows": 120}
        ]


@pytest.mark.parametrize("tables", [ONLY_ADDRESSES + REFERENCE, WITH_POSITIONS])
def test_other_addresses_are_located_from_the_store(town, tables):
    placed(town, reports(), tables)
    with open_state(town / "out") as store:
        x, y = locate_addresses(load_config(town / "town.toml"), store, ["231 Main St", None, "1 Lost Rd"])
    assert (x[0], y[0]) == pytest.approx(position(231, "Main St"), abs=15)
    assert np.isnan(x[1:]).all()


def test_python_places_a_plain_table():
    rows = reports(3000, days=900).drop(columns=["lon", "lat"])
    rows.loc[::5, "address"] = "231 MAIN ST"
    boundary = gpd.GeoSeries([shapely.box(WEST, SOUTH, EAST, NORTH)], crs=4326)
    quick = {"models": "kde", "hotspots": 3, "backtest_periods": 0}
    result = crimeforecast.forecast(rows, boundary, addresses=[address_points(), centrelines()], **quick)
    assert result.rows == {"counted": 3000}
    assert result.hotspots.to_crs(32615).geometry.iloc[0].contains(shapely.Point(position(231, "Main St")))


def test_the_engine_is_told_which_rows_are_at_the_middle_of_a_block(town):
    rows = rows_of((1, "2XX MAIN ST", None), (2, "231 MAIN ST", None), (3, "2XX MAIN ST", (210, "Main St")))
    placed(town, rows, WITH_POSITIONS + REFERENCE)
    with open_state(town / "out") as store:
        incidents = load_incidents(load_config(town / "town.toml"), store)
    assert incidents.rows["mid_block"].tolist() == [True, False, False]
