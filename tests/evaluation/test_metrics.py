import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance, roc_auc_score

from crimeforecast.evaluation.metrics import cell_metrics, ranking_curves, weighted_roc_auc
from tests.support.studies import PUBLISHED, paper_year


def metric_values(*arguments):
    return {name if top is None else (name, top): value for name, top, value in cell_metrics(*arguments)}


@pytest.mark.parametrize(("year", "model"), PUBLISHED)
def test_the_studys_rankings_give_its_figures_at_every_rank(shared, year, model):
    cells = paper_year(shared, year)
    ranks = pd.read_parquet(shared / "data/raleigh/paper_rankings.parquet")
    ranks = ranks[(ranks.period == year) & (ranks.model == model)].sort_values("rank")
    expected = (len(cells) - ranks.set_index("id_grid")["rank"])[cells.index].to_numpy(float)
    actual, area = cells.crime_freq.to_numpy(), cells.area_sqft.to_numpy()

    curves = ranking_curves(expected, actual, area)
    np.testing.assert_allclose(curves.pai, ranks.PAI, rtol=1e-6)
    np.testing.assert_allclose(
        curves.caught, ranks.PAI * curves.area_share.to_numpy() * actual.sum(), atol=0.01
    )
    np.testing.assert_allclose(curves.pei[:100], ranks.PEI[:100], rtol=0.01)  # its ties fall another way
    values = metric_values(expected, actual, area, [50, 100, 200])
    assert tuple(values["caught", top] for top in (50, 100, 200)) == PUBLISHED[year, model][3:]
    assert 0 <= values["auc"] - PUBLISHED[year, model][2] < 1e-3  # equal to its three decimals


def test_last_years_count_scores_as_measured_independently(shared):
    cells = paper_year(shared, 2019)
    last_year = paper_year(shared, 2018).crime_freq.to_numpy(float)
    values = metric_values(last_year, cells.crime_freq.to_numpy(), cells.area_sqft.to_numpy(), [200])
    assert values["rmse"] == pytest.approx(0.913, abs=5e-4)
    assert values["poisson_deviance"] == pytest.approx(1.76, abs=5e-3)
    assert values["caught", 200] == 1763


def test_a_worked_example_with_a_tie_and_a_top_beyond_the_grid():
    expected, actual = np.array([1.0, 3, 1, 0.5]), np.array([0, 2, 5, 1])
    values = metric_values(expected, actual, np.array([1.0, 1, 2, 4]), [2, 9])
    assert values["caught", 2] == 2  # the tie goes to the first cell
    assert values["pai", 2] == pytest.approx((2 / 8) / (2 / 8))
    assert values["pei", 2] == pytest.approx(1 / ((7 / 8) / (3 / 8)))
    assert values["rri", 2] == 2
    assert values["caught", 9] == 8
    assert values["auc"] == pytest.approx(np.trapezoid([0, 2, 2, 7, 8], [0, 1, 2, 4, 8]) / 64)
    assert values["r2"] == pytest.approx(np.corrcoef(expected, actual)[0, 1] ** 2)
    assert values["poisson_deviance"] == pytest.approx(mean_poisson_deviance(actual, expected))


@pytest.mark.filterwarnings("error")
def test_undefined_metrics_are_left_out():
    values = metric_values(np.zeros(5), np.zeros(5), np.ones(5), [2])
    assert set(values) == {("caught", 2), ("area_share", 2), "incidents", "rmse", "poisson_deviance"}


def test_weighted_roc_auc_matches_scikit_learn():
    generator = np.random.default_rng(0)
    expected = generator.gamma(1, size=500).round(1)
    actual, weights = generator.poisson(expected), generator.integers(1, 4, 500)
    reference = roc_auc_score(actual > 0, expected, sample_weight=np.maximum(actual, 1) * weights)
    assert weighted_roc_auc(expected, actual, weights) == pytest.approx(reference)
