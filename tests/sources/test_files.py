import gzip
import zipfile
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from crimeforecast.errors import InputError
from crimeforecast.sources import files
from crimeforecast.sources.conditions import rows_meeting
from crimeforecast.sources.dates import read_times
from crimeforecast.sources.files import read_file
from crimeforecast.sources.positions import read_positions
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import labels, numbers

CLEAN = 'Offence,Lat,Lon\n"Robo, “café”",6.25,-75.5\nTheft,6.5,-75.25\n'
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "title": ("Crime report\nExported,today\n\n" + CLEAN).encode(),
    "empty rows": (CLEAN.replace("Theft", ",,\n  \n\nTheft") + ",,\n").encode(),
    "semicolons": "OFFENCE;LAT ;LON\nRobo, “café”;6,25;-75,5\nTheft;6,5;-75,25\n".encode(),
    "spaces": 'Lat, Offence, Lon\n6.25, "Robo, “café”", -75.5\n6.5, Theft, -75.25\n'.encode(),
}


def table(**columns):
    return RawTable(pa.table(columns), origin="test")


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "a.CSV").write_bytes(SAVED[form])
    read = read_file(tmp_path / "a.CSV")
    assert labels(read.column("offence")).to_pylist() == ["Robo, “café”", "Theft"]
    assert [*numbers(read, "lat"), *numbers(read, "lon")] == [6.25, 6.5, -75.5, -75.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,c\n1,2,3\n1,2,3\n1,2,3,4\n", "line 4: 4 values"),
        ('a,b,c\n1,2,3\n1,2,"open\n1,2,3\n1,2,3\n', "line 3"),
        ("", "empty"),
    ],
)
def test_a_broken_csv_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path / "a.csv")


def test_zipped_parquet_files_are_read_whatever_their_suffix(tmp_path):
    pyarrow.parquet.write_table(pa.table({"offence": ["Theft"]}), tmp_path / "month")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("01.parquet", "02.pq", "03.geoparquet"):
            archive.write(tmp_path / "month", name)
    assert len(read_file(tmp_path / "a.zip").rows) == 3


def test_layer_can_name_a_zipped_txt_file_beside_a_list_of_codes(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("incidents.txt", CLEAN)
        archive.writestr("codes.csv", "Code,Meaning\n1,Theft\n")
    assert read_file(tmp_path / "a.zip", "incidents.txt").rows.column_names == ["Offence", "Lat", "Lon"]


@pytest.mark.parametrize(("name", "rows"), [("february.txt", 4), ("january.txt", 2)])
def test_a_zipped_txt_file_with_the_same_headings_is_read_unless_it_is_a_copy(tmp_path, name, rows):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("january.csv", CLEAN)
        archive.writestr(name, CLEAN.replace(",", "\t"))
        archive.writestr("README.txt", "Notes")
    assert len(read_file(tmp_path / "a.zip").rows) == rows


def test_archives_are_read_up_to_the_limit(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, text in {"1/a.csv": CLEAN, "2/a.csv": CLEAN, "README.txt": "Notes"}.items():
            archive.writestr(name, text)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert [len(read_file(tmp_path / name).rows) for name in ("a.zip", "a.csv.gz")] == [4, 2]
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 20)
    for name in ("a.zip", "a.csv.gz"):
        with pytest.raises(InputError, match="unpacks to more"):
            read_file(tmp_path / name)


@pytest.mark.parametrize(
    "values",
    [
        ["2020-07-04 21:30"],
        ["7/4/2020 9:30:00 PM"],
        ["4 Jul 2020 21:30"],
        ["Saturday, July 4, 2020 9:30 pm"],
        ["2020/07/05 02:30:00+00"],
        ["2020-07-05T02:30:00.000Z"],
        ["2020-07-05T08:00:00+05:30"],
        [1593916200000],
        ["44016.8958333333"],
        ["202007042130"],
        ["07/04/2020 12:00:00 AM", "21:30"],
        ["2020-07-04T00:00:00Z", "2130"],
        ["20200704", "9:30 PM"],
        [2020, "July", 4, 21, 30],
    ],
)
def test_one_moment_in_many_spellings(values):
    columns = {f"c{at}": [value] for at, value in enumerate(values)}
    times = read_times(table(**columns), list(columns), None, "America/Chicago")
    assert times.values.tolist() == [datetime(2020, 7, 4, 21, 30)]


def test_day_or_month_first_is_settled_by_values_or_place_or_not_at_all():
    def first(values, zone):
        return read_times(table(d=values), ["d"], None, zone).values[0].item()

    assert first(["01/02/2024", "13/02/2024"], "America/Chicago").month == 2
    assert first(["01/02/2024"], "America/Chicago").month == 1
    with pytest.raises(InputError, match="date_format"):
        first(["01/02/2024"], "America/Toronto")
    with pytest.raises(InputError, match="one form"):
        first(["13/02/2024", "02/13/2024", "14/02/2024"] * 5, "Europe/London")


def test_precision_and_unreadable_dates():
    def read(*values, **options):
        return read_times(table(d=list(values)), ["d"], None, "America/Chicago", **options)

    assert read("2020-01", "2020-02").precision == "month"
    assert read("2020-01-31T00:00:00Z").values[0] == np.datetime64("2020-01-31")
    assert read("2020-01-31T03:00:00Z", ignore_zone=True).values[0] == np.datetime64("2020-01-31T03")
    mixed = read("2020-01-31", "31 Jan 2020", "2020-02-30", "soon", None, "0020-01-31")
    assert (mixed.precision, list(np.isnat(mixed.values))) == ("day", [False] * 2 + [True] * 4)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,234.5", "n/a"], [1234.5, np.nan]),
        (["1.234.567", "999.123"], [1234567, 999123]),
        (["1,234", "987"], [1234, 987]),
        (["41,754", "41,7"], [41.754, 41.7]),
        (["−87.5", "(87.5)", "inf"], [-87.5, -87.5, np.nan]),
    ],
)
def test_numbers(written, meant):
    np.testing.assert_array_equal(numbers(table(n=written), "n"), meant)


def test_a_comma_that_could_be_either_is_refused():
    with pytest.raises(InputError, match="decimals or thousands"):
        numbers(table(n=["713,553", "682,513"]), "n")


@pytest.mark.parametrize(
    "point",
    [
        "12 OAK ST\nBerkeley, CA\n(37.5, -122.25)",
        "POINT (-122.25 37.5)",
        {"latitude": "37.5", "longitude": "-122.25"},
        {"type": "Point", "coordinates": [-122.25, 37.5]},
    ],
)
def test_both_coordinates_in_one_column(point):
    positions = read_positions(table(p=[point]), "p", None, None)
    assert (positions.x[0], positions.y[0], positions.crs) == (-122.25, 37.5, "EPSG:4326")


@pytest.mark.parametrize(
    "where",
    [
        "day < '2019-01-01'",
        "beat < 10",
        "day LIKE '12/%'",
        "code = '0486'",
        "hour(stamp) = 23",
        "year(day) = 2015",
    ],
)
def test_where_compares_dates_and_numbers_as_such(where):
    rows = table(
        day=["12/31/2015", "01/01/2019"],
        beat=["9", "10"],
        code=["0486", "041A"],
        stamp=["2020-01-01T05:00:00Z", None],
    )
    assert list(rows_meeting(rows, where, "America/Chicago")) == [True, False]


@pytest.mark.parametrize("where", ["nothing = 1", "beat", "beat = 1; SELECT 1"])
def test_a_bad_where_is_refused(where):
    with pytest.raises(InputError, match="where"):
        rows_meeting(table(beat=["9"]), where, "UTC")


def test_parquet_with_arrows_view_types_reads_like_any_other(tmp_path):
    texts = ["Theft", None, "Burglary"] * 1000
    pyarrow.parquet.write_table(
        pa.table({"a": pa.array(texts, pa.string_view())}), tmp_path / "views.parquet"
    )
    assert read_file(tmp_path / "views.parquet").rows["a"].to_pylist() == texts
    assert 0 < len(read_file(tmp_path / "views.parquet", sample_bytes=10_000).rows) < len(texts)
