from datetime import date

import pandas as pd
import pytest

from crimeforecast.report.pages.scores import AVERAGED, _arranged


def test_a_forecast_that_is_right_in_total_has_an_rri_of_one():
    """Ten were expected each week. Two came, and then eighteen."""
    weeks = pd.DataFrame(
        {
            "period_start": [date(2024, 1, 1), date(2024, 1, 8)],
            "period_end": [date(2024, 1, 8), date(2024, 1, 15)],
            "caught": [2, 18],
            "rri": [10 / 2, 10 / 18],
        }
    ).assign(model="hotspots", top=5, incidents=100, **dict.fromkeys(AVERAGED, 1.0))
    [total] = _arranged("backtest", weeks, published="kde").totals
    assert total["rri"] == pytest.approx(1)
