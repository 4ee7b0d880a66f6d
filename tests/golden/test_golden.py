"""Pinned forecasts of a seeded town. `--refresh-golden` moves them; say why in the commit."""

from pathlib import Path

import pandas as pd
import pytest
import shapely

from tests.support.towns import Town

CASES = {
    "yearly": 'offences = ["*assault", "robbery"]\nhotspots = 8\nbacktest_periods = 2',
    "monthly": 'offences = ["*"]\nhorizon = "1 month"\nhotspots = 8\nbacktest_periods = 2',
}
PINNED = {
    "cells": "SELECT cell_id, expected, lower, upper FROM latest_forecast ORDER BY cell_id",
    "hotspots": "SELECT rank, expected, lower, upper, wkt FROM hotspots ORDER BY rank",
    "totals": "SELECT s.published_model, s.expected, s.lower, s.upper, l.expected AS list_expected, "
    "l.lower AS list_lower, l.upper AS list_upper "
    "FROM forecast_summary AS s JOIN hotspot_lists AS l USING (list_id)",
    "backtest": "SELECT model, period_start::TEXT AS period_start, metric, value FROM metrics "
    "WHERE metric = 'poisson_deviance' OR metric = 'caught' AND top = 8 ORDER BY ALL",
}
A_METRE = 1e-5  # in degrees


@pytest.mark.parametrize("case", CASES)
def test_the_forecast_has_not_drifted(case, tmp_path, request):
    out = Town.make(tmp_path, CASES[case], years=5).run(tmp_path / "out")
    for name, query in PINNED.items():
        file, found = Path(__file__).with_name(f"{case}_{name}.csv"), out.table(query)
        if request.config.getoption("--refresh-golden"):
            found.to_csv(file, index=False, float_format="%.6g")
        pinned = pd.read_csv(file)
        if "wkt" in pinned:
            shapes = (shapely.from_wkt(table.pop("wkt")) for table in (found, pinned))
            assert shapely.hausdorff_distance(*shapes).max() < A_METRE
        pd.testing.assert_frame_equal(found, pinned, check_dtype=False, rtol=1e-3, obj=name)
