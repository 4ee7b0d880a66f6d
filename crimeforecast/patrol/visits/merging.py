"""Merges stops into visits, since one stop may be seen in two files, by two sources, or by two devices.

Minutes of patrol measure presence, so two cars that stop together are one visit too.
"""

import numpy as np
import pandas as pd

from crimeforecast.patrol.visits.clock import HOUR_S
from crimeforecast.patrol.visits.stops import SHORTEST_STOP_S

SEAM_S = 60  # the most time between two halves of one stop, where a file's end has cut it
LONGEST_STOP_S = 4 * HOUR_S  # a longer one is a parked car, or a patrol that nobody closed in the log


def merge_stops(stops: pd.DataFrame) -> pd.DataFrame:
    """The visits, in the columns of `stops`: layer, place, unit, started, ended, and whether `logged`.

    A logged stop counts however short it is. Each unit's own stops are joined first, if they touch. Then two
    units that share over half of the shorter one's stop make one visit, under the first to arrive.
    """
    own = _joined(stops, ["layer", "place", "unit"], overlap_share=0, seam=SEAM_S * ~stops.logged)
    length = own.ended - own.started
    own = own[(length <= LONGEST_STOP_S) & ((length >= SHORTEST_STOP_S) | (own.logged & (length > 0)))]
    return _joined(own, ["layer", "place"], overlap_share=0.5, seam=pd.Series(0, own.index))


def _joined(stops: pd.DataFrame, alike: list[str], overlap_share: float, seam: pd.Series) -> pd.DataFrame:
    """Joins stops that agree in the columns `alike`, and overlap by more than a share of the shorter one."""
    stops = stops.assign(seam=seam, group=stops.groupby(alike, dropna=False).ngroup())
    stops = stops.sort_values(["group", "started", "ended", "unit"], ignore_index=True)
    by_group = stops.groupby("group")
    latest_end = by_group.ended.cummax().groupby(stops.group).shift(fill_value=-np.inf)
    overlap = np.minimum(latest_end, stops.ended) - stops.started
    shorter = np.minimum(stops.ended - stops.started, latest_end - by_group.started.shift(fill_value=0))
    is_new = ~(overlap + stops.seam > overlap_share * shorter.clip(lower=0))
    rules = dict.fromkeys(["layer", "place", "unit", "started"], "first") | {"ended": "max", "logged": "max"}
    return stops.groupby(is_new.cumsum()).agg(rules).reset_index(drop=True)
