"""A trial as the rows that are stored before it starts, and its result from those rows alone."""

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

LATEST_START = timedelta(366)  # after the data's end; lists keep their shapes from now on
ANALYSIS = (
    "By assignment, once the data reaches the end. The outcome is the ratio of incidents in the hotspots "
    "with patrols to those without, over the pairs, by a two-sided randomisation test at 5%. Harm, the ring "
    "and the next day are secondary, as is the effect of a patrol that came, with the coin as its instrument."
)


def first_unseen_day(incidents: Incidents) -> date:
    """The day after the stored data's last, even if that is today."""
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
    """Its row of `trial_designs`, its other tables, and its size beside the whole list's needs.

    `hotspots` are a list's rows of `hotspot_history`.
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
    """Its rows of `trial_results`, from its row of `trials`. Today's configuration has no say in them.

    `visits` are its forecast's rows of `patrol_minutes`.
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
