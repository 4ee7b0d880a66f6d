"""Estimates a finished trial's effects, from its assignment and the incidents that followed.

The analysis is by intention to treat: the verdict compares what was assigned, whether or not a car came.
Secondary measures are harm, the ring around the hotspots, the next day, and the patrols that really came.
"""

from dataclasses import asdict, dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.patrol.trials.assignment import UNPAIRED, Assignment
from crimeforecast.patrol.trials.counting import IncidentWindows
from crimeforecast.patrol.trials.delivered import Compliance, effect_of_a_patrol
from crimeforecast.patrol.trials.inference import TrialEstimate, estimate
from crimeforecast.patrol.trials.trial import Trial
from crimeforecast.periods import Period

WORTH_A_NOTE = 0.98  # the result gets a note if a smaller share of days, reports or times is known


@dataclass(frozen=True, eq=False)
class Observed:
    """The incidents of a trial's days, and how complete the data on those days is."""

    windows: IncidentWindows
    recorded: np.ndarray  # by hotspot and day, the share of incidents that the data should hold
    reported_share: float  # the share of the period's incidents that should have been reported by now

    @classmethod
    def of(cls, trial: Trial, rows: pd.DataFrame, history: History, grid: Grid, end: date) -> "Observed":
        """From `Known.rows` and their `history`, for the trial's days before `end`."""
        design, period = trial.design, Period(trial.design.period.start, end)
        return cls(
            design.windows(rows, trial.shapes, grid, period),
            design.recorded(history, trial.shapes, grid, period),
            history.reported_share(period),
        )


def analyse(
    trial: Trial, observed: Observed, harm: np.ndarray | None = None, visits: np.ndarray | None = None
) -> pd.DataFrame:
    """The rows of `trial_results`: one for each measure that has incidents.

    `harm` has a weight for each of the rows that `observed` was made from. `visits` counts the stops by
    hotspot and day, with NaN where they are unknown.
    """
    windows = observed.windows[trial.design.usable(observed.windows)]
    inside = windows[windows.inside]
    found = {"incidents": measure(trial, observed, inside)}
    if harm is not None and harm[inside.row].any():
        weights = harm[inside.row]
        # Where weights differ, a total is as unsure as fewer incidents of this weight would be.
        unit = weights @ weights / weights.sum()
        found["harm"] = measure(trial, observed, replace(inside, count=inside.count * weights), unit=unit)
    found["ring"] = measure(trial, observed, windows[~windows.inside], rate="ring_rate")
    if trial.design.unit == "days":
        found["next_day"] = _next_day(trial, observed, inside)
    if visits is not None:
        found["delivered"] = delivered(trial, observed, inside, visits)
    rows = [{"measure": name} | asdict(each) for name, each in found.items() if each]
    if found["incidents"] is None:
        rows = [{"measure": "incidents", "verdict": "unclear"}]
    return pd.DataFrame(rows).replace([np.inf, -np.inf], np.nan)


def measure(
    trial: Trial, observed: Observed, windows: IncidentWindows, *, rate: str = "rate", unit: float = 1.0
) -> TrialEstimate | None:
    """The effect of the assignment on the incidents in `windows`. None if no pair can be compared.

    `rate` names the column of `trial.places` with their usual rate. `unit` is as for `estimate`.
    """
    places, days = observed.recorded.shape
    assignment = _first_days(trial.assignment, days)
    found = estimate(
        assignment.by_pair(windows.spread(places, days) * (observed.recorded > 0)),
        assignment.by_pair(observed.recorded * trial.places[[rate]].to_numpy()),
        attenuation=trial.design.attenuation(windows),
        unit=unit,
        seed=trial.design.seed,
    )
    if found is None:
        return None
    prevented = ("prevented", "prevented_low", "prevented_high")
    return replace(found, **{name: getattr(found, name) / observed.reported_share for name in prevented})


def delivered(
    trial: Trial, observed: Observed, inside: IncidentWindows, visits: np.ndarray
) -> TrialEstimate | None:
    """The effect of a patrol that came, from the days whose visits are known."""
    places, days = visits.shape
    known = replace(observed, recorded=observed.recorded * ~np.isnan(visits))
    assigned, assignment = measure(trial, known, inside), _first_days(trial.assignment, days)
    compliance = Compliance.of(visits > 0, inside.spread(places, days), known.recorded, assignment)
    return assigned and effect_of_a_patrol(assigned, compliance)


def notes(trial: Trial, observed: Observed) -> list[str]:
    """Sentences for the result that say which gaps in the data the analysis had to allow for."""
    days, said = observed.recorded.shape[1], []
    windows = observed.windows
    inside = windows[windows.inside & (windows.end > 0) & (windows.start < days)]
    usable = trial.design.usable(inside)
    if (covered := observed.recorded.mean() / observed.reported_share) < WORTH_A_NOTE:
        said.append(f"The data covers {covered:.0%} of the hotspots' days. The rest count as unknown.")
    if observed.reported_share < WORTH_A_NOTE:
        said.append(
            f"About {observed.reported_share:.0%} of the incidents have been reported so far. The figures "
            "allow for the rest, and may move a little as they come in."
        )
    if not usable.all():
        said.append(
            f"Incidents that cannot be put on a day or within a week are left out: {(~usable).sum():,}."
        )
    if trial.design.attenuation(inside[usable]) < WORTH_A_NOTE:
        said.append(
            "Some incidents are known only to lie within a span that crosses days. They are shared over it, "
            "and the change is corrected for the blur."
        )
    return said


def _first_days(assignment: Assignment, days: int) -> Assignment:
    return Assignment(assignment.pair[:, :days], assignment.patrol[:, :days])


def _next_day(trial: Trial, observed: Observed, inside: IncidentWindows) -> TrialEstimate | None:
    """Compares the days after a patrol day with the days after a day off.

    The later days' own patrols were randomised separately, so they do not bias the comparison.
    """
    places, days = observed.recorded.shape
    pair = trial.assignment.pair.copy()
    # Drops pairs of consecutive days.
    pair[np.isin(pair, pair[:, 1:][pair[:, 1:] == pair[:, :-1]])] = UNPAIRED
    before = _first_days(Assignment(pair, trial.assignment.patrol), days - 1)
    # Each counts where its window begins, so that none of the patrol day's can pass for the next day's.
    timed = inside[inside.timed]
    counts = replace(timed, end=np.floor(timed.start) + 1).spread(places, days)
    recorded = observed.recorded[:, 1:]
    return estimate(before.by_pair(counts[:, 1:]), before.by_pair(recorded), seed=trial.design.seed)
