"""How many more incidents fell in one list of places than in another, and whether that is beyond chance."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crimeforecast.incidents.history import Events

ONE_SIDED = 0.95  # of a 90% interval
PRIOR_PERIODS = 4  # the gain is taken to vary by chance alone, with the weight of so many periods
VAGUE = 2.5  # an interval that spans such a factor, as from 4 incidents against 3, says nothing


def tally(events: Events, ours: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    """Of one period. Each side says which of its `events` fell in that list.

    Rows of one cell and day are often one event with several victims, so chance moves them together.
    """
    lead = events.count * (ours.astype(int) - theirs)
    occasions = np.unique((events.day + 1j * events.cell)[lead != 0], return_inverse=True)[1]
    return {
        "caught": events.count[ours].sum(),
        "baseline_caught": events.count[theirs].sum(),
        "disputed": np.sum(np.bincount(occasions, lead[lead != 0]) ** 2),
    }


def compare(periods: pd.DataFrame) -> dict[str, float | str]:
    """The `gain`, its 90% interval and the `verdict`, from a `tally` for each period.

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
