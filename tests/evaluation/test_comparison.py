from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import mcnemar

from crimeforecast.evaluation.comparison import compare, tally


def periods(*kinds, rows=1):
    """In each period, 0 is an incident in both lists, 1 one in ours alone, and 2 one in theirs alone."""
    tallies = []
    for kind in kinds:
        day, kind = np.arange(len(kind)).repeat(rows), kind.repeat(rows)
        events = SimpleNamespace(day=day, cell=np.zeros_like(day), count=np.ones_like(day))
        tallies.append(tally(events, kind != 2, kind != 1))
    return pd.DataFrame(tallies)


def test_an_event_with_several_victims_is_evidence_once():
    kinds = np.repeat([0, 1, 2], [10, 9, 5])
    assert compare(periods(kinds, rows=4))["verdict"] == "no clear difference"
    assert compare(periods(kinds.repeat(4)))["verdict"] == "better"


@pytest.mark.parametrize("count", [1, 3, 52])
def test_noise_is_not_sold_as_a_gain(count):
    random, clear = np.random.default_rng(0), 0
    for _ in range(400):
        kinds = [random.integers(3, size=random.poisson(600 / count)) for _ in range(count)]
        clear += compare(periods(*kinds))["verdict"] != "no clear difference"
    assert 0.01 <= clear / 400 <= 0.13


def test_the_interval_holds_the_true_gain_nine_times_in_ten():
    random = np.random.default_rng(1)
    found = [compare(periods(random.choice(3, size=60, p=[0.25, 0.5, 0.25]))) for _ in range(500)]
    assert np.mean([each["lower"] <= 0.5 <= each["upper"] for each in found]) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("both", [0, 30])
def test_one_periods_verdict_is_mcnemars_even_for_a_handful(both):
    for ours, theirs in [(0, 1), (1, 0), (0, 4), (5, 0), (9, 4), (12, 4), (4, 12), (20, 20)]:
        p_value = mcnemar([[both, ours], [theirs, 0]], exact=False, correction=False).pvalue
        wanted = "no clear difference" if p_value > 0.1 else "better" if ours > theirs else "worse"
        assert compare(periods(np.repeat([0, 1, 2], [both, ours, theirs])))["verdict"] == wanted


@pytest.mark.parametrize("second", [(560, 450), (1200, 450), (470, 450)])
def test_a_second_winning_year_keeps_a_clear_gain_clear(second):
    years = [np.repeat([0, 1, 2], [300, ours - 300, theirs - 300]) for ours, theirs in [(616, 450), second]]
    assert compare(periods(years[0]))["verdict"] == compare(periods(*years))["verdict"] == "better"


def test_a_gain_that_swings_from_period_to_period_is_not_sold_as_clear():
    random, clear = np.random.default_rng(2), 0
    for _ in range(300):
        swings = random.uniform(0.3, 0.7, 26)
        kinds = [random.choice([1, 2], size=200, p=[ours, 1 - ours]) for ours in swings]
        clear += compare(periods(*kinds))["verdict"] != "no clear difference"
    assert clear / 300 <= 0.16
