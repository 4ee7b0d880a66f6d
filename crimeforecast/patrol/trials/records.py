"""Turns a trial's design into the rows that are stored before it starts, and those rows into its result.

The result depends only on the stored rows, the incidents and the visits, so that no later change of
configuration can alter how a trial is analysed.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from crimeforecast.config.harm import Weights
from crimeforecast.errors import InputError
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted, labels_of
from crimeforecast.incidents.table import Incidents
from crimeforecast.patrol.harm import label_weights
from crimeforecast.patrol.trials.analysis import Observed, analyse, notes
from crimeforecast.patrol.trials.enrolment import Cars
from crimeforecast.patrol.trials.trial import Trial, TrialDesign, draw_trial, enrolled
from crimeforecast.periods import Period

# The longest wait after the data's end, since lists keep their shapes until a trial is over.
LATEST_START = timedelta(366)
ANALYSIS = (
    "By assignment, once the data reaches the end. The outcome is the ratio of incidents in the hotspots "
    "with patrols to those without, over the pairs, by a two-sided randomisation test at 5%. Harm, the ring "
    "and the next day are secondary, as is the effect of a patrol that came, with the coin as its instrument."
)


def first_unseen_day(incidents: Incidents) -> date:
    """The first day on which a trial may start: the day after the last that any source has data for."""
    return max(incidents.feeds.ends.values())


def plan_trial(
    design: TrialDesign,
    hotspots: pd.DataFrame,
    known: Known,
    *,
    harm: Weights | None,
    drop: float,
    fleet: Sequence[Cars],
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], dict[str, Any]]:
    """Enrols hotspots, draws their patrol days and works out the trial's power.

    `hotspots` are a list's rows of `hotspot_history`. `harm` has the weights of a secondary outcome, if any.
    `drop` is the share by which patrols are hoped to cut incidents. `fleet` has the cars available; if it is
    empty, every hotspot is enrolled.

    Returns the trial's row of `trial_designs`, its other tables by name, and figures that compare its size
    with what the whole list would need.
    """
    period, unseen = design.period, first_unseen_day(known.incidents)
    if period.start < unseen:
        raise InputError(
            f"The store already holds incidents up to {unseen - timedelta(1)}, and a trial must be fixed "
            f"before any of its outcomes is known. Give a --start of {unseen} or later."
        )
    if period.start > unseen + LATEST_START:
        raise InputError(f"--start {period.start} is over a year after the data's end, {unseen}. Check it.")
    enrolment = enrolled(design, hotspots, known.incidents.grid, fleet)
    trial, power = draw_trial(design, enrolment, known.rows, known.history, known.incidents.grid)
    row = {
        **period.as_row(),
        "unit": design.unit,
        "seed": design.seed,
        "ring_m": design.ring_m,
        "day_start": design.day_start,
        "counts": known.offences.to_json(),
        "harm": json.dumps(dict(harm)) if harm else None,
        "analysis": ANALYSIS,
        "data_until": unseen,
        "detectable_drop": power.detectable_drop(period.days),
        "planned_drop": drop,
        "power": power.chance(drop, period.days),
        "weeks_needed": power.weeks_needed(drop),
        "cars": sum(cars.count for cars in fleet) or None,
        "minutes": fleet[0].minutes if fleet else None,
    }
    size = {
        "hotspots": len(trial.places),
        "neighbourhoods": trial.places.neighbourhood.nunique(),
        "listed": len(hotspots),
        "minutes_needed": round(enrolment.minutes_needed),
        "cars_needed": enrolment.cars_needed,
    }
    return row, {"trial_places": trial.places, "trial_assignments": trial.day_rows()}, size


def trial_results(
    row: Mapping[str, Any],
    places: pd.DataFrame,
    days: pd.DataFrame,
    incidents: Incidents,
    visits: pd.DataFrame,
) -> pd.DataFrame:
    """A trial's rows of `trial_results`.

    `row`, `places` and `days` are its rows of `trials`, `trial_places` and `trial_assignments`. `visits` are
    its forecast's rows of `patrol_minutes`.
    """
    settings, grid = {name: row[name] for name in ("unit", "seed", "ring_m", "day_start")}, incidents.grid
    design = TrialDesign(period=Period.of_row(row), **settings)
    trial = Trial.restore(design, places, days, grid)
    known = Known(incidents, Counted.from_json(row["counts"]), incidents.feeds.end)
    observed, harm = Observed.of(trial, known.rows, known.history, grid, row["runs_until"]), None
    if row["harm"]:
        offences, weights = known.rows["offence"].array, tuple(json.loads(row["harm"]).items())
        harm = label_weights(labels_of(offences), weights, known.offences.corrections)[offences.codes]
    by_day = visits.pivot(index="hotspot_id", columns="day", values="visits").reindex(
        index=trial.places.hotspot_id, columns=pd.date_range(row["period_start"], row["runs_until"])[:-1]
    )
    stops = by_day.to_numpy(float, na_value=np.nan)
    visit_days = int((~np.isnan(stops)).sum())
    results = analyse(trial, observed, harm, stops if visit_days else None)
    return results.assign(
        data_until=known.as_of, visit_days=visit_days, notes=[notes(trial, observed)] * len(results)
    )
