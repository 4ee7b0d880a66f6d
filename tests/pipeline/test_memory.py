"""A large city in small: the memory that each row takes, from the store to what the models are given.

It counts what NumPy and Python allocate, which does not vary from run to run as a process's size does.
"""

import tracemalloc
from dataclasses import replace

from crimeforecast.config import load_config
from crimeforecast.incidents.offences import Counted
from crimeforecast.patrol.week import COLUMNS, WeekTimes
from crimeforecast.periods import YEAR
from crimeforecast.pipeline.ingest import ingest
from crimeforecast.pipeline.inputs import load_known
from crimeforecast.store import open_state
from tests.support.towns import END, Town

# Each is about half as much again as was measured, so that a doubling fails.
TABLE_BYTES_A_ROW, PEAK_BYTES_A_ROW = 90, 300
# The town's rows again and again, each at a minute of its last twelve years.
MORE_ROWS = """
INSERT INTO incident_rows
SELECT incident_rows.* REPLACE (
    TIMESTAMP '2024-12-31' - to_minutes((hash(id, copy) % (12 * 365 * 1440))::INT) AS occurred_at,
    id || '-' || copy AS id
)
FROM incident_rows, range(200) AS copies(copy)
"""


def test_the_memory_for_each_row_has_not_doubled(tmp_path):
    config = load_config(Town.make(tmp_path, years=2).config, tmp_path / "out")
    with open_state(config.out) as store:
        ingest(config, store)
        assert load_known(config, store, Counted(), END).history  # so that its imports are not counted
        [(rows,)] = store.connection.execute(MORE_ROWS).fetchall()
        store.loaded.clear()
        tracemalloc.start()
        try:
            today = load_known(config, store, Counted(), END)
            table, _ = tracemalloc.get_traced_memory()
            held = [today, replace(today, as_of=YEAR.shift(END, -1))]
            assert all(known.history and known.others for known in held)
            assert WeekTimes.of(today.rows_since(YEAR.shift(END, -8), *COLUMNS), config.shifts)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert rows > 400_000
    assert table / rows < TABLE_BYTES_A_ROW
    assert peak / rows < PEAK_BYTES_A_ROW
