"""Trials of 26 weeks on the product's 100 St. Louis larceny hotspots, with and without a planted drop.

Then the same by days, with patrols that come on only some of their days and on some of the others.
Each list is issued, and each trial drawn, from what was dated before its start.

Usage: python -m benchmarks.trials [DRAWS]
"""

import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import pandas as pd

from benchmarks.cities import configure, crimeforecast
from crimeforecast.config import load_config
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.patrol.trials.analysis import Observed
from crimeforecast.patrol.trials.trial import TrialDesign, draw_trial, enrolled
from crimeforecast.periods import Period
from crimeforecast.pipeline.inputs import load_incidents
from crimeforecast.store import open_state
from crimeforecast.store.layers import load_grid
from tests.support.trials import rehearse, rehearse_delivery

STARTS = (date(2016, 1, 4), date(2017, 7, 3), date(2018, 4, 2), date(2019, 1, 7))
FORECAST = """\
offences = ["LARC*"]
horizon = "1 quarter"
hotspots = 100
models = ["gamma_poisson"]
backtest_periods = 1"""
DROP, PATROL_DROP = 0.2, 0.3
# The share of patrol days, and of other days, with a patrol; and of incidents that bring a car of their own.
DELIVERIES = ((1.0, 0.1, 0), (0.6, 0.1, 0), (0.3, 0.05, 0), (0.6, 0.1, 0.5))


def trials(path, start, seeds):
    crimeforecast("run", path, "--as-of", start)
    config, period = load_config(path), Period(start, start + timedelta(weeks=26))
    with open_state(config.out) as store:
        grid, hotspots = load_grid(store), store.read("hotspots")
        incidents = load_incidents(config, store)
    offences = Counted.of(config.forecast(None), config.offences)
    before, after = (Known(incidents, offences, day) for day in (start, period.end))
    for unit in ("days", "places"):
        design = TrialDesign(period=period, unit=unit, seed=0, ring_m=150, day_start=config.shifts.starts[0])
        trial, power = draw_trial(design, enrolled(design, hotspots, grid), before.rows, before.history, grid)
        observed = Observed.of(trial, after.rows, after.history, grid, period.end)
        for drop in (0, DROP):
            promised = power.chance(drop, period.days) if drop else None
            # By places a draw is cheap, and single dates need many.
            drawn = seeds if unit == "days" else range(5 * seeds.start, 5 * seeds.stop)
            yield rehearse(trial, observed, drop, drawn).assign(
                unit=unit, drop=drop, start=start, promised=promised
            )
        for on, off, calls in DELIVERIES if unit == "days" else ():
            found = rehearse_delivery(trial, observed, PATROL_DROP, seeds, on=on, off=off, calls=calls)
            yield found.assign(
                unit=f"delivered {on:.0%}, off {off:.0%}, calls {calls:.0%}", drop=PATROL_DROP, start=start
            )


def main(draws):
    each = draws // len(STARTS)
    with tempfile.TemporaryDirectory() as folder:
        path = configure(Path(folder), "st_louis", FORECAST)
        found = pd.concat(
            rows
            for i, start in enumerate(STARTS)
            for rows in trials(path, start, range(i * each, (i + 1) * each))
        )
    found = found.assign(found=found.verdict != "unclear", promised=found.promised.astype(float))
    columns = ["found", "promised", "holds", "relative_change"]
    print(found.groupby(["unit", "drop"])[columns].mean().round(3))
    print(found.groupby(["unit", "drop"]).relative_change.agg(["median", "sem"]).round(3))
    print(found[found["drop"] == DROP].groupby(["unit", "start"])[columns].mean().round(3))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 600)
