"""The engine's input: one forecast of one area as of one date.

`ask` builds it, and checks that there is enough data before any model is fitted.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config import Config
from crimeforecast.config.forecast import Forecast
from crimeforecast.errors import InputError
from crimeforecast.features.proximity import check_groups
from crimeforecast.features.table import FeatureBuilder
from crimeforecast.forecasting.districts import districts_from_rows
from crimeforecast.forecasting.exclusions import excluded_shape
from crimeforecast.forecasting.inputs import Inputs
from crimeforecast.forecasting.lineup import Lineup
from crimeforecast.grid import Grid
from crimeforecast.hotspots.streets import TRACED_YEARS, Streets, trace_streets
from crimeforecast.incidents.cases import as_counted
from crimeforecast.incidents.counted import why_nothing_is_counted
from crimeforecast.incidents.coverage.feeds import STALE_DAYS
from crimeforecast.incidents.history import History
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.incidents.table import Incidents
from crimeforecast.models.training import days_needed, training_periods
from crimeforecast.periods import MONTH, YEAR, Period

# A date further ahead is taken for a mistake: from today in a run, and from the data's end in `nights`.
MAX_DAYS_AHEAD = 31
MIN_INCIDENTS = 10  # with fewer, even the area's total is a guess


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """What is to be forecast, and all the data that may be used for it."""

    inputs: Inputs
    spec: Forecast  # its `[[forecast]]` table
    lineup: Lineup
    known: Known  # the incidents as they were known on the as-of date
    districts: np.ndarray  # each cell's district name, or None
    exclusions: dict[str, shapely.Geometry]  # the shapes kept off the list, by name

    @property
    def as_of(self) -> date:
        return self.known.as_of

    @property
    def period(self) -> Period:
        return self.spec.horizon.starting(self.as_of)

    @property
    def replay(self) -> bool:
        """Whether the as-of date is before the end of the data, so that it is not a real forecast."""
        return self.as_of < self.inputs.incidents.feeds.end

    @property
    def grid(self) -> Grid:
        return self.inputs.layout.grid

    @cached_property
    def builder(self) -> FeatureBuilder:
        terrain = any(model.needs_terrain for model in self.lineup.fitted.values())
        return FeatureBuilder(self.inputs.layout, self.spec, with_terrain=terrain)

    @cached_property
    def streets(self) -> Streets:
        """The stored streets or, without any, streets traced from the incidents' addresses."""
        if self.inputs.streets:
            return self.inputs.streets
        start = self.known.newest_day - timedelta(365 * TRACED_YEARS)
        return trace_streets(
            self.known.usable_rows_since(start, "day", "address", "x", "y"), self.grid.unit_m
        )


def ask(inputs: Inputs, spec: Forecast, as_of: date, lineup: Lineup) -> Question:
    """The `Question` for a forecast as of a date. Raises `InputError` if the inputs cannot support it."""
    known = Known(inputs.incidents, Counted.of(spec, inputs.corrections), as_of)
    check_groups(inputs.layout.places.table["class"], spec.terrain)
    _check_incidents(spec, known)
    districts = inputs.districts
    if districts is None:
        districts = districts_from_rows(known)
    if spec.hotspots_per_district and pd.isna(districts).all():
        raise InputError(
            f"Forecast {spec.name!r}: hotspots_per_district needs area.districts, or a `district` key "
            "in a source."
        )
    exclusions = {each.name: excluded_shape(spec, each, inputs, as_of) for each in spec.exclude}
    return Question(
        inputs=inputs, spec=spec, lineup=lineup, known=known, districts=districts, exclusions=exclusions
    )


def default_as_of(config: Config, incidents: Incidents) -> date:
    """The as-of date when none is given: today for a live feed, and for files the day after they end.

    If the files are recent and a list was due to start since they ended, it is that list's first day.
    """
    today, end = incidents.today, incidents.feeds.end
    if any(source.remote for source in config.incidents):
        return today
    starts = [spec.list_start(today) for spec in config.forecasts if spec.starts]
    return max([end, *starts]) if (today - end).days <= STALE_DAYS else end


def why_no_forecast(spec: Forecast, history: History, as_of: date) -> str | None:
    """Why no forecast can be made as of a date, or None if one can."""
    known = history.before(as_of)
    days, needed, incidents = int(known.covered.sum()), days_needed(spec.horizon), known.events.count.sum()
    if days < needed:
        return (
            f"too little history: its sources together cover {days} days before {as_of}, and a horizon of "
            f"{spec.horizon} needs {needed}. Choose a later --as-of or a shorter horizon, or add older "
            "incidents."
        )
    if not training_periods(history, spec.horizon, as_of):
        return (
            f"too little history in the year before {as_of}: the data covers "
            f"{known.covered_days(YEAR.before(as_of, 1)[0])} of its days, and ends on {known.until}. "
            "Add the missing incidents, or choose an earlier --as-of."
        )
    if incidents < MIN_INCIDENTS:
        return f"{incidents} incidents before {as_of}, and needs {MIN_INCIDENTS}. Widen its `offences`."
    return None


def _check_incidents(spec: Forecast, known: Known) -> None:
    rows = as_counted(known.incidents.rows, known.offences)
    if not known.offences.mask(rows["offence"].array).any(where=rows["cell"].to_numpy() >= 0):
        counts = rows["offence"].value_counts()
        cause = why_nothing_is_counted(counts[counts > 0].to_dict(), known.offences)
        raise InputError(f"Forecast {spec.name!r}: {cause}")
    if known.monthly and spec.horizon.mean_days < MONTH.mean_days:
        raise InputError(
            f'Forecast {spec.name!r}: the incidents give only their month. Set horizon = "1 month" or longer.'
        )
    if reason := why_no_forecast(spec, known.history, known.as_of):
        raise InputError(f"Forecast {spec.name!r} has {reason}")
