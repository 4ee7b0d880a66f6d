"""Everything that one forecast is made from, checked before any model is fitted."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.forecast import Forecast
from crimeforecast.errors import InputError, suggest
from crimeforecast.features.table import FeatureBuilder, Layout
from crimeforecast.hotspots.request import Points, Request
from crimeforecast.incidents.coverage import MAX_LAG_DAYS
from crimeforecast.incidents.history import Events, History
from crimeforecast.incidents.offences import is_selected
from crimeforecast.models.training import TrainingSets, days_needed, training_periods
from crimeforecast.periods import MONTH, YEAR, Period
from crimeforecast.pipeline.feed_days import Feeds
from crimeforecast.pipeline.fingerprints import fingerprint
from crimeforecast.pipeline.forecast.lineup import Lineup
from crimeforecast.pipeline.records import Records

POINT_YEARS = 10
MIN_INCIDENTS = 10


@dataclass(frozen=True, eq=False)
class Subject:
    spec: Forecast
    lineup: Lineup
    as_of: date
    layout: Layout
    history: History  # the forecast's offences, before `as_of`
    others: History  # the other offences, but for police activity
    whole: History | None  # in a replay, the forecast's offences to the end of the data; only for scoring
    districts: np.ndarray  # each cell's district name, or None
    exclusions: dict[str, shapely.Geometry]
    settings: str  # a digest of the configuration, which a list and tuned settings last no longer than

    @property
    def period(self) -> Period:
        return self.spec.horizon.starting(self.as_of)

    @property
    def replay(self) -> bool:
        return self.whole is not None

    @property
    def lag(self) -> timedelta:
        """How far the feed runs behind, in whole weeks. A backtest that saw those days would flatter."""
        return timedelta(min((self.as_of - self.history.until).days, MAX_LAG_DAYS) // 7 * 7)

    @property
    def gaps(self) -> list[Period]:
        """The days of the last ten years that the feed has not covered, those before its start included."""
        start, known = YEAR.shift(self.as_of, -POINT_YEARS), self.history
        return [gap for gap in (Period(start, known.start), *known.gaps(self.as_of)) if gap.days > 0]

    @cached_property
    def builder(self) -> FeatureBuilder:
        return FeatureBuilder(self.layout, self.spec, self.history, self.others)

    @cached_property
    def training_sets(self) -> TrainingSets:
        return TrainingSets(self.builder)

    @cached_property
    def excluded(self) -> shapely.Geometry | None:
        return shapely.union_all(list(self.exclusions.values())) if self.exclusions else None

    def request(self, period: Period, prior: np.ndarray) -> Request:
        """What a list for `period` is chosen from."""
        window = Period(YEAR.shift(period.start, -POINT_YEARS), period.start - self.lag)

        def points(events: Events) -> Points:
            return Points(events.x, events.y, period.start.toordinal() - events.day, events.count)

        return Request(
            self.layout.grid,
            prior,
            points(self.history.events.during(window)),
            points(self.others.events.during(window)),
            period.days,
            self.spec.hotspots,
            self.spec.hotspot_shape,
            self.excluded,
            self.district_numbers if self.spec.hotspots_per_district else None,
            self.spec.hotspots_per_district,
        )

    @cached_property
    def district_numbers(self) -> np.ndarray:
        return pd.factorize(self.districts, sort=True)[0]

    def inputs_before(self, day: date) -> str:
        """A fingerprint of all that a forecast made on `day` could know."""
        histories = [
            (h.start, h.before(day).covered, h.events.checksum_before(day))
            for h in (self.history, self.others)
        ]
        places = self._place_hashes[~(self.layout.places.table.known_on >= pd.Timestamp(day)).to_numpy()]
        return fingerprint(day, self.lag, self._fixed_inputs, histories, int(places.sum()))

    @cached_property
    def _fixed_inputs(self) -> str:
        grid, demographics = self.layout.grid, self.layout.demographics
        spec = self.spec.model_dump_json(include={"horizon", "features", "terrain", "models"})
        return fingerprint(
            spec,
            grid.boundary.wkb,
            grid.crs,
            grid.size,
            list(demographics),
            demographics.to_numpy(),
            self.layout.places.classes,
        )

    @cached_property
    def _place_hashes(self) -> np.ndarray:
        table = self.layout.places.table
        described = table[["class", "known_on"]].assign(
            wkb=shapely.to_wkb(table.geometry.to_numpy(), hex=True)
        )
        return pd.util.hash_pandas_object(described, index=False).to_numpy()


def histories(
    spec: Forecast, records: Records, feeds: Feeds, as_of: date
) -> tuple[History, History, History | None]:
    """The `history`, `others` and `whole` of a `Subject`."""
    selected = records.selected(spec.offences)
    if not selected.any():
        labels = list(records.offences.value_counts().sort_values(ascending=False).index)
        advice = suggest((spec.offences or ("",))[0], labels) if labels else "No source has an `offence` key."
        raise InputError(
            f"Forecast {spec.name!r}: offences {list(spec.offences or ['(default)'])} match no incident. "
            f"{advice}"
        )
    if feeds.monthly(records.sources_of(selected, as_of)) and spec.horizon.mean_days < MONTH.mean_days:
        raise InputError(
            f'Forecast {spec.name!r}: the incidents give only their month. Set horizon = "1 month" or longer.'
        )
    history = records.history(selected, feeds, as_of)
    if reason := shortage(spec, history, as_of):
        raise InputError(f"Forecast {spec.name!r} has {reason}")
    others = records.history(~selected & records.selected(None), feeds, as_of)
    if not others.events.day.size:
        others = replace(history, events=others.events)
    return history, others, records.history(selected, feeds, feeds.end) if as_of < feeds.end else None


def unmatched_patterns(spec: Forecast, records: Records) -> list[str]:
    labels = records.labels(spec.offences)
    return [
        pattern
        for pattern in spec.offences or ()
        if not any(is_selected(label, [pattern]) for label in labels)
    ]


def shortage(spec: Forecast, history: History, day: date) -> str | None:
    """Why no forecast can be made on `day`, or None if one can."""
    known = history.before(day)
    days, needed, incidents = int(known.covered.sum()), days_needed(spec.horizon), known.events.count.sum()
    if days < needed:
        return (
            f"too little history: its sources together cover {days} days before {day}, and a horizon of "
            f"{spec.horizon} needs {needed}. Choose a later --as-of or a shorter horizon, or add older "
            "incidents."
        )
    if not training_periods(history, spec.horizon, day):
        return (
            f"too little history in the year before {day}: the data covers "
            f"{known.covered_days(YEAR.before(day, 1)[0])} of its days, and ends on {known.until}. "
            "Add the missing incidents, or choose an earlier --as-of."
        )
    if incidents < MIN_INCIDENTS:
        return f"{incidents} incidents before {day}, and needs {MIN_INCIDENTS}. Widen its `offences`."
    return None
