"""Cache keys for a backtest's results. A key changes when, and only when, the result's inputs do."""

from collections.abc import MutableMapping
from datetime import date

import numpy as np
import pandas as pd
import shapely

from crimeforecast.digests import digest
from crimeforecast.forecasting.question import Question

Arrays = dict[str, np.ndarray]
Cache = MutableMapping[str, Arrays]


class CacheKeys:
    def __init__(self, question: Question) -> None:
        spec, grid, layout = question.spec, question.grid, question.inputs.layout
        self._incidents, self._places = question.inputs.incidents, layout.places.table
        self._setup = digest(
            spec.model_dump_json(include={"horizon", "features", "terrain"}),
            question.known.settings,
            question.lineup.identity,
            [grid.boundary.wkb, grid.crs, grid.size],
            [list(layout.demographics), layout.demographics.to_numpy(), layout.places.classes],
        )
        excluded = [shape.wkb for shape in question.exclusions.values()]
        quotas = spec.hotspots_per_district and (spec.hotspots_per_district, question.districts)
        self._limits = digest(spec.hotspots, spec.hotspot_shape, spec.harm, excluded, quotas)
        wkb = shapely.to_wkb(self._places.geometry.to_numpy(), hex=True)
        described = self._places[["class", "name", "known_on"]].assign(wkb=wkb)
        self._place_hashes = pd.util.hash_pandas_object(described, index=False).to_numpy()
        self._by_date: dict[date, str] = {}

    def forecasts(self, as_of: date) -> str:
        """The key of the cell forecasts on a date: a hash of the settings and all data known by then."""
        if as_of not in self._by_date:
            places = self._place_hashes[~(self._places.known_on >= pd.Timestamp(as_of)).to_numpy()]
            self._by_date[as_of] = digest(
                as_of, self._setup, self._incidents.checksum(as_of), int(places.sum())
            )
        return self._by_date[as_of]

    def hotspots(self, as_of: date, prior: np.ndarray) -> str:
        """The key of the hotspots chosen on a date from the cell forecast `prior`."""
        return digest(self.forecasts(as_of), self._limits, prior)
