"""Compares past hotspot lists with those that the baselines, plain past counts, gave for the same periods.

The backtest's `PastForecast`s go in. Out come the incidents that each side's lists held, and the gain.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crimeforecast.evaluation.comparison import compare, tally
from crimeforecast.evaluation.metrics import ranking
from crimeforecast.evaluation.past_forecasts import PastForecast
from crimeforecast.evaluation.scorecard import HOTSPOTS
from crimeforecast.models import BASELINES

SHORTER_LISTS = (5, 10, 25, 50, 100, 200, 500)  # lengths that a department might patrol instead


def strongest_baseline(periods: Sequence[PastForecast], usual: str) -> str:
    """The baseline whose lists held most incidents, so that no list is flattered. `usual` wins a tie."""
    return max((usual, *BASELINES), key=baseline_catches(periods).__getitem__)


def baseline_catches(periods: Sequence[PastForecast]) -> dict[str, float]:
    """The incidents in each baseline's lists, which follow the same quotas and exclusions as the hotspots."""
    return {name: sum(past.actual[past.baseline_cells[name]].sum() for past in periods) for name in BASELINES}


def list_tallies(periods: Sequence[PastForecast], baseline: str, top: int | None = None) -> pd.DataFrame:
    """The `tally` of each period's list against `baseline`'s, for whole lists or their first `top` places."""
    return pd.DataFrame(
        {
            **past.period.as_row(),
            "baseline": baseline,
            "incidents": past.events.count.sum(),
            **tally(
                past.events, _in_hotspots(past, top), _in_cells(past, past.baseline_cells[baseline][:top])
            ),
        }
        for past in periods
    )


def by_length(periods: Sequence[PastForecast], baseline: str, length: int) -> list[dict]:
    """The incidents that both sides' lists held, cut to each of `SHORTER_LISTS` and to full `length`."""
    tops = {top: top for top in SHORTER_LISTS if top < length} | {length: None}
    columns = ["incidents", "caught", "baseline_caught"]
    return [{"top": top, **list_tallies(periods, baseline, cut)[columns].sum()} for top, cut in tops.items()]


def gains(periods: Sequence[PastForecast], baseline: str, top: int) -> pd.DataFrame:
    """Rows from `compare`, for the hotspot list and for each model.

    The list is compared with `baseline`'s list. Each model's `top` cells are compared with those of the
    baseline whose `top` cells held most, without the quotas and exclusions that a list has. A row is left
    out if its baseline caught nothing, since its gain is then undefined.
    """
    tops = {
        model: [_in_cells(past, ranking(past.cells.expected[model])[:top]) for past in periods]
        for model in periods[0].cells.expected
    }
    events = [past.events for past in periods]
    strongest = max(BASELINES, key=lambda name: sum(map(np.dot, tops[name], (each.count for each in events))))
    rows = [
        {
            "model": model,
            "baseline": strongest,
            **compare(pd.DataFrame(map(tally, events, caught, tops[strongest]))),
        }
        for model, caught in tops.items()
        if model != strongest
    ]
    rows.append({"model": HOTSPOTS, "baseline": baseline, **compare(list_tallies(periods, baseline))})
    return pd.DataFrame(rows).dropna(subset="gain").assign(periods=len(periods), top=top)


def _in_cells(past: PastForecast, cells: np.ndarray) -> np.ndarray:
    return np.isin(past.events.cell, cells)


def _in_hotspots(past: PastForecast, top: int | None) -> np.ndarray:
    rank = past.hotspot_of_events  # from 0, or negative outside every hotspot
    return (rank >= 0) & (rank < (top or np.inf))
