"""Scores an issued list on the incidents that have happened in its period so far."""

import numpy as np
import pandas as pd

from crimeforecast.evaluation.comparison import tally
from crimeforecast.evaluation.past_forecasts import count_inside
from crimeforecast.hotspots.overlay import containing
from crimeforecast.incidents.history import Events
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


def positions_inside(ids: np.ndarray, shapes: np.ndarray, events: Events) -> pd.DataFrame:
    """The distinct `x` and `y` of the events in each shape, with its `hotspot_id` from `ids`."""
    inside = containing(shapes, events.x, events.y)
    held = inside >= 0
    positions = pd.DataFrame({"hotspot_id": ids[inside[held]], "x": events.x[held], "y": events.y[held]})
    return positions.drop_duplicates()
