from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from crimeforecast.incidents.coverage.feeds import Feeds, ordinals


def feeds_of(precision="day", **dates):
    """Feeds from each source's dates."""
    rows = pd.concat(pd.DataFrame({"source": name, "occurred_at": days}) for name, days in dates.items())
    rows = rows.assign(precision=precision, day=ordinals(rows.occurred_at.to_numpy()), reported_day=0)
    return Feeds.of(rows.reset_index(), date.today())


def daily(start, end):
    return pd.date_range(start, end, inclusive="left").repeat(20)


def test_only_a_source_that_nothing_took_over_from_is_stale():
    now, stalled = date.today(), date.today() - timedelta(40)
    feeds = feeds_of(old=daily("2022", "2023"), new=daily("2023", now), transit=daily("2022", stalled))
    [(source, message)] = feeds.stale(dict.fromkeys(["old", "new", "transit"])).items()
    assert source == "transit"
    assert str(stalled - timedelta(1)) in message


def test_a_layer_without_a_rare_offence_still_covers_its_days():
    feeds = feeds_of(first=daily("2022", "2023"), second=daily("2023", "2023-03"))
    assert feeds.covered(["first"], date(2023, 3, 1)).all()


@pytest.mark.parametrize(("last_month", "days"), [(580, 365), (400, 334)])
def test_a_month_saved_before_its_end_is_unknown(last_month, days):
    months = pd.date_range("2022", periods=12, freq="MS").repeat([600] * 11 + [last_month])
    assert np.sum(feeds_of("month", police=months).covered(["police"], date(2023, 1, 1))) == days
