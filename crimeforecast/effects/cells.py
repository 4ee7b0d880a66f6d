"""Estimates the effect of one feature of a city's cells on their incidents, given the other features.

The grid, its features and the incident history go in. This module builds a table with a row for each cell and
passes it to `estimate_effect`, with errors clustered by square blocks of cells, since neighbours are alike.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crimeforecast.config.effects import Effect
from crimeforecast.effects.design import FEW_CLUSTERS
from crimeforecast.effects.estimate import EffectResult, estimate_effect
from crimeforecast.errors import InputError, suggest
from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.periods import YEAR, YEAR_DAYS, Period

OUTCOME, BLOCK = "incidents a year", "block of cells"
PAST_CRIME = "rate_"  # the prefix of the features that count past incidents
# Matches the name of a feature that counts a group of places near a cell.
NEARNESS = re.compile(r"(?P<group>.+)_(within|density|[\d.]+[a-z]+_to)_[\d.]+[a-z]+")
PAST_YEARS = 3


@dataclass(frozen=True)
class CellEffect:
    """An estimate on a city's cells, with what a reader needs to judge its size."""

    treatment: str  # as the features spell it
    result: EffectResult
    period: Period  # the year whose incidents are the outcome
    mean_outcome: float  # incidents a year in the mean cell
    block_m: float  # the side of the blocks by which errors are clustered

    def rows(self) -> pd.DataFrame:
        """Its rows of `effects`: one for each learner."""
        result, estimates = self.result, self.result.to_frame()
        return estimates.assign(
            position=estimates.index + 1,
            headline=estimates.learner == result.headline.learner,
            **self.period.as_row(),
            mean_outcome=self.mean_outcome,
            cells=result.rows,
            blocks=result.clusters,
            block_m=self.block_m,
            controls=[result.controls] * len(estimates),
            notes=[result.notes] * len(estimates),
        )


def estimate_cell_effect(
    spec: Effect, grid: Grid, features: pd.DataFrame, history: History, groups: Mapping[str, Sequence[str]]
) -> CellEffect:
    """Estimates the effect that `spec` asks for, on each cell's incidents in the last year of `history`.

    `features` has a row for each cell of `grid`. `groups` has the classes of place in each place group, so
    that features which count the treatment's own places can be left out of the controls.
    """
    treatment = _treatment(spec.treatment, list(features))
    *earlier, period = YEAR.before(history.until, PAST_YEARS + 1)
    own = _same_places(treatment, list(features), groups)
    table = features[[name for name in features if name not in own and not name.startswith(PAST_CRIME)]]
    added = {} if "cell_area" in features else {"cell_area": grid.area_m2}
    if spec.past_crime:
        # The stored rates overlap the outcome's year, so these are counted afresh from the years before it.
        past = {
            f"{PAST_CRIME}{back}y_before": _yearly(history, year, len(grid))
            for back, year in enumerate(reversed(earlier), 1)
            if history.covered_days(year)
        }
        if not past:
            raise InputError(f"Past crime cannot be a control: the data has nothing before {period.start}.")
        added |= past
    block_m = _block_size(spec, grid)
    outcome = _yearly(history, period, len(grid))
    result = estimate_effect(
        table.assign(**added, **{OUTCOME: outcome, BLOCK: grid.blocks(block_m)}),
        OUTCOME,
        treatment,
        controls=spec.controls and [*spec.controls, *added],
        cluster=BLOCK,
        learners=spec.learners,
        folds=spec.folds,
        repeats=spec.repeats,
        seed=spec.seed,
    )
    if own:
        note = f"Left out of the controls, as measures of the same places: {', '.join(own)}."
        result = replace(result, notes=[*result.notes, note])
    return CellEffect(treatment, result, period, mean_outcome=float(np.nanmean(outcome)), block_m=block_m)


def _treatment(asked: str, features: list[str]) -> str:
    name = asked if asked in features else {name.lower(): name for name in features}.get(asked.lower())
    if name is None:
        usable = [name for name in features if not name.startswith(PAST_CRIME)]
        raise InputError(f"The forecast has no feature {asked!r}. {suggest(asked, usable)}")
    if name.startswith(PAST_CRIME):
        raise InputError(
            f"{name!r} is past crime, which overlaps the outcome. Choose a place or a demographic."
        )
    return name


def _same_places(treatment: str, features: list[str], groups: Mapping[str, Sequence[str]]) -> list[str]:
    """The other features that count the treatment's own places, and so would hold it fixed."""

    def classes(feature: str) -> set[str]:
        match = NEARNESS.fullmatch(feature)
        return set(groups.get(match["group"], [match["group"]])) if match else {feature}

    return [name for name in features if name != treatment and classes(name) & classes(treatment)]


def _yearly(history: History, period: Period, cells: int) -> np.ndarray:
    """Each cell's incidents in a period as a yearly rate, allowing for the days that the feed missed.

    It is NaN where a cell's district was silent for most of the time, so that the cell is left out.
    """
    shares = history.recorded_shares(period)
    days = np.where(shares >= shares.max() / 2, np.maximum(shares * period.days, 1), np.nan)
    return history.events.during(period).per_cell(cells) * YEAR_DAYS / days


def _block_size(spec: Effect, grid: Grid) -> float:
    """A block's side in metres, rounded to whole cells. The default is 1 km, or less in a small area."""
    default = min(1000, math.sqrt(len(grid) / FEW_CLUSTERS) * grid.size_m)
    wanted = spec.block_size.metres if spec.block_size else default
    return max(1, round(wanted / grid.size_m)) * grid.size_m
