"""Fixes a trial before it starts: checks its design, enrols hotspots and draws their patrol days.

A `TrialDesign`, a hotspot list and past incidents go in. Out come the `Trial` and its `Power`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.shifts import DAY_MINUTES
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.patrol.trials.assignment import Assignment, by_days, by_places
from crimeforecast.patrol.trials.counting import IncidentWindows
from crimeforecast.patrol.trials.enrolment import Cars, Enrolment, enrol
from crimeforecast.patrol.trials.fixed_places import cells_of
from crimeforecast.patrol.trials.power import LONGEST_WEEKS, Power, seasonal_ratio
from crimeforecast.periods import Period

SHORTEST_DAYS = 14
FEWEST_PAIRS = 6  # with five pairs, even the most extreme outcome has a two-sided p-value over 0.05
PAST_DAYS = 728  # the span of past incidents from which power is estimated
EMPTY_RING = 0.5  # incidents credited to every ring, so that one with none in the past can still be compared


@dataclass(frozen=True, kw_only=True)
class TrialDesign:
    """What the user chooses about a trial. Raises InputError if the period is too short or too long."""

    period: Period
    unit: Literal["days", "places"]  # what is randomised
    seed: int
    ring_m: float  # how far patrols are taken to reach, and crime to move
    day_start: int  # when a patrol day begins, in minutes after midnight

    def __post_init__(self) -> None:
        if not SHORTEST_DAYS <= self.period.days <= 7 * LONGEST_WEEKS + 3:
            raise InputError(
                f"{self.period.start} up to {self.period.end} is {self.period.days} days, and a trial takes "
                "from two weeks to two years. Check --start, and --end, which is the day after the last."
            )

    def windows(self, rows: pd.DataFrame, shapes: np.ndarray, grid: Grid, period: Period) -> IncidentWindows:
        """The incidents of `rows` in the hotspots' `shapes` or their rings, timed from `period`'s start."""
        return IncidentWindows.of(rows, shapes, self.ring_m / grid.unit_m, period, self.day_start)

    def usable(self, windows: IncidentWindows) -> np.ndarray:
        """Which incidents count. A trial by days leaves out those that cannot be put on a day."""
        return windows.dated | (self.unit == "places")

    def attenuation(self, windows: IncidentWindows) -> float:
        """The share of a true effect that shows. Vague times matter only when days are randomised."""
        return windows.attenuation if self.unit == "days" else 1.0

    def recorded(self, history: History, shapes: np.ndarray, grid: Grid, period: Period) -> np.ndarray:
        """The share of each hotspot's incidents that the data should hold, for each patrol day."""
        cells = cells_of(shapes, grid)
        dates = Period(period.start, period.end + timedelta(1))
        shares = np.array(
            [history.daily_recorded_shares(dates, cell if cell >= 0 else None) for cell in cells]
        )
        small_hours = self.day_start / DAY_MINUTES
        return (1 - small_hours) * shares[:, :-1] + small_hours * shares[:, 1:]


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """A design with its hotspots and their assignment. `shapes` are in the grid's CRS."""

    design: TrialDesign
    places: pd.DataFrame  # a row a hotspot, in the columns of `trial_places`
    shapes: np.ndarray
    assignment: Assignment

    @classmethod
    def restore(cls, design: TrialDesign, places: pd.DataFrame, days: pd.DataFrame, grid: Grid) -> "Trial":
        """Rebuilds a trial from its rows of `trial_places` and `trial_assignments`, without drawing again."""
        places, days = places.sort_values("hotspot_id"), days.sort_values(["hotspot_id", "day"])
        pair, patrol = (days[name].to_numpy().reshape(len(places), -1) for name in ("pair", "patrol"))
        assignment = Assignment(pair, patrol)
        return cls(design=design, places=places, shapes=grid.from_wkt(places.wkt), assignment=assignment)

    def day_rows(self) -> pd.DataFrame:
        """Its rows of `trial_assignments`."""
        days = pd.date_range(self.design.period.start, periods=self.design.period.days)
        rows = pd.MultiIndex.from_product([self.places.hotspot_id, days], names=["hotspot_id", "day"])
        columns = {"pair": self.assignment.pair.ravel(), "patrol": self.assignment.patrol.ravel()}
        return pd.DataFrame(columns, index=rows).reset_index()


def enrolled(
    design: TrialDesign, hotspots: pd.DataFrame, grid: Grid, fleet: Sequence[Cars] = ()
) -> Enrolment:
    """Enrols from a list's rows of `hotspot_history`, and raises InputError if too few can take part.

    With no `fleet`, all the hotspots are enrolled.
    """
    hotspots = hotspots.sort_values("hotspot_id", ignore_index=True)
    shapes = shapely.transform(grid.from_wkt(hotspots.wkt), lambda xy: xy * grid.unit_m)
    enrolment = enrol(hotspots, shapes, design.ring_m, fleet, by_days=design.unit == "days")
    taken, separate = len(enrolment.places), enrolment.places.neighbourhood.nunique()
    if not taken:
        raise InputError(
            "[patrol] gives no car to any district that has a hotspot. Give --cars and --minutes."
        )
    if design.unit == "places" and separate < 2 * FEWEST_PAIRS:
        which, more = f"The list's {taken} hotspots", "List more hotspots"
        if taken < len(hotspots):
            which, more = f"The {taken} hotspots that the cars can serve", "Give more --cars or --minutes"
        raise InputError(
            f"{which} make {separate} separate places, and a trial by places needs {2 * FEWEST_PAIRS}. "
            f"{more}, narrow --ring, or randomise by days."
        )
    return enrolment


def draw_trial(
    design: TrialDesign, enrolment: Enrolment, rows: pd.DataFrame, history: History, grid: Grid
) -> tuple[Trial, Power]:
    """Draws the assignment, and estimates its power from `rows`, the incidents behind `history`."""
    hotspots = enrolment.places.reset_index(drop=True)
    shapes, neighbourhood = grid.from_wkt(hotspots.wkt), hotspots.neighbourhood.to_numpy()
    past = Period(max(history.start, history.until - timedelta(PAST_DAYS)), history.until)
    windows = design.windows(rows, shapes, grid, past)
    usable = design.usable(windows)
    inside = windows[usable & windows.inside]
    if windows.inside.any() and usable[windows.inside].mean() < 0.5:
        raise InputError(
            "Most of these incidents cannot be put on a day: they give only their month, or a window of over "
            "a week. Randomise whole places instead, with --by places."
        )
    if (rows["precision"] == "month").mean() > 0.5 and not design.period.is_whole_months:
        raise InputError(
            "The incidents give only their month, so --start and --end must be the 1st of a month."
        )
    recorded = design.recorded(history, shapes, grid, past)
    in_rings = windows[usable & ~windows.inside].spread(len(shapes), past.days).sum(axis=1).clip(0)
    places = hotspots[["hotspot_id", "wkt", "neighbourhood", "partner"]].assign(
        rate=hotspots.expected / (hotspots.period_end - hotspots.period_start).dt.days,
        ring_rate=(in_rings + EMPTY_RING) / recorded.sum(axis=1).clip(1),
    )
    counts = np.where(recorded > 0.5, inside.spread(len(shapes), past.days), np.nan)
    listed = Period(hotspots.period_start[0].date(), hotspots.period_end[0].date())
    countable = (len(inside.count) + 1) / (windows.inside.sum() + 1)
    power = Power.of(
        np.bincount(_coin_of(places), places.rate)
        * countable
        * seasonal_ratio(history, design.period, over=listed),
        pd.DataFrame(counts).groupby(neighbourhood).sum(min_count=1).to_numpy(),
        by_places=design.unit == "places",
        on_day=design.attenuation(inside),
        served=enrolment.served,
    )
    return Trial(design=design, places=places, shapes=shapes, assignment=assign(design, places)), power


def assign(design: TrialDesign, places: pd.DataFrame) -> Assignment:
    """The seeded draw for rows of `trial_places`. Of two partners, one is patrolled when the other is not."""
    neighbourhood = places.neighbourhood.to_numpy()
    if design.unit == "days":
        drawn = by_days(_coin_of(places), design.period.days, design.seed)
        is_second = (places.partner < places.neighbourhood).fillna(False).to_numpy(bool)
        return Assignment(drawn.pair, drawn.patrol ^ is_second[:, None])
    return by_places(neighbourhood, places.rate.to_numpy(), design.period.days, design.seed)


def _coin_of(places: pd.DataFrame) -> np.ndarray:
    """Numbers the units that are randomised independently, from 0. Partners share a number."""
    return np.unique(places[["neighbourhood", "partner"]].min(axis=1).to_numpy(int), return_inverse=True)[1]
