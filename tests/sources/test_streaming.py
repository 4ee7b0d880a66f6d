"""A file read in batches gives the rows that it gives when read whole."""

import gzip

import pyarrow as pa
import pytest

from crimeforecast.errors import InputError
from crimeforecast.sources import files, streaming
from crimeforecast.sources.files import read_batches, read_file
from tests.support.inputs import incidents

LINES = incidents(3000).to_csv(index=False).splitlines()


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module in (files, streaming):
        monkeypatch.setattr(module, "BATCH_BYTES", 16_000)
        monkeypatch.setattr(module, "BATCH_ROWS", 500)


def text_with(line):
    return "\n".join(["A title", *LINES[:900], "", ",,,,,", *LINES[900:2000], line, *LINES[2000:]])


@pytest.mark.parametrize("name", ["even.csv", "short row.csv", "packed.csv.gz", "table.parquet"])
def test_batches_add_up_to_the_whole_file(name, tmp_path):
    file, text = tmp_path / name, text_with("C9,2020-01-01" if "short" in name else LINES[1]).encode()
    if name.endswith(".parquet"):
        incidents(3000).to_parquet(file)
    else:
        file.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    tables = [table.rows for table in read_batches(file, None, None)]
    assert len(tables) > 3 and pa.concat_tables(tables).equals(read_file(file).rows)


def test_a_quote_left_open_far_down_is_refused(tmp_path):
    (tmp_path / "open.csv").write_text(text_with('C9,2020-01-01,THEFT,1,2,"5 OAK ST'))
    with pytest.raises(InputError, match="close every quote"):
        list(read_batches(tmp_path / "open.csv", None, None))
