"""Trials on incidents that nobody patrolled, with a drop planted on the patrol days."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crimeforecast.patrol.trials.analysis import delivered, measure
from crimeforecast.patrol.trials.trial import assign


def planted(trial, observed, drop, random, came=None):
    """Each incident happened at some moment of its window, and may be prevented if a patrol came that day.

    By default, patrols come just when they are due.
    """
    came = trial.assignment.patrol if came is None else came
    windows = observed.windows
    day = np.floor(random.uniform(windows.start, windows.end)).astype(int)
    during = (day >= 0) & (day < trial.design.period.days)
    patrolled = windows.inside & during & came[windows.place, day * during]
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


def partly_delivered(trial, on, off, random):
    """Whether a car came, on about such shares of days. Some places are neglected, as are weekends."""
    patrol = trial.assignment.patrol
    weekend = (trial.design.period.start.weekday() + np.arange(patrol.shape[1])) % 7 >= 5
    lean = random.uniform(-0.7, 0.7, (len(patrol), 1)) + np.where(weekend, -0.25, 0.1)
    share = np.where(patrol, on, off)
    return random.random(patrol.shape) < share + lean * np.minimum(share, 1 - share)


def rehearse_delivery(trial, observed, drop, seeds, *, on, off, calls=0.0):
    """As `rehearse`, for the effect of a patrol that came. `calls` of the incidents bring a car."""
    rows = []
    for seed in seeds:
        design, random = replace(trial.design, seed=seed), np.random.default_rng([seed, 2])
        drawn = replace(trial, design=design, assignment=assign(design, trial.places))
        came = partly_delivered(drawn, on, off, random)
        thinned = planted(drawn, observed, drop, random, came)
        inside = thinned.windows[thinned.windows.inside & trial.design.usable(thinned.windows)]
        answered = inside[random.random(len(inside.count)) < calls].spread(*came.shape) > 0.5
        rows.append(delivered(drawn, thinned, inside, (came | answered).astype(float)))
    found = pd.DataFrame(rows)
    return found.assign(holds=(found.ci_low <= -drop) & (-drop <= found.ci_high))
