"""Counts with nothing unusual in them, yet far from Poisson, for measuring false alarms."""

from datetime import date, timedelta

import numpy as np

from crimeforecast.evaluation.alerts import find_alerts
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import Period

START, WINDOWS, DAYS, SQUARES = date(2020, 1, 1), 39, 28, 150
AREAS = {
    "area": np.zeros(SQUARES, int),
    "district": np.arange(SQUARES) // 25,
    "neighbourhood": np.arange(SQUARES),
}


def simulated_alerts(seed, *, clumps=1.0, wobble=0.0, city_wobble=0.0, a_day=10, surge=1.0):
    """The alerts for the last four weeks of three years, with that history and those weeks.

    An event makes `clumps` records on average. Between windows, a square's rate varies by `wobble` and the
    city's by `city_wobble`. `surge` multiplies each square's rate in the last window.
    """
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(SQUARES, 0.8))
    season = 1 + 0.25 * np.sin(2 * np.pi * np.arange(WINDOWS * DAYS) / 365.25)
    noise = rng.lognormal(0, wobble, (WINDOWS, SQUARES)) * rng.lognormal(0, city_wobble, (WINDOWS, 1))
    noise[-1] *= surge
    events = rng.poisson(a_day / clumps * season[:, None] * shares * noise.repeat(DAYS, axis=0))
    day, cell = np.divmod(np.repeat(np.arange(events.size), events.ravel()), SQUARES)
    rows = Events(day + START.toordinal(), cell, cell, cell, rng.geometric(1 / clumps, len(day)))
    history = History.of(rows, START, np.ones(WINDOWS * DAYS, dtype=bool))
    period = Period(history.until - timedelta(DAYS), history.until)
    return find_alerts(history, period, AREAS), history, period
