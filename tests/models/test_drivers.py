import numpy as np
import pandas as pd
import pytest

from crimeforecast.models.drivers import shares_left


class Known:
    """Own incidents, doubled by a bar, and halved for each point of income."""

    def predict(self, features):
        return (features.decayed_rate * 2 ** (features.bar_within_100m - features.income)).to_numpy()


def test_a_group_drives_the_forecast_as_far_as_it_falls_with_that_group_at_its_mean():
    busy = np.arange(100) < 5
    features = pd.DataFrame(
        {
            "decayed_rate": 1.0 + 20 * busy,
            "bar_within_100m": 1.0 * busy,
            "income": 3.0,
            "rate_other": 9.0 * busy,
        }
    )
    assert shares_left(Known(), features, {"bar": ["bar_within_100m"]}) == pytest.approx(
        {
            "Past incidents in the square itself": 2 / 21,
            "Places nearby: bar": 2 ** (0.05 - 1),
            "Income": 1,
            "Other offences in and beside the square": 1,
        }
    )
