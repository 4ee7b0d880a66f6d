"""Faults of reading, each with a configuration written by hand."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import shapely
import xlwt

from crimeforecast.errors import InputError
from crimeforecast.sources.files import read_file
from crimeforecast.sources.headers import column_names
from crimeforecast.sources.positions import read_positions
from tests.support.inputs import AREA, EAST, NORTH, SOUTH, WEST, incidents, ingested, source

ROWS = incidents(60)
MOMENTS = "SELECT occurred_at, precision FROM incidents ORDER BY ALL"
COUNT = "SELECT count(*) FROM incidents"


def moments(times, precision):
    return [(time, precision) for time in sorted(times)]


@pytest.mark.parametrize("form", ["%Y-%m-%d %I:%M", "%Y-%m-%dT%I:%M:00Z", "%m/%d/%Y %I:%M AM"])
def test_times_that_lost_their_pm_tell_only_the_day(tmp_path, form):
    ROWS.to_csv(tmp_path / "incidents.csv", index=False, date_format=form)
    assert ingested(tmp_path, source(), MOMENTS) == moments(ROWS["date"].dt.normalize(), "day")


@pytest.mark.parametrize("hour", ["05", "06"])
def test_midnights_in_utc_that_ignore_summer_time_are_their_days(tmp_path, hour):
    rows = incidents(60, 365)
    rows.to_csv(tmp_path / "incidents.csv", index=False, date_format=f"%Y-%m-%dT{hour}:00:00Z")
    assert ingested(tmp_path, source(), MOMENTS) == moments(rows["date"].dt.normalize(), "day")


def test_a_night_shifts_times_are_kept(tmp_path):
    times = ROWS["date"] - pd.to_timedelta(ROWS["date"].dt.hour // 8 * 8, "h")
    ROWS.assign(date=times).to_csv(tmp_path / "incidents.csv", index=False)
    assert ingested(tmp_path, source(), MOMENTS) == moments(times, "time")


def test_months_written_as_their_first_day_are_months_but_one_such_day_is_a_day(tmp_path):
    ROWS.to_csv(tmp_path / "incidents.csv", index=False, date_format="%Y-%m-01")
    assert {precision for _, precision in ingested(tmp_path, source(), MOMENTS)} == {"month"}
    ROWS.to_csv(tmp_path / "incidents.csv", index=False, date_format="2020-03-01")
    assert {precision for _, precision in ingested(tmp_path, source(), MOMENTS, out="day")} == {"day"}


def test_a_file_a_month_with_each_dated_on_its_first_day_is_dated_by_month(tmp_path):
    for month in (1, 2):
        ROWS.to_csv(tmp_path / f"{month}.csv", index=False, date_format=f"2020-0{month}-01")
    assert {precision for _, precision in ingested(tmp_path, source(path="?.csv"), MOMENTS)} == {"month"}


def test_words_for_no_value_are_no_case_number_and_no_bad_date(tmp_path):
    ROWS.assign(id=ROWS["id"][:10], until=ROWS["date"][:10]).to_csv(tmp_path / "incidents.csv", na_rep="NULL")
    keys = 'one_per = "id"\nend_date = "until"\n'
    assert ingested(tmp_path, source() + keys, "SELECT count(*), count(ended_at) FROM incidents") == [
        (60, 10)
    ]


@pytest.mark.parametrize("minus", ["−", "–", "‐", "\u200e−", "－"])
def test_any_dash_is_a_minus(tmp_path, minus):
    text = f'lon,lat,pair,point\n{minus}90.5,38.5,"(38.5, {minus}90.5)",POINT ({minus}90.5 38.5)\n'
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    for x, y in (("lon", "lat"), ("pair", None), ("point", None)):
        positions = read_positions(read_file(tmp_path / "a.csv"), x, y, None)
        assert (positions.x[0], positions.y[0]) == (-90.5, 38.5)


@pytest.mark.parametrize("rows", [1, 60])
def test_a_blank_first_header_cell_is_still_the_header(tmp_path, rows):
    words = ROWS[:rows].assign(point="POINT (-90.28 38.61)", day=ROWS["date"].dt.strftime("%b %d %Y"))
    words.set_index("id").rename_axis(None)[["day", "offence", "point"]].to_csv(tmp_path / "a.csv")
    read = read_file(tmp_path / "a.csv").rows
    assert (read.column_names[1:], len(read)) == (["day", "offence", "point"], rows)


def test_a_boundary_and_districts_may_be_a_csv_of_wkt(tmp_path):
    middle = (WEST + EAST) / 2
    halves = [
        shapely.box(WEST, SOUTH, middle, NORTH).segmentize(1e-5),
        shapely.box(middle, SOUTH, EAST, NORTH),
    ]
    pd.DataFrame({"the_geom": shapely.to_wkt(halves), "name": ["W", "E"]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    ROWS.to_csv(tmp_path / "incidents.csv", index=False)
    area = AREA.replace("boundary.geojson", "a.csv") + 'districts = "a.csv"\n'
    found = ingested(tmp_path, source(), "SELECT district, count(*) FROM incidents GROUP BY 1", area=area)
    assert dict(found) == {"W": sum(ROWS["lon"] < middle), "E": sum(ROWS["lon"] > middle)}
    pd.DataFrame({"the_geom": [halves[0].wkt[:32_767]], "name": "W"}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="row 1 is broken off"):
        read_file(tmp_path / "a.csv")


@pytest.mark.parametrize("path", ["months.zip", "months/*/*.csv"])
def test_of_police_uks_three_tables_a_month_the_crimes_are_read(tmp_path, path):
    with zipfile.ZipFile(tmp_path / "months.zip", "w") as archive:
        for month, rows in (("2020-01", ROWS[:30]), ("2020-02", ROWS[30:])):
            for table, columns in {
                "street": rows,
                "outcomes": rows.assign(outcome="x"),
                "stop-and-search": rows[["lon", "lat"]],
            }.items():
                archive.writestr(f"{month}/{month}-shire-{table}.csv", columns.to_csv(index=False))
        archive.extractall(tmp_path / "months")
    assert ingested(tmp_path, source(path=path), COUNT) == [(60,)]


def test_an_archives_list_of_codes_is_passed_over_and_its_rival_tables_are_named_by_pattern(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("codes.csv", "code,meaning\n1,Theft\n")
        archive.writestr("crimes_2020.csv", ROWS.to_csv())
    assert len(read_file(tmp_path / "a.zip").rows) == 60
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("arrests_2020.csv", ROWS[["id", "date"]].to_csv())
    with pytest.raises(InputError, match=r"crimes_\*\.csv.*--layer"):
        read_file(tmp_path / "a.zip")


def test_records_are_found_under_a_key(tmp_path):
    records = json.loads(ROWS.astype(str).to_json(orient="records"))
    fields = [{"id": name, "type": "text"} for name in ROWS]
    (tmp_path / "a.json").write_text(json.dumps({"result": {"fields": fields, "records": records}}, indent=1))
    assert ingested(tmp_path, source(path="a.json"), COUNT) == [(60,)]
    nested = [{"place": {"street": record["address"]}} for record in records]
    (tmp_path / "a.json").write_text(json.dumps({"crimes": nested, "arrests": nested[:40]}))
    with pytest.raises(InputError, match="crimes, arrests"):
        read_file(tmp_path / "a.json")
    assert read_file(tmp_path / "a.json", "crimes").column("place.street").to_pylist() == list(
        ROWS["address"]
    )


@pytest.mark.parametrize("from_1904", [False, True])
def test_an_old_workbook_gives_the_same_times(tmp_path, from_1904):
    book = xlwt.Workbook()
    book.dates_1904 = from_1904
    sheet, stamp = book.add_sheet("Crimes"), xlwt.easyxf(num_format_str="M/D/YY h:mm")
    book.add_sheet("Empty")
    for row, values in enumerate([["Crime report"], list(ROWS), *ROWS.itertuples(index=False)]):
        for column, value in enumerate(values):
            sheet.write(row, column, value, *[stamp] * isinstance(value, pd.Timestamp))
    book.save(tmp_path / "a.xls")
    assert ingested(tmp_path, source(path="a.xls"), MOMENTS) == moments(ROWS["date"], "time")
    (tmp_path / "a.xls").write_text(ROWS.to_html())
    with pytest.raises(InputError, match="web page"):
        read_file(tmp_path / "a.xls")


@pytest.mark.parametrize(
    "boundary",
    [
        shapely.box(179.98, -16.82, 180.02, -16.78),
        shapely.Polygon([(179.98, -16.82), (-179.98, -16.82), (-179.98, -16.78), (179.98, -16.78)]),
        shapely.MultiPolygon(
            [shapely.box(179.98, -16.82, 180, -16.78), shapely.box(-180, -16.82, -179.98, -16.78)]
        ),
    ],
    ids=["running on", "jumping", "split"],
)
def test_an_area_may_straddle_180_degrees(tmp_path, boundary):
    (tmp_path / "isle.geojson").write_text(shapely.to_geojson(boundary))
    lon = np.linspace(179.985, 180.015, 60)
    ROWS.assign(lon=(lon + 180) % 360 - 180, lat=-16.8).to_csv(tmp_path / "incidents.csv", index=False)
    area = AREA.replace("boundary.geojson", "isle.geojson")
    count, [(area_m2,)] = ingested(tmp_path, source(), COUNT, "SELECT area_m2 FROM area", area=area)
    assert (count, area_m2) == ([(60,)], pytest.approx(4263 * 4427, rel=0.01))


@pytest.mark.parametrize("spelled", ["−90.214", "90.214W", "(90.214)"])
def test_a_dressed_sign_does_not_turn_three_decimals_into_thousands(tmp_path, spelled):
    (tmp_path / "a.csv").write_text(f"lon,lat\n{spelled},38.6\n−90.2145,38.6\n", encoding="utf-8")
    assert read_positions(read_file(tmp_path / "a.csv"), "lon", "lat", None).x.tolist() == [-90.214, -90.2145]


@pytest.mark.parametrize("form", ["%H:%M:%S %m/%d/%y", "%I:%M %p, %d.%m.%Y", "%H:%M %Y-%m-%d"])
def test_a_time_may_come_before_its_date(tmp_path, form):
    rows = ROWS.assign(date=ROWS["date"].dt.floor("min"))
    rows.to_csv(tmp_path / "incidents.csv", index=False, date_format=form)
    assert ingested(tmp_path, source(), MOMENTS) == moments(rows["date"], "time")


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        ("big5", "編號 案類 發生日期 發生時段 發生地點"),
        ("shift_jis", "自動車盗の発生年月日"),
        *(
            ("cp1252", label)
            for label in ("Peña", "Receptação", "£5", "O’Brien", "ÉÉ", "the “café”…… of O’Brien")
        ),
    ],
)
@pytest.mark.parametrize("uses", [0, 1, 300])
def test_an_encoding_is_recognised_from_the_header_or_few_rows_or_many(tmp_path, encoding, label, uses):
    name = "kind" if uses else label
    text = f"n,{name}\n" + "1,2\n" * 3000 + f"1,{label}\n" * uses
    (tmp_path / "a.csv").write_text(text, encoding=encoding)
    assert read_file(tmp_path / "a.csv").rows[name].to_pylist()[3000:] == [label] * uses


def test_any_other_encoding_can_be_named(tmp_path):
    ROWS.assign(offence="Кража").to_csv(tmp_path / "incidents.csv", encoding="cp1251")
    named = source() + 'encoding = "windows-1251"\n'
    assert ingested(tmp_path, named, "SELECT DISTINCT offence FROM incidents") == [("Кража",)]
    with pytest.raises(InputError, match="no known encoding"):
        ingested(tmp_path, source() + 'encoding = "rot13"\n', COUNT)


@pytest.mark.parametrize("name", ["utf-8.csv", "utf-16.csv", "utf-8.csv.gz", "a.parquet"])
def test_a_sample_has_whole_rows_from_all_along_a_file(tmp_path, name):
    numbers = np.arange(40_000)
    rows = pd.DataFrame({"n": numbers, "place": [f'Café "{n}",\nTown\n' for n in numbers], "again": numbers})
    if name.endswith("parquet"):
        rows.to_parquet(tmp_path / name)
    else:
        rows.to_csv(tmp_path / name, index=False, encoding=name.split(".")[0])
    table = read_file(tmp_path / name, sample_bytes=300_000)
    sample = table.rows.to_pandas().astype({"n": int, "again": int})
    assert sample.equals(rows.loc[sample["n"]].reset_index(drop=True))
    assert len(sample) / table.share == pytest.approx(len(rows), rel=0.05) and table.share < 0.3
    assert (sample["n"].min(), sample["n"].max() >= len(rows) - 2) == (0, True)
    assert np.histogram(sample["n"], 4)[0].min() > len(sample) / 6


def test_a_numbered_name_is_itself_no_duplicate():
    assert column_names(["date", "date_3", "date"]) == ["date", "date_3", "date_3_3"]
