from datetime import date

import numpy as np
import pandas as pd
import pytest

from crimeforecast.features.rates import Bands, own_rates
from tests.support.histories import history_of

AS_OF = date(2018, 5, 17)


def test_lags_equal_a_plain_count():
    history = history_of(np.random.default_rng(0).poisson(3, 1500), cells=20)
    rates = own_rates(Bands(history, AS_OF, 20))
    days = pd.to_datetime([date.fromordinal(day) for day in history.events.day])
    for newest, oldest in [(0, 6), (6, 12), (12, 24), (24, 36)]:
        start, end = (pd.Timestamp(AS_OF) - pd.DateOffset(months=months) for months in (oldest, newest))
        counts = np.bincount(history.events.cell[(days >= start) & (days < end)], minlength=20)
        assert np.array_equal(rates[f"rate_{newest}_{oldest}m"], counts * 12 / (oldest - newest))


def test_days_not_covered_do_not_lower_a_rate():
    covered = np.ones(1232, bool)
    covered[1100:] = False
    rates = own_rates(Bands(history_of(np.full(1232, 2), covered), AS_OF, 1))
    assert [rate.item() for rate in rates.values()] == pytest.approx([730] * len(rates), rel=0.02)
