import duckdb
import pandas as pd
import pytest

from crimeforecast.arrays import BATCH_ROWS
from crimeforecast.store.narrow import narrow_frame

QUERY = """
SELECT if(n % 7 = 0, NULL, 'é' || n % 300) AS label, if(n > $late, '', NULL) AS late, NULL::TEXT AS blank,
       if(n > $late, TIMESTAMP '2024-01-01' + to_minutes(n), NULL) AS moment, NULL::TIMESTAMP AS never,
       if(n % 5 = 0, NULL, n / 3) AS x, n::INTEGER AS count
FROM range($rows) AS numbers(n)
"""


@pytest.mark.parametrize("rows", [0, 10, 2 * BATCH_ROWS + 5])
def test_it_holds_what_duckdb_gives_and_an_empty_column_takes_no_memory(rows):
    query = duckdb.connect().sql(QUERY, params={"rows": rows, "late": BATCH_ROWS + 9})
    narrow, texts = narrow_frame(query), dict.fromkeys(["label", "late", "blank"], "str")
    pd.testing.assert_frame_equal(narrow.astype(texts), query.df().astype(texts))
    assert narrow["label"].dtype == "category"
    assert not rows or narrow["never"].to_numpy().strides == (0,)
