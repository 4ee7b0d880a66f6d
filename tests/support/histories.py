from datetime import date

import numpy as np

from crimeforecast.incidents.history import Events, History

START = date(2015, 1, 1)


def history_of(daily_counts, covered=None, cells=1, seed=0):
    """A history with the given number of incidents on each day from START, in random cells."""
    day = START.toordinal() + np.arange(len(daily_counts)).repeat(daily_counts)
    cell = np.random.default_rng(seed).integers(cells, size=len(day))
    events = Events(day, cell, cell * 1.0, cell * 1.0, np.ones(len(day), dtype=int))
    return History.of(events, START, np.ones(len(daily_counts), bool) if covered is None else covered)
