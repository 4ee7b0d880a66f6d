"""What the parts of a briefing share: the years looked back on, and past forecasts of them."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from crimeforecast.grid import Grid
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import YEAR, Period
from crimeforecast.store.database import Store


@dataclass(frozen=True)
class Context:
    store: Store
    forecast: str
    grid: Grid
    as_of: date
    quarters: list[Period]  # the three years that a briefing looks back on
    history: History  # of those years
    dating: pd.DataFrame  # their incidents by precision and minute of the day

    @property
    def window(self) -> dict[str, date]:
        return {"since": self.quarters[0].start, "until": self.quarters[-1].end}

    @property
    def last_year(self) -> Period:
        return YEAR.before(self.quarters[-1].end, 1)[0]


def load_history(store: Store, forecast: str, grid: Grid, years: Period) -> History:
    rows = store.execute(
        "briefing/events", forecast=forecast, since=years.start, until=years.end
    ).fetchnumpy()
    events = Events(rows["day"], grid.index_of(rows["cell_id"]), rows["x"], rows["y"], rows["count"])
    first = years.start.toordinal()
    covered = np.ones(years.days, dtype=bool)
    for gap in store.records("coverage_gaps", forecast=forecast):
        start, end = (max(gap[key].toordinal() - first, 0) for key in ("gap_start", "gap_end"))
        covered[start:end] = False
    return History.of(events, years.start, covered)


def out_of_sample(context: Context, table: str) -> tuple[Period, np.ndarray, np.ndarray] | None:
    """The span of a stored past forecast, with its expected and actual count in each cell."""
    rows, cells = context.store.read(table, forecast=context.forecast), len(context.grid)
    if rows.empty:
        return None
    spans = rows[["period_start", "period_end"]].drop_duplicates().sort_values("period_start")
    periods = [Period(start.date(), end.date()) for start, end in spans.itertuples(index=False)]
    expected = np.bincount(context.grid.index_of(rows["cell_id"].to_numpy()), rows["expected"], cells)
    actual = np.sum([context.history.events.during(period).per_cell(cells) for period in periods], axis=0)
    return Period(periods[0].start, periods[-1].end), expected, actual
