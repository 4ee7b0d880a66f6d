"""Trials on incidents that nobody patrolled, with a drop planted on the patrol days."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crimeforecast.patrol.trials.analysis import measure
from crimeforecast.patrol.trials.trial import assign


def planted(trial, observed, drop, random):
    """Each incident happened at some moment of its window, and is prevented if a patrol was due then."""
    windows = observed.windows
    day = np.floor(random.uniform(windows.start, windows.end)).astype(int)
    during = (day >= 0) & (day < trial.design.period.days)
    patrolled = windows.inside & during & trial.assignment.patrol[windows.place, day * during]
    return replace(observed, windows=windows[~(patrolled & (random.random(len(day)) < drop))])


def rehearse(trial, observed, drop, seeds):
    """A row a seed: the estimate for the hotspots, and whether its interval holds the truth."""
    rows = []
    for seed in seeds:
        design = replace(trial.design, seed=seed)
        drawn = replace(trial, design=design, assignment=assign(design, trial.places))
        thinned = planted(drawn, observed, drop, np.random.default_rng([seed, 2]))
        counted = thinned.windows.inside & trial.design.usable(thinned.windows)
        rows.append(measure(drawn, thinned, thinned.windows[counted]))
    found = pd.DataFrame(rows)
    return found.assign(holds=(found.ci_low <= -drop) & (-drop <= found.ci_high))
