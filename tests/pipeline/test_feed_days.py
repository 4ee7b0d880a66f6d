from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from crimeforecast.config import load_config
from crimeforecast.pipeline.feed_days import Feeds
from crimeforecast.store import open_state
from tests.support.towns import Town


@pytest.fixture
def feeds_of(tmp_path):
    """Feeds from each source's dates."""
    config = load_config(Town.make(tmp_path, years=1).config)

    def build(precision="day", **dates):
        with open_state(config.out) as store:
            for source, days in dates.items():
                store.append(
                    "incident_rows", pd.DataFrame({"occurred_at": days}), source=source, precision=precision
                )
            return Feeds(config, store)

    return build


def daily(start, end):
    return pd.date_range(start, end, inclusive="left").repeat(20)


def test_only_a_source_that_nothing_took_over_from_is_stale(feeds_of):
    now, stalled = date.today(), date.today() - timedelta(40)
    feeds = feeds_of(old=daily("2022", "2023"), new=daily("2023", now), transit=daily("2022", stalled))
    [(source, message)] = feeds.stale(["old", "new", "transit"]).items()
    assert source == "transit"
    assert str(stalled - timedelta(1)) in message


def test_a_layer_without_a_rare_offence_still_covers_its_days(feeds_of):
    feeds = feeds_of(first=daily("2022", "2023"), second=daily("2023", "2023-03"))
    assert feeds.covered(["first"], date(2023, 3, 1)).all()


@pytest.mark.parametrize(("last_month", "days"), [(580, 365), (400, 334)])
def test_a_month_saved_before_its_end_is_unknown(feeds_of, last_month, days):
    months = pd.date_range("2022", periods=12, freq="MS").repeat([600] * 11 + [last_month])
    assert np.sum(feeds_of("month", police=months).covered(["police"], date(2023, 1, 1))) == days
