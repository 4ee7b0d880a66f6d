"""Our time over DoubleML's on the gun study, with the same county folds and scikit-learn's stock learners.

Usage: python -m benchmarks.effect_speed
"""

import time
import warnings
from pathlib import Path

import doubleml
import numpy as np
import pandas as pd
from sklearn.linear_model import ElasticNetCV, LassoCV, RidgeCV
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crimeforecast.effects.crossfit import forest
from crimeforecast.effects.estimate import estimate_effect

GUNS = Path(__file__).resolve().parents[2] / "shared" / "data" / "guns" / "gun_ownership.parquet"


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def compare(title, table, fold_count, learners):
    folds = table.CountyCode.factorize()[0] % fold_count
    ours, our_wall, our_cpu = timed(
        lambda: estimate_effect(
            table, "logghomr", "logfssl", cluster="CountyCode", learners=list(learners), folds=folds
        )
    )
    data = doubleml.DoubleMLData(table, "logghomr", "logfssl", ours.controls)

    def theirs(learner):
        model = doubleml.DoubleMLPLR(data, learner, learner, draw_sample_splitting=False)
        return model.set_sample_splitting(list(PredefinedSplit(folds).split())).fit().coef[0]

    estimates, wall, cpu = timed(lambda: [theirs(learner) for learner in learners.values()])
    print(
        f"{title}: {our_wall:.2f} s against {wall:.1f} s, "
        f"ratio {our_wall / wall:.3f}; of CPU time, {our_cpu / cpu:.3f}"
    )
    print(
        "  estimates",
        np.round([ours[name].estimate for name in learners], 3),
        "against",
        np.round(estimates, 3),
    )


def main():
    warnings.simplefilter("ignore")
    table = pd.read_parquet(GUNS)
    stock = {"cv_lasso": LassoCV(), "cv_elastic_net": ElasticNetCV(), "cv_ridge": RidgeCV()}
    compare(
        "Cross-validated rows, 5 folds",
        table,
        5,
        {name: make_pipeline(StandardScaler(), learner) for name, learner in stock.items()},
    )
    compare("The same forest, 2 folds", table, 2, {"forest": forest(len(table), seed=0)})
    study_forest = forest(len(table), seed=0).set_params(n_estimators=500)
    compare("Our forest against the study's 500 trees, 2 folds", table, 2, {"forest": study_forest})


if __name__ == "__main__":
    main()
