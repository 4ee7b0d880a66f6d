"""Says how many more incidents fell in one list of places than in another, and whether that is beyond chance.

`tally` counts one period, and `compare` turns any number of tallies into a gain, an interval and a verdict.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crimeforecast.incidents.history import Events

ONE_SIDED = 0.95  # the upper quantile of a 90% interval
PRIOR_PERIODS = 4  # the weight, in periods, of the prior that the gain varies by counting noise alone
VAGUE = 2.5  # an interval whose ends differ by over this factor, as from 4 incidents against 3, says nothing


def tally(events: Events, ours: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    """The incidents of one period in each list. `ours` and `theirs` mark the `events` that each holds.

    `disputed` is the variance of the difference: about the number of incidents that only one list holds. Rows
    of one cell and day are often one event with several victims, so they count as one draw.
    """
    difference = events.count * (ours.astype(int) - theirs)
    cell_days = np.unique((events.day + 1j * events.cell)[difference != 0], return_inverse=True)[1]
    return {
        "caught": events.count[ours].sum(),
        "baseline_caught": events.count[theirs].sum(),
        "disputed": np.sum(np.bincount(cell_days, difference[difference != 0]) ** 2),
    }


def compare(periods: pd.DataFrame) -> dict[str, float | str]:
    """The `gain`, its 90% interval and the `verdict`, from a `tally` for each period.

    `gain` is the ratio of the two lists' incidents, less one, and `lower` and `upper` are its bounds. All
    three are NaN if the baseline caught nothing.

    The bounds invert McNemar's test on the incidents that only one list held, so they hold for a handful too.
    They widen where the gain varies between periods by more than that counting noise. A few periods say
    little about such variation, so its estimate is shrunk toward none.
    """
    ours, theirs = (periods[side].to_numpy(float) for side in ("caught", "baseline_caught"))
    caught, rival = max(ours.sum(), 0), max(theirs.sum(), 0)
    noise = ndtri(ONE_SIDED) * math.sqrt(periods["disputed"].sum())
    if not rival:
        verdict = "better" if caught > noise else "no clear difference"
        return {"gain": math.nan, "lower": math.nan, "upper": math.nan, "verdict": verdict}
    ratio, count = caught / rival, len(periods)
    if count > 1 and (by_chance := ratio * periods["disputed"].sum()):
        squares = np.sum((ours - ratio * theirs) ** 2) * count / by_chance
        noise *= math.sqrt(max((PRIOR_PERIODS + squares) / (PRIOR_PERIODS + count - 1), 1))
    root = math.sqrt(noise**2 + 4 * caught * rival)
    lower, upper = (((root + side * noise) / (2 * rival)) ** 2 for side in (-1, 1))
    verdict = "better" if lower > 1 else "worse" if upper < 1 else "no clear difference"
    return {"gain": ratio - 1, "lower": lower - 1, "upper": upper - 1, "verdict": verdict}


def is_vague(result: Mapping[str, Any]) -> bool:
    """Whether a result of `compare` rests on too few incidents to tell a reader anything."""
    if result["verdict"] != "no clear difference":
        return False
    return pd.isna(result["gain"]) or 1 + result["upper"] > VAGUE * (1 + result["lower"])
