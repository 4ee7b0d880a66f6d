"""Puts all features together in one table, with a row for each cell, as known on a date.

The area's `Layout` and its incidents go in. Out come the `Features`, from which models learn and predict.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.config.forecast import Forecast
from crimeforecast.errors import InputError
from crimeforecast.features import rates
from crimeforecast.features.places import Places
from crimeforecast.features.proximity import density_columns, nearness
from crimeforecast.grid import Grid
from crimeforecast.incidents.known import Known


@dataclass(frozen=True, eq=False)
class Features:
    """The features on one date."""

    table: pd.DataFrame  # indexed by cell id; holds the predictors, and columns that particular models read
    predictors: tuple[str, ...]  # the columns that a general-purpose model learns from
    terrain: Mapping[str, tuple[str, ...]]  # the risk terrain columns of each group of places

    @property
    def published(self) -> pd.DataFrame:
        """The columns that users see in `cell_features`."""
        measures = [name for names in self.terrain.values() for name in names]
        return self.table[list(dict.fromkeys([*self.predictors, *measures]))]


@dataclass(frozen=True, eq=False)
class Layout:
    """What is known of the area apart from its incidents: its grid, places and demographics."""

    grid: Grid
    places: Places
    demographics: pd.DataFrame  # a row a cell, a column a predictor, NaN where unknown

    @cached_property
    def smoother(self) -> rates.CellSmoother:
        return rates.CellSmoother(self.grid)

    def places_before(self, as_of: date) -> pd.DataFrame:
        """The rows of the places that are undated or dated before `as_of`."""
        return self.places.table[~(self.places.table.known_on >= pd.Timestamp(as_of))]

    def place_counts(self, as_of: date) -> pd.DataFrame:
        """`Places.counts` without classes that first appear later: even a column of zeros sways a model."""
        counts = self.places.counts(self.grid, as_of)
        later = [name for name, first in self._first_days.items() if first >= as_of]
        return counts.drop(columns=later, errors="ignore") if later else counts

    @cached_property
    def _first_days(self) -> dict[str, date]:
        """When each class of places first appears, if all of its places are dated."""
        days = self.places.table.groupby("class")["known_on"]
        return {name: own.min().date() for name, own in days if own.notna().all()}


class FeatureBuilder:
    """Builds the features of one forecast for any date, from what is dated before it."""

    def __init__(self, layout: Layout, spec: Forecast, *, with_terrain: bool = False) -> None:
        """`with_terrain` builds the risk terrain columns even if `features` is "study", which has none."""
        self.layout, self.spec, self.with_terrain = layout, spec, with_terrain
        self._nearness: dict[date | None, tuple[pd.DataFrame, dict[str, tuple[str, ...]]]] = {}

    def on(self, as_of: date, known: Known) -> Features:
        """The features on `as_of`, which may be earlier than `known.as_of`."""
        history, others = known.history.before(as_of), known.others.before(as_of)
        grid, smoother = self.layout.grid, self.layout.smoother
        bands = rates.Bands(history, as_of, len(grid))
        own, study = rates.own_rates(bands), self.spec.features == "study"
        blocks = [dict(self.layout.place_counts(as_of).items()), self._position, self._demographics]
        plain = (
            bands if history.events.once is None else rates.Bands(history, as_of, len(grid), every_row=True)
        )
        extras = rates.model_inputs(bands, plain, smoother)
        terrain: dict[str, tuple[str, ...]] = {}
        if not study or self.with_terrain:
            measures, terrain = self._nearness_on(as_of)
            extras |= dict(measures.items())
        if study:
            blocks.append({name: own[name] for name in rates.STUDY_LAGS})
        else:
            blocks += [own, rates.surrounding_rates(bands, smoother), {"cell_area": smoother.size}]
            blocks.append({name: measures[name] for name in density_columns(terrain)})
            if others.events.day.size:
                blocks.append(rates.other_offence_rates(rates.Bands(others, as_of, len(grid)), smoother))
        columns = _merged(blocks)
        every = columns | extras
        values = np.array([np.asarray(column) for column in every.values()], float)
        table = pd.DataFrame(values.T, grid.cell_ids, list(every), copy=False)
        return Features(table, tuple(columns), terrain)

    @cached_property
    def _position(self) -> dict[str, np.ndarray]:
        lon, lat = self.layout.grid.to_lon_lat(*self.layout.grid.centroids.T)
        return {"lon": lon, "lat": lat}

    @cached_property
    def _demographics(self) -> dict[str, pd.Series]:
        known = self.layout.demographics.dropna(axis="columns", how="all")
        return dict(known.fillna(known.median()).items())

    def _nearness_on(self, as_of: date) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
        """The risk terrain columns. They are slow, so are made once, or monthly if places are dated."""
        month = as_of.replace(day=1)
        key = month if self.layout.places.table.known_on.notna().any() else None
        if key not in self._nearness:
            current = self.layout.places.table[self.layout.places.known(month)]
            self._nearness[key] = nearness(self.layout.grid, current, self.spec.terrain)
        return self._nearness[key]


def _merged(blocks: list[dict]) -> dict:
    columns: dict = {}
    for block in blocks:
        if clash := columns.keys() & block.keys():
            raise InputError(
                f"Two features are named {min(clash)!r}. Rename that place class or demographic predictor."
            )
        columns |= block
    return columns
