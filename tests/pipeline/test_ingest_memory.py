"""Ingest's memory for each row, scaled down: a small export is read in batches as small as a large city's.

It counts what NumPy and Arrow allocate, which is the same on every run. DuckDB works under its own limit.
"""

import sys
import tracemalloc
from pathlib import Path

import pyarrow as pa

from tests.support.departments import Department, reports
from tests.support.operations import finish, start

ROWS, BATCH_ROWS = 100_000, 4000
# It takes about 370. The export has about 400 bytes a row, so holding that whole would show too.
MAX_BYTES_A_ROW = 650


def peak_bytes_a_row(folder):
    """Of a first night and the next. Run in a process of its own, since Arrow's peak cannot be reset."""
    from crimeforecast.pipeline import stages
    from crimeforecast.pipeline.history import reading
    from crimeforecast.sources import files, streaming

    reading.BATCH_ROWS = BATCH_ROWS
    files.BATCH_BYTES = streaming.BATCH_BYTES = 400 * BATCH_ROWS
    town = Department("file", folder)
    town.keys += 'id = "id"\naddress = "address"\n'
    for night in ("few", "first", "next"):
        (folder / f"{night}.csv").replace(folder / "export.csv")
        stages.run_ingest(town.config)
        if night == "few":  # which has loaded all libraries
            tracemalloc.start()
    return (tracemalloc.get_traced_memory()[1] + pa.default_memory_pool().max_memory()) / ROWS


def test_memory_for_each_row_has_not_doubled(tmp_path):
    rows = reports(ROWS, days=3000)
    rows = rows.assign(**{f"place_{number}": rows.address + " NORTH WING" for number in range(12)})
    for night, own in {"few": rows[:50], "first": rows[:-30], "next": rows}.items():
        own.to_csv(tmp_path / f"{night}.csv", index=False)
    status, output = finish(
        start(tmp_path, module="tests.pipeline.test_ingest_memory", cwd=Path(__file__).parents[2])
    )
    assert status == 0, output
    assert 50 < float(output.split()[-1]) < MAX_BYTES_A_ROW, output


if __name__ == "__main__":
    print(peak_bytes_a_row(Path(sys.argv[1])))
