from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd

from crimeforecast.forecasting.lists.labels_and_districts import districts_of, select_for_districts
from tests.support.streets import GRID, address, points, request


def test_a_quota_that_is_filled_again_keeps_each_hotspots_own_harm():
    # The west's busiest address lies in its cells, but its incidents name the east.
    incidents = points(address(1430, 680, 90), address(380, 680, 30), address(2480, 680, 60))
    east = GRID.columns >= 10
    named = np.repeat(["East", "West", "East"], [90, 30, 60])
    rows = pd.DataFrame({"x": incidents.x, "y": incidents.y, "day": 1, "count": 1, "district": named})
    known = SimpleNamespace(
        rows_since=lambda *_: rows, usable_rows_since=lambda *_: rows, newest_day=date.max
    )
    question = SimpleNamespace(known=known, districts=np.where(east, "East", "West").astype(object))

    def mean_harm(x, y, whole_cells=False):
        return np.full(len(x), 2.0)

    asked = request(incidents, shape="cells", districts=east.astype(int), per_district=1, mean_harm=mean_harm)
    chosen = select_for_districts(question, asked)
    assert list(districts_of(question, chosen)) == ["East", "West"]
    assert np.allclose(chosen.expected, [18.01, 6.01])
    assert np.allclose(chosen.harm, 2 * chosen.expected)
