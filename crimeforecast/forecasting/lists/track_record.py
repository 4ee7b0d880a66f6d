"""Scores an issued list on the incidents that have happened in its period so far."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from crimeforecast.arrays import take_in_batches
from crimeforecast.evaluation.comparison import tally
from crimeforecast.evaluation.past_forecasts import count_inside
from crimeforecast.hotspots.overlay import containing
from crimeforecast.incidents.known import Known
from crimeforecast.periods import YEAR, Period


def score_list(
    known: Known, period: Period, shapes: np.ndarray, baseline: np.ndarray, desk_points: np.ndarray
) -> tuple[dict, np.ndarray]:
    """The list's row of `list_scores`, and the number of incidents in each of its `shapes`.

    `baseline` holds the shapes that past counts picked. `desk_points` are those left out when it was issued.
    """
    so_far = Period(period.start, min(period.end, max(known.history.until, period.start)))
    events = known.events_during(so_far, desk_points)
    caught = count_inside(shapes, events)
    score = {
        "scored_until": so_far.end,
        "matured": so_far.end == period.end,
        # Rows arrive late and get corrected, so a score may move for a year.
        "final": so_far.end == period.end and known.history.until >= YEAR.shift(period.end),
        "reported_share": known.history.reported_share(so_far) if so_far.days else 1.0,
        "unknown_days": so_far.days - known.history.covered_days(so_far),
        "incidents": int(events.count.sum()),
        **tally(events, *(containing(side, events.x, events.y) >= 0 for side in (shapes, baseline))),
    }
    return score, caught


def positions_inside(ids: np.ndarray, shapes: np.ndarray, known: Known) -> pd.DataFrame:
    """The distinct `x` and `y` in each shape, with its `hotspot_id` from `ids`, of incidents of any date."""
    latest = replace(known, as_of=max(known.incidents.today + timedelta(1), known.as_of))
    rows = latest.rows_during(Period(date.min, date.max), known.desk_points)
    x, y = (known.incidents.rows[axis].to_numpy() for axis in "xy")
    inside = containing(shapes, x, y)
    rows = rows[take_in_batches(inside >= 0, rows)]
    positions = pd.DataFrame({"hotspot_id": ids[inside[rows]], "x": x[rows], "y": y[rows]})
    return positions.drop_duplicates()
