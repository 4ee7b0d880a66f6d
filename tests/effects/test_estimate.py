import numpy as np
import pandas as pd
import pytest

from crimeforecast.effects.crossfit import assign_folds
from crimeforecast.effects.estimate import LEARNERS, estimate_effect, median_rule
from crimeforecast.effects.fixed_effects import absorb, absorbed_parameters
from crimeforecast.errors import InputError
from tests.support.panels import EFFECT, confounded_panel

LINEAR = [name for name in LEARNERS if name != "forest"]
PANEL = confounded_panel(0)


def estimate(table=PANEL, **options):
    return estimate_effect(table, "y", "d", **{"cluster": "cluster", "learners": LINEAR} | options)


def test_best_pairs_the_lowest_errors():
    result = estimate(learners=None, folds=2)
    assert [row.learner for row in result.estimates] == list(LEARNERS)
    fitted = result.to_frame()[2:-1]
    assert result.headline.learner == "best"
    assert result.headline.rmse_outcome == pytest.approx(fitted.rmse_outcome.min())
    assert result.headline.rmse_treatment == pytest.approx(fitted.rmse_treatment.min())


def test_folds_keep_clusters_whole():
    split = assign_folds(PANEL.cluster.to_numpy(), 5, np.random.default_rng(0))
    folds = pd.DataFrame({"outer": split.folds, "inner": split.inner_folds}).groupby(PANEL.cluster)
    assert (folds.nunique() == 1).all(axis=None)
    assert folds.first().outer.value_counts().tolist() == [16] * 5


def test_repeats_are_seeded_and_combined_by_the_median_rule():
    assert median_rule(np.array([1.0, 2.0, 6.0]), np.array([2.0, 1.0, 3.0])) == (2, pytest.approx(5**0.5))
    first, again, other = (estimate(learners="ols", repeats=3, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert first != estimate(learners="ols", seed=1)


def test_units_and_row_order_do_not_matter():
    changed = PANEL.assign(y=PANEL.y * 1000 + 1e6, x0=PANEL.x0 * 1e-6, x1=PANEL.x1 + 1e6)[::-1]
    assert list(estimate(changed).to_frame().estimate / 1000) == pytest.approx(
        list(estimate().to_frame().estimate), rel=1e-4
    )


def test_a_randomised_treatment_gets_an_estimate():
    coin = np.random.default_rng(0).random(len(PANEL)) < 0.5
    result = estimate(PANEL.assign(d=coin, y=PANEL.y + 2 * coin), learners=None, folds=2)
    assert not result.to_frame().failed.any()
    assert result.headline.ci_low < 2 < result.headline.ci_high


def test_more_controls_than_rows():
    result = estimate(
        confounded_panel(0, clusters=12, width=150), learners=["ols_controls", "ols", "rlasso", "best"]
    )
    assert result["ols_controls"].failed and result["ols"].failed
    assert not result["best"].failed


def test_without_controls_every_learner_predicts_the_mean():
    rows = estimate(PANEL[["y", "d", "cluster"]], learners=None, folds=2).to_frame()
    assert list(rows.estimate) == pytest.approx([rows.estimate[0]] * len(rows), abs=0.03)


def test_what_is_left_out_is_named():
    table = PANEL.assign(one=1, dust=PANEL.x0 * 1e-14, empty=np.nan, label=[f"r{row}" for row in PANEL.index])
    table.loc[:2, "x3"], table.loc[5, "y"], table.loc[6, "cluster"] = np.nan, np.inf, np.nan
    result = estimate(table, controls="*")
    assert (result.rows_missing, result.dropped_controls) == (5, ["one", "dust"])
    for words in ("one, dust", "empty: empty", "values: label", "x3: 3", "'y' is the outcome"):
        assert words in " ".join(result.notes)
    assert result.estimates == estimate(PANEL.drop([0, 1, 2, 5, 6])).estimates


def test_text_controls_become_indicators():
    kind = np.random.default_rng(0).integers(0, 3, len(PANEL))
    table = PANEL.assign(kind=np.array(["a", "b", "c"])[kind], d=PANEL.d + 3 * kind, y=PANEL.y + 9 * kind)
    best = estimate(table).headline
    assert best.ci_low < EFFECT < best.ci_high


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"controls": ["x0", "y"]}, "'y' is the outcome"),
        ({}, {"controls": ["d"]}, "'d' is the treatment"),
        ({}, {"controls": ["z*"]}, "No column matches"),
        ({}, {"cluster": "clustre"}, "Did you mean 'cluster'"),
        ({}, {"learners": ["forrest"]}, "Did you mean 'forest'"),
        ({}, {"folds": 1}, "folds is 1"),
        ({}, {"folds": 90}, "80 cannot fill 90 folds"),
        ({"d": 3}, {}, "'d' has no variation left"),
        ({"d": PANEL.cluster**2}, {"fixed_effects": "cluster"}, "once the fixed effects"),
        ({"copy": 2 * PANEL.d}, {}, "treatment 'd' has no variation left.*'copy'"),
        ({"copy": PANEL.y + 1}, {}, "outcome 'y' has no variation left.*'copy'"),
        ({"cluster": PANEL.cluster % 3}, {}, "Too few clusters: 'cluster' has 3"),
        ({"d": PANEL.cluster < 2}, {}, "Too few clusters: 'd' departs"),
        ({"y": "high"}, {}, "holds 'high'"),
        ({"x0": ["unknown", *PANEL.x0[1:]]}, {}, "'x0' must hold numbers, but holds 'unknown'"),
        ({"y": np.nan}, {}, "the table has 0"),
    ],
)
def test_bad_input_is_explained(columns, options, message):
    with pytest.raises(InputError, match=message):
        estimate(PANEL.assign(**columns), **options)


def test_absorbing_a_barely_connected_panel_in_two_parts():
    unit = np.repeat(np.arange(200), 3)
    year = unit + np.tile([0, 1, 2], 200) + 2 * (unit >= 100)
    values = np.random.default_rng(0).normal(size=(600, 2))
    dummies = np.column_stack([np.eye(200)[unit], np.eye(204)[year]])
    slopes, _, rank, _ = np.linalg.lstsq(dummies, values)
    assert absorb(values, [unit, year]) == pytest.approx(values - dummies @ slopes, abs=1e-8)
    assert absorbed_parameters([unit, year]) == rank
