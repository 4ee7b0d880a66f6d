"""The stored incidents as arrays."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.grid import Grid
from crimeforecast.incidents.history import Events, History
from crimeforecast.incidents.offences import is_selected
from crimeforecast.pipeline.feed_days import Feeds
from crimeforecast.store.database import Store


@dataclass(frozen=True, eq=False)
class Records:
    """Every usable incident that is not on a default point."""

    events: Events
    offences: pd.Categorical
    sources: pd.Categorical
    _by_patterns: dict[tuple[str, ...] | None, Events] = field(default_factory=dict)

    @classmethod
    def load(cls, store: Store, grid: Grid) -> "Records":
        rows = (
            store.relation("forecast/incidents")
            .to_arrow_table()
            .to_pandas(strings_to_categorical=True, self_destruct=True)
        )
        events = Events(
            rows.day.to_numpy(),
            grid.index_of(rows.cell_id.to_numpy()),
            rows.x.to_numpy(),
            rows.y.to_numpy(),
            rows["count"].to_numpy(),
        )
        return cls(events, rows.offence.array, rows.source.array)

    def labels(self, patterns: tuple[str, ...] | None) -> list[str | None]:
        return [label for label in (*self.offences.categories, None) if is_selected(label, patterns)]

    def selected(self, patterns: tuple[str, ...] | None) -> np.ndarray:
        # A missing label has code -1, which picks the last entry.
        return np.array([is_selected(label, patterns) for label in (*self.offences.categories, None)])[
            self.offences.codes
        ]

    def of_offences(self, patterns: tuple[str, ...] | None) -> Events:
        if patterns not in self._by_patterns:
            self._by_patterns[patterns] = self.events[self.selected(patterns)]
        return self._by_patterns[patterns]

    def sources_of(self, rows: np.ndarray, before: date) -> list[str]:
        codes = self.sources.codes[rows & (self.events.day < before.toordinal())]
        return sorted(self.sources.categories[np.flatnonzero(np.bincount(codes))])

    def history(self, rows: np.ndarray, feeds: Feeds, before: date) -> History:
        return History.of(
            self.events[rows], feeds.start, feeds.covered(self.sources_of(rows, before), before)
        )
