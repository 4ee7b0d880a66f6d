import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from crimeforecast.addresses.finder import Finder, lon_lat_of
from crimeforecast.addresses.gazetteer import Miss
from crimeforecast.addresses.parsing import parse_address
from crimeforecast.addresses.references import read_reference
from crimeforecast.addresses.street_names import parts_of
from crimeforecast.addresses.towns import worth_reading
from crimeforecast.errors import InputError
from tests.support.street_grid import CRS, GRID, address_points, as_table, centrelines, position


def finder_of(*frames):
    return Finder(GRID, lambda: [read_reference(as_table(frame)) for frame in frames])


def metres_off(finder, text, number, street):
    found = finder.in_references(text, in_blocks=False)
    assert not isinstance(found, Miss), found
    return np.hypot(*np.subtract(found, position(number, street)))


@pytest.fixture(scope="module", params=[centrelines, address_points])
def finder(request):
    return finder_of(request.param())


@pytest.mark.parametrize(
    ("text", "house"),
    [
        ("1234 Main St Apt 4B", ("Main St", 1234, 1234)),
        ("1234A MAIN ST", ("Main St", 1234, 1234)),
        ("1234 1/2 Main St", ("Main St", 1234, 1234)),
        ("5-1234 Main St", ("Main St", 1234, 1234)),
        ("5/123 George St", ("George St", 123, 123)),
        ("123-45 Queens Blvd", ("Queens Blvd", 12345, 12345)),
        ("016XX W 77TH ST", ("W 77th St", 1600, 1699)),
        ("0000X N STATE ST", ("N State St", 0, 99)),
        ("0032XX 17 AV S", ("17 Av S", 3200, 3299)),
        ("5X TEMPLETON DR", ("Templeton Dr", 50, 59)),
        ("X WATER ST", ("Water St", 0, 9)),
        ("18XX BLOCK OF 38TH AVE E", ("38th Ave E", 1800, 1899)),
        ("2300-BLK N 54TH ST,MKE", ("N 54th St", 2300, 2399)),
        ("1516 - 1699 BLOCK OF BENNING ROAD NE", ("Benning Road NE", 1516, 1699)),
        ("3000 BLK N CAPITOL ST NW S/B", ("N Capitol St NW", 3000, 3099)),
        ("5000 BLK N NEVADO RD (MT OLIVE CHURCH)", ("N Nevado Rd", 5000, 5099)),
        ("100 Lewis and Clark Blvd", ("Lewis and Clark Blvd", 100, 100)),
        ("WALMART - 100 MAIN ST", ("Main St", 100, 100)),
        ("100 MAIN ST/WALMART", ("Main St", 100, 100)),
        ("450 S 700 E", ("S 700 E", 450, 450)),
        ("1200 NC 55 HWY", ("Nc 55 Hwy", 1200, 1200)),
        ("Hauptstraße 12a, 10115 Berlin", ("Hauptstraße", 12, 12)),
        ("RUA AUGUSTA, 1500", ("Rua Augusta", 1500, 1500)),
        ("00 VISTA DEL MAR CT", ("Vista del Mar Ct", 0, 99)),
        ("9600-9699 MARLIVE LN", ("Marlive Ln", 9600, 9699)),
        ("BLK 2200 W LAKE ST", ("W Lake St", 2200, 2299)),
        ("700 6 1/2 ST SW", ("6 1/2 St SW", 700, 700)),
        ("3393 PEACHTREE RD NE @LENOX MALL", ("Peachtree Rd NE", 3393, 3393)),
        ("100 MALCOLM X BLVD", ("Malcolm X Blvd", 100, 100)),
        ("15 Humboldt St Cambridge MA 02139", ("Humboldt St", 15, 15)),
        ("100 St Charles St St Louis MO", ("St Charles St", 100, 100)),
        ("100 Main St NW Seattle WA 98101", ("Main St NW", 100, 100)),
        ("468 Broadway Cambridge MA", ("Broadway", 468, 468)),
        ("CVS @ 356 Broadway", ("Broadway", 356, 356)),
        ("100 Camino La Costa Ct", ("Camino la Costa Ct", 100, 100)),
        ("100 Mount St Helens Wy", ("Mount St Helens Wy", 100, 100)),
        ("100 Old St Marys Cv", ("Old St Marys Cv", 100, 100)),
        ("0 Block of 5THSTNORTH ST", None),
        ("Highway 40", None),
        ("42 ST / BROADWAY", None),
        ("0 UNKNOWN", None),
    ],
)
def test_house_numbers_are_read(text, house):
    assert parse_address(text).house == house


@pytest.mark.parametrize(
    "names",
    [
        ("N Saint Louis Avenue", "NORTH ST. LOUIS AV"),
        ("Third Street NW", "03RD ST N.W.", "3 St Northwest"),
        ("Mt Moriah Rd", "MOUNT MORIAH ROAD"),
        ("NC 55 HWY", "State Hwy 55", "STATE ROUTE 55"),
        ("IH35", "I-35", "Interstate 35"),
        ("O'Farrell St", "OFARRELL STREET ST"),
        ("Hauptstraße", "HAUPTSTR."),
        ("Rue Sainte-Hélène", "RUE STE HELENE"),
    ],
)
def test_spellings_of_one_street_have_the_same_parts(names):
    assert len({parts_of(name)[1:] for name in names}) == 1


@pytest.mark.parametrize(
    ("text", "number", "street"),
    [
        ("231 Main St", 231, "Main St"),
        ("234 MAIN STREET APT 4", 234, "Main St"),
        ("234 main", 234, "Main St"),
        ("234 Main Stret", 234, "Main St"),
        ("234 Main Rd", 234, "Main St"),
        ("234 MAIN ST SPRINGFIELD IL 62701", 234, "Main St"),
        ("300 Block of VANNESS ST", 350, "Van Ness St"),
        ("3XX SAINT CHARLES ST", 350, "St Charles St"),
        ("410 St Chrales St", 410, "St Charles St"),
        ("410 NORTH MARKET ST", 410, "N Market St"),
        ("410 MARKET ST", 410, "N Market St"),
        ("150 SECOND AV", 150, "2nd Ave"),
        ("150 MLK BL", 150, "Martin Luther King Jr Blvd"),
        ("150 BROADWAY ST", 150, "Broadway"),
        ("VAN NESS ST / 3RD AVE", 300, "Van Ness St"),
        ("VAN NESS ST X 3RD AVE", 300, "Van Ness St"),
        ("Third and Van Ness", 300, "Van Ness St"),
        ("2ND AVE / ST CHARL", 200, "St Charles St"),
    ],
)
def test_an_address_is_found_in_any_spelling(finder, text, number, street):
    assert metres_off(finder, text, number, street) < 20


@pytest.mark.parametrize(
    ("text", "miss"),
    [
        ("Main St", Miss.NO_NUMBER),
        ("0 Main St", Miss.NO_NUMBER),
        ("UNKNOWN", Miss.NO_ADDRESS),
        ("200 Walton St", Miss.UNKNOWN_STREET),
        ("200 Dal", Miss.UNKNOWN_STREET),
        ("200 MLK St", Miss.UNKNOWN_STREET),
        ("200 4th Ave", Miss.UNKNOWN_STREET),
        ("200 2nd St", Miss.UNKNOWN_STREET),
        ("200 S Market St", Miss.UNKNOWN_STREET),
        ("900 Main St", Miss.UNKNOWN_NUMBER),
        ("Main St & Dalton St", Miss.UNKNOWN_CROSSING),
    ],
)
def test_what_is_not_known_gets_no_position(finder, text, miss):
    assert finder.in_references(text, in_blocks=False) == miss


@pytest.mark.parametrize("reference", [centrelines, address_points])
def test_an_address_in_two_places_is_ambiguous_unless_one_is_outside_the_area(reference):
    town = reference()
    column = "street" if "street" in town else "FULLNAME"
    twice = finder_of(town.replace({column: {"Dalton St": "Main St", "Van Ness St": "S Market St"}}))
    assert twice.in_references("231 Main St", False) == Miss.AMBIGUOUS
    assert twice.in_references("231 Market St", False) == Miss.AMBIGUOUS
    next_town = town.set_geometry(town.translate(9000))
    assert metres_off(finder_of(pd.concat([next_town, town])), "231 Main St", 231, "Main St") < 20


def test_a_street_named_by_a_letter_is_no_slip_of_its_neighbour():
    finder = finder_of(centrelines().replace("Main St", "Mesa Verde J"))
    assert metres_off(finder, "231 MESA VERDE J", 231, "Main St") < 20
    assert finder.in_references("231 MESA VERDE K", False) == Miss.UNKNOWN_STREET


@pytest.mark.parametrize(
    ("known", "written", "is_found"),
    [
        ("Dr Martin Luther King Dr", "MARTIN LUTHER KING DR", True),
        ("Northpoint St", "NORTH POINT ST", True),
        ("Kingsway", "KINGS WAY", True),
        ("E Ave", "E ST", False),
    ],
)
def test_names_that_differ_by_a_title_or_a_space_are_one_street(known, written, is_found):
    finder = finder_of(centrelines().replace("Main St", known))
    assert isinstance(finder.in_references(f"231 {written}", False), Miss) != is_found


def houses(*rows):
    """A finder of address points on Oak St. Each is a number, and its metres east and north of a corner."""
    number, east, north = np.transpose(rows)
    x, y = position(100, "Main St")
    points = gpd.points_from_xy(x + east, y + north)
    return finder_of(gpd.GeoDataFrame({"number": number, "street": "Oak St"}, geometry=points, crs=CRS))


@pytest.mark.parametrize(
    ("known", "number", "expected"),
    [
        ([(110, 0, 0), (130, 100, 0), (119, 300, 20), (121, 310, 20)], 120, (50, 0)),
        ([(10, 0, 0)], 20, (0, 0)),
        ([(10, 0, 0)], 90, Miss.UNKNOWN_NUMBER),
        ([(110, 0, 0), (110, 300, 0)], 110, Miss.AMBIGUOUS),
        ([(110, 0, 0), (110, 5, 0), (110, 9, 0), (110, 700, 900)], 110, Miss.AMBIGUOUS),
    ],
    ids=["its own side", "a low number nearby", "a low number far on", "two houses", "flats and a far house"],
)
def test_a_house_among_address_points(known, number, expected):
    found = houses(*known).in_references(f"{number} Oak St", False)
    if isinstance(expected, Miss):
        assert found == expected
    else:
        assert np.subtract(found, position(100, "Main St")) == pytest.approx(expected, abs=0.1)


def test_a_centreline_is_known_by_its_fullest_name_and_its_alias():
    lines = centrelines()
    directions = lines.assign(PREDIR=lines.FULLNAME.str.extract("^(N) ")[0])
    lines = lines.replace({"Dalton St": "S Dalton St", "1st Ave": "W 1st Ave"})
    others = {"ST_LABEL": lines.FULLNAME.str.replace("^[NSW] ", "", regex=True), "FROM_STREET": "N 1st Ave"}
    lines = lines.assign(**others, ALIAS=lines.FULLNAME.map({"Main St": "King Hwy"}))
    for frame in (directions, lines[lines.columns[::-1]]):
        assert read_reference(as_table(frame)).columns.street == ("FULLNAME",)
    assert metres_off(finder_of(lines), "231 King Hwy", 231, "Main St") < 20


def test_each_side_has_its_own_numbers_whichever_way_a_line_is_drawn():
    bent = shapely.LineString([position(100, "Main St"), position(200, "Main St"), position(200, "2nd Ave")])
    ranges = {"L_F_ADD": [198], "L_T_ADD": [2], "R_F_ADD": [199], "R_T_ADD": [1]}
    finder = finder_of(gpd.GeoDataFrame({"street": ["Bent Rd"], **ranges}, geometry=[bent], crs=CRS))
    even, odd = (np.subtract(finder.in_references(f"{n} Bent Rd", False), bent.coords[0]) for n in (150, 151))
    assert [*even, *odd] == pytest.approx([98, 10, 98, -10], abs=2)
    assert metres_off(finder, "50 Bent Rd", 150, "2nd Ave") < 15


@pytest.mark.parametrize(
    "names",
    [
        "FromAddr_L ToAddr_L FromAddr_R ToAddr_R",
        "LF_FADD LF_TOADD RT_FADD RT_TOADD",
        "L_From L_To R_From R_To",
        "LO_NUM_L HI_NUM_L LO_NUM_R HI_NUM_R",
        "LEFT_FROM_ADDRESS LEFT_TO_ADDRESS RIGHT_FROM_ADDRESS RIGHT_TO_ADDRESS",
        "FROMLEFT TOLEFT FROMRIGHT TORIGHT",
        "l_low_hn l_high_hn r_low_hn r_high_hn",
        "L_ADD_FROM L_ADD_TO R_ADD_FROM R_ADD_TO",
        "LFROMADD LTOADD RFROMADD RTOADD",
        "L_START L_END R_START R_END",
    ],
)
def test_columns_of_ranges_are_worked_out(names):
    lines = centrelines().rename(columns=dict(zip(centrelines().columns[1:5], names.split(), strict=True)))
    lines = lines.assign(TLID=7, ZIPL="63101", FromNode=1, ToNode=2)
    assert read_reference(as_table(lines[lines.columns[::-1]])).columns.ranges == tuple(names.split())


def test_a_name_in_parts_and_a_whole_address_serve_alike():
    points = address_points()
    pattern = r"^(?:(?P<St_PreDir>N) )?(?P<St_Name>.*?)(?: (?P<St_PosTyp>St|Ave|Blvd))?$"
    parts = points.street.str.extract(pattern)
    split = points.drop(columns="street").rename(columns={"number": "Add_Number"}).join(parts)
    columns = read_reference(as_table(split.assign(Inc_Muni="Springfield", Unit="4"))).columns
    assert (columns.number, columns.street) == ("Add_Number", ("St_PreDir", "St_Name", "St_PosTyp"))
    degrees = points.to_crs(4326).geometry
    whole = {"ADDRESS": points.number.astype(str) + " " + points.street, "LON": degrees.x, "LAT": degrees.y}
    for frame in (split, pd.DataFrame(whole)):
        assert metres_off(finder_of(frame), "231 N Market St", 231, "N Market St") < 1


@pytest.mark.parametrize(
    "columns",
    [{"xstreet": ["MAIN ST AND 2ND AV"]}, {"street_1": ["Main St"], "street_2": ["2nd Ave"]}],
)
def test_crossings_come_in_one_column_or_two(columns):
    corner = gpd.GeoDataFrame(columns, geometry=[shapely.Point(position(200, "Main St"))], crs=CRS)
    assert metres_off(finder_of(corner), "2ND AVE / MAIN ST", 200, "Main St") < 0.01


def test_round_numbers_are_blocks_where_a_source_has_no_others():
    lines = centrelines()
    blocks = (lines.LFROMHN + " " + lines.FULLNAME).tolist()
    lon, lat = lon_lat_of([*blocks, None], [read_reference(as_table(lines))])
    found = gpd.GeoSeries.from_xy(lon[:-1], lat[:-1], crs=4326).to_crs(CRS)
    assert found.distance(lines.centroid).max() < 5
    assert np.isnan(lon[-1])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda points: points.drop(columns="street"), "no column of street names"),
        (lambda points: points.drop(columns="number"), "no house numbers or crossings"),
        (lambda points: pd.DataFrame(points[["number", "street"]]), "no columns of coordinates"),
        (lambda points: pd.DataFrame(points).drop(columns="geometry").assign(x=7e5, y=4e6), "`crs`"),
        (lambda points: points[:0], "no rows"),
    ],
)
def test_a_file_that_is_no_reference_is_refused_with_the_cause(spoil, message):
    with pytest.raises(InputError, match=message):
        read_reference(as_table(spoil(address_points())))


def test_of_many_addresses_all_that_name_a_town_are_read_and_few_others():
    texts = pd.Index([f"{number} Main St" for number in range(20_000)] + ["5 Oak St, West HILLS, NY 11743"])
    chosen = worth_reading(texts, {"west hills"})
    assert chosen[-1] and 500 < chosen.sum() < 1500
    assert (worth_reading(texts[::-1], {"west hills"}) == chosen[::-1]).all()


def test_a_small_reference_may_begin_with_a_row_that_has_no_position():
    points = address_points()[:40].reset_index(drop=True)
    points.loc[0, "geometry"] = None
    assert len(read_reference(as_table(points)).spans) == 39
