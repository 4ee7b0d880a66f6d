from datetime import timedelta

import numpy as np
import pandas as pd

from crimeforecast.config.forecast import Forecast
from crimeforecast.features.places import Places
from crimeforecast.features.table import FeatureBuilder, Layout
from crimeforecast.models.training import TrainingSets, training_periods
from crimeforecast.periods import YEAR
from tests.support.histories import START, history_of
from tests.support.known import END, GRID, days_ago, known_of, town_rows
from tests.support.studies import point_places


def test_a_years_file_that_lacks_three_weeks_still_trains_a_yearly_model():
    assert training_periods(history_of(np.full(344, 5)), YEAR, START + timedelta(344))


def test_a_week_of_the_last_year_is_too_little_to_train_on():
    history = history_of(np.full(3 * 365, 5), np.arange(3 * 365) < 2 * 365 + 7)
    assert not training_periods(history, YEAR, START + timedelta(3 * 365))


def test_a_district_that_was_silent_for_all_but_days_of_the_year_gives_no_extreme_rates():
    gap = {"treat_as": "missing", "district": "1", "first_day": days_ago(360)}
    known = known_of(town_rows().query("district != '1' or age > 360"), "*", overrides=[gap])
    places = point_places(["bar"], [100.0], [100.0]).assign(name=None, known_on=pd.NaT)
    layout = Layout(GRID, Places(places, ["bar"]), pd.DataFrame(index=GRID.cell_ids))
    builder = FeatureBuilder(layout, Forecast(name="all", horizon="1 year"))
    training = TrainingSets(builder).on(known, builder.on(END, known))
    assert (training.counts / training.exposure).max() < 2 * 8 * 365 / len(GRID)
