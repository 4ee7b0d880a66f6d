from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.support.inputs import incidents, ingested, source
from tests.support.towns import Town, assert_same


def test_report_dates_are_stored_and_may_be_blank(tmp_path):
    rows = incidents(30)
    rows["told"] = (rows["date"] + pd.Timedelta(days=2)).where(rows.index > 0)
    rows.to_csv(tmp_path / "incidents.csv", index=False)
    delays = "SELECT date_diff('day', occurred_at, reported_at), count(*) FROM incidents GROUP BY ALL"
    assert dict(ingested(tmp_path, source() + 'reported = "told"\n', delays)) == {None: 1, 2: 29}


WEEKLY = 'horizon = "1 week"\nmodels = ["gamma_poisson"]\nbacktest_periods = 2\nhotspot_shape = "cells"'
AS_OF = date(2024, 10, 7)
BACKTEST = "SELECT value FROM metrics WHERE kind = 'backtest' AND metric = 'poisson_deviance' ORDER BY 1"


def slow_town(folder, reported_before=None):
    """Incidents take ten days to be reported, on average."""
    town = Town.make(folder, WEEKLY, years=2)
    town.edit('date = "occurred"', 'date = "occurred"\nreported = "told"')
    rows = town.incidents
    rows["told"] = rows.occurred + pd.to_timedelta(np.random.default_rng(0).exponential(10, len(rows)), "D")
    town.incidents = rows[rows.told < pd.Timestamp(reported_before or "2025-01-01")]
    return town


def test_what_was_reported_later_changes_no_forecast_and_a_kept_backtest_equals_a_fresh_one(tmp_path):
    then = slow_town(tmp_path / "then", AS_OF).run(tmp_path / "fresh", AS_OF)
    town = slow_town(tmp_path / "now")
    town.run(tmp_path / "kept", date(2024, 9, 30))
    replay = town.run(tmp_path / "kept", AS_OF)
    views = ("cell_features", "forecasts", "report_delays", "weekly_sheet")
    assert_same(then.results(views), replay.results(views))
    pd.testing.assert_frame_equal(then.table(BACKTEST), replay.table(BACKTEST))
    within_a_week = then.value("SELECT within_a_week FROM report_delays WHERE category IS NULL")
    assert within_a_week == pytest.approx(1 - np.exp(-7.4 / 10), abs=0.04)


def test_a_score_so_far_allows_for_reports_to_come(tmp_path):
    town = slow_town(tmp_path)
    town.set_forecast(WEEKLY.replace("1 week", "4 weeks").replace("periods = 2", "periods = 0"))
    rows = town.incidents
    for day in ("2024-10-07", "2024-10-21"):
        town.incidents = rows[rows.told < day]
        out = town.run(tmp_path / "out", date.fromisoformat(day))
    true_share = np.mean(1 - np.exp(-(np.arange(14) + 0.4) / 10))
    share = out.value("SELECT reported_share FROM track_record")
    assert share == pytest.approx(true_share, abs=0.04)
    page = (out.folder / "reports/briefing-all.html").read_text()
    assert f"Reports are still to come: about {share:.0%} are in." in page
