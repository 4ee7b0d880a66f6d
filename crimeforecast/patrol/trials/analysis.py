"""A finished trial's result. The verdict goes by what was assigned, whether or not a patrol came."""

from dataclasses import asdict, dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.patrol.trials.assignment import UNPAIRED, Assignment
from crimeforecast.patrol.trials.counting import Windows
from crimeforecast.patrol.trials.delivered import Shares, effect_of_a_patrol
from crimeforecast.patrol.trials.inference import TrialEstimate, estimate
from crimeforecast.patrol.trials.trial import Trial
from crimeforecast.periods import Period

WORTH_A_NOTE = 0.98  # of days, reports or incidents


@dataclass(frozen=True, eq=False)
class Observed:
    """What the data holds of a trial's days, up to its end."""

    windows: Windows
    recorded: np.ndarray  # the share of incidents that it should hold, by hotspot and day
    reported_share: float

    @classmethod
    def of(cls, trial: Trial, rows: pd.DataFrame, history: History, grid: Grid, end: date) -> "Observed":
        design, period = trial.design, Period(trial.design.period.start, end)
        return cls(
            design.windows(rows, trial.shapes, grid, period),
            design.recorded(history, trial.shapes, grid, period),
            history.reported_share(period),
        )


def analyse(
    trial: Trial, observed: Observed, harm: np.ndarray | None = None, visits: np.ndarray | None = None
) -> pd.DataFrame:
    """A row for each measure that has incidents, as in `trial_results`.

    `harm` weighs each of the rows. `visits` counts the stops by hotspot and day, with NaN where unknown.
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
    trial: Trial, observed: Observed, windows: Windows, *, rate: str = "rate", unit: float = 1.0
) -> TrialEstimate | None:
    places, days = observed.recorded.shape
    assignment = _first_days(trial.assignment, days)
    found = estimate(
        assignment.by_pair(windows.spread(places, days) * (observed.recorded > 0)),
        assignment.by_pair(observed.recorded * trial.places[[rate]].to_numpy()),
        sharpness=trial.design.sharpness(windows),
        unit=unit,
        seed=trial.design.seed,
    )
    if found is None:
        return None
    prevented = ("prevented", "prevented_low", "prevented_high")
    return replace(found, **{name: getattr(found, name) / observed.reported_share for name in prevented})


def delivered(trial: Trial, observed: Observed, inside: Windows, visits: np.ndarray) -> TrialEstimate | None:
    """The effect of a patrol that came, from the days whose visits are known."""
    places, days = visits.shape
    known = replace(observed, recorded=observed.recorded * ~np.isnan(visits))
    assigned, assignment = measure(trial, known, inside), _first_days(trial.assignment, days)
    shares = Shares.of(visits > 0, inside.spread(places, days), known.recorded, assignment)
    return assigned and effect_of_a_patrol(assigned, shares)


def notes(trial: Trial, observed: Observed) -> list[str]:
    """What the analysis had to allow for."""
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
    if trial.design.sharpness(inside[usable]) < WORTH_A_NOTE:
        said.append(
            "Some incidents are known only to lie within a span that crosses days. They are shared over it, "
            "and the change is corrected for the blur."
        )
    return said


def _first_days(assignment: Assignment, days: int) -> Assignment:
    return Assignment(assignment.pair[:, :days], assignment.patrol[:, :days])


def _next_day(trial: Trial, observed: Observed, inside: Windows) -> TrialEstimate | None:
    """Days after a patrol day against days after none. Their own patrols were drawn by other coins."""
    places, days = observed.recorded.shape
    pair = trial.assignment.pair.copy()
    pair[np.isin(pair, pair[:, 1:][pair[:, 1:] == pair[:, :-1]])] = UNPAIRED  # but for two days running
    before = _first_days(Assignment(pair, trial.assignment.patrol), days - 1)
    # Each counts where its window begins, so that none of the patrol day's can pass for the next day's.
    timed = inside[inside.timed]
    counts = replace(timed, end=np.floor(timed.start) + 1).spread(places, days)
    recorded = observed.recorded[:, 1:]
    return estimate(before.by_pair(counts[:, 1:]), before.by_pair(recorded), seed=trial.design.seed)
