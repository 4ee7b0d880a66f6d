"""How often 95% intervals hold the true effect, on simulated panels with confounding and clusters.

Usage: python -m benchmarks.effect_coverage [DRAWS [LEARNER...]]
"""

import sys

import pandas as pd

from crimeforecast.effects.estimate import LEARNERS, estimate_effect
from tests.support.panels import EFFECT, confounded_panel


def main(draws, learners):
    rows = pd.concat(
        estimate_effect(
            confounded_panel(seed), "y", "d", cluster="cluster", learners=learners, seed=seed
        ).to_frame()
        for seed in range(draws)
    )
    rows = rows.assign(
        covered=(rows.ci_low <= EFFECT) & (rows.ci_high >= EFFECT), bias=rows.estimate - EFFECT
    )
    print(rows.groupby("learner", sort=False)[["covered", "bias", "failed"]].mean().round(3))


if __name__ == "__main__":
    without_forest = [name for name in LEARNERS if name != "forest"]
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500, sys.argv[2:] or without_forest)
