"""The estimator against published figures and independent implementations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import ElasticNetCV, Lasso, LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import scale

from crimeforecast.effects import linear
from crimeforecast.effects.estimate import estimate_effect
from crimeforecast.effects.moments import TrainingSet, cross_products
from tests.support.panels import EFFECT, confounded_panel

PUBLISHED = {
    "ols": 0.187,
    "lasso": 0.217,
    "post_lasso": 0.225,
    "rlasso": 0.224,
    "post_rlasso": 0.228,
    "cv_lasso": 0.207,
    "cv_elastic_net": 0.223,
    "cv_ridge": 0.196,
}


@pytest.fixture(scope="module")
def guns(shared):
    table = pd.read_parquet(shared / "data" / "guns" / "gun_ownership.parquet")
    return lambda **options: estimate_effect(table, "logghomr", "logfssl", cluster="CountyCode", **options)


def test_gun_study_regressions(guns):
    result = guns(learners=["no_controls", "ols_controls", "ols"])
    plain, adjusted = result["no_controls"], result["ols_controls"]
    assert (plain.estimate, plain.std_error) == pytest.approx((0.282304, 0.064811), abs=5e-7)
    assert (adjusted.estimate, adjusted.std_error) == pytest.approx((0.192, 0.053), abs=5e-4)
    assert len(result.dropped_controls) == 8
    assert result["ols"].failed and result["ols"].estimate is None


def test_gun_study_by_row(guns):
    result = guns(learners=list(PUBLISHED), folds=10, fold_by="row")
    assert {row.learner: row.estimate for row in result.estimates} == pytest.approx(PUBLISHED, abs=0.05)
    assert guns(learners="forest", folds=2, fold_by="row").headline.estimate == pytest.approx(0.171, abs=0.05)


@pytest.mark.parametrize("name", ["ols", "trees"])
def test_same_folds_and_learners_as_doubleml(name):
    import doubleml

    table = confounded_panel(1).drop(columns="cluster")
    # Trees break ties by rounding, so both sides get numbers that centring and scaling leave alone.
    table[:] = scale(table)
    folds = np.arange(len(table)) % 4
    learner = (
        LinearRegression() if name == "ols" else RandomForestRegressor(5, min_samples_leaf=20, random_state=0)
    )
    theirs = doubleml.DoubleMLPLR(
        doubleml.DoubleMLData(table, "y", "d"), learner, learner, draw_sample_splitting=False
    )
    theirs.set_sample_splitting(list(PredefinedSplit(folds).split())).fit()
    ours = estimate_effect(table, "y", "d", folds=folds, learners=name, own_learners={"trees": learner})[name]
    assert ours.estimate == pytest.approx(theirs.coef[0], abs=1e-8)
    assert ours.std_error == pytest.approx(theirs.se[0], rel=0.01)  # ours has small-sample corrections


@pytest.mark.parametrize("effects", [[], ["cluster"], ["cluster", "year"], ["year", "cluster", "kind"]])
@pytest.mark.parametrize("clustered", [True, False])
def test_fixed_effects_and_errors_as_statsmodels(effects, clustered):
    table, random = confounded_panel(2, clusters=40, width=2), np.random.default_rng(0)
    table = table.assign(year=random.integers(0, 9, len(table)), kind=random.choice(list("abc"), len(table)))
    formula = " + ".join(["y ~ d + x0 + x1", *(f"C({name})" for name in effects)])
    errors = (
        {"cov_type": "cluster", "cov_kwds": {"groups": table.cluster}} if clustered else {"cov_type": "HC1"}
    )
    theirs = smf.ols(formula, table).fit(**errors, use_t=True)
    ours = estimate_effect(
        table,
        "y",
        "d",
        controls="x*",
        cluster="cluster" if clustered else None,
        fixed_effects=effects,
        learners="ols_controls",
    ).headline
    assert (ours.estimate, ours.std_error) == pytest.approx((theirs.params["d"], theirs.bse["d"]), rel=1e-8)
    assert [ours.ci_low, ours.ci_high] == pytest.approx(list(theirs.conf_int().loc["d"]), rel=1e-3)


@pytest.fixture(scope="module")
def problem():
    table = confounded_panel(3, width=25)
    x, y = scale(table.filter(like="x")), table.y.to_numpy()
    rows, inner = np.column_stack([np.ones(len(y)), x, y, table.d]), table.cluster.to_numpy() % 5
    return x, y, PredefinedSplit(inner), TrainingSet(rows, np.ones(len(y), bool), cross_products(rows, inner))


@pytest.mark.parametrize("post", [True, False])
def test_rigorous_lasso_as_hdmpy(problem, post):
    import hdmpy

    x, y, _, training = problem
    theirs = hdmpy.rlasso(x, y, post=post).est["beta"].to_numpy().ravel()
    assert 0 < np.count_nonzero(theirs) < len(theirs)
    assert linear.rigorous_lasso(training, 0, post) == pytest.approx(theirs, abs=1e-4)


def test_penalised_learners_as_scikit_learn(problem):
    x, y, inner, training = problem
    for l1_ratio in (1.0, 0.5):
        theirs = ElasticNetCV(l1_ratio=l1_ratio, cv=inner).fit(x, y)
        assert linear.cv_net(training, 0, l1_ratio) == pytest.approx(theirs.coef_, abs=1e-6)
    search = GridSearchCV(
        Ridge(), {"alpha": linear.RIDGE_PENALTIES * len(y)}, cv=inner, scoring="neg_mean_squared_error"
    )
    assert linear.cv_ridge(training, 0) == pytest.approx(search.fit(x, y).best_estimator_.coef_)
    chosen = Lasso(linear.SMALL_PENALTY * y.std()).fit(x, y).coef_
    assert linear.lasso(training, 0) == pytest.approx(chosen, abs=1e-6)
    refitted = LinearRegression().fit(x[:, chosen != 0], y).coef_
    assert linear.post_lasso(training, 0)[chosen != 0] == pytest.approx(refitted)


def test_intervals_cover_the_truth():
    learners = ["no_controls", "ols", "cv_ridge", "best"]
    rows = pd.concat(
        estimate_effect(
            confounded_panel(seed), "y", "d", cluster="cluster", learners=learners, seed=seed
        ).to_frame()
        for seed in range(500)
    )
    covered = ((rows.ci_low <= EFFECT) & (rows.ci_high >= EFFECT)).groupby(rows.learner).mean()
    assert covered.pop("no_controls") < 0.2
    assert covered.between(0.92, 0.98).all()
