"""How many more incidents fell in one list of places than in another, and whether that is beyond chance."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from crimeforecast.incidents.history import Events

ONE_SIDED = 0.95  # of a 90% interval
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

    Each bound is the farther of two: from how the gain varies between periods, and from the counting noise in
    the incidents that only one list held, which is all there is to go on with a single period. The second
    inverts McNemar's test, so it holds for a handful of incidents too.
    """
    ours, theirs = (periods[side].to_numpy(float) for side in ("caught", "baseline_caught"))
    caught, rival = max(ours.sum(), 0), max(theirs.sum(), 0)
    noise = ndtri(ONE_SIDED) * math.sqrt(periods["disputed"].sum())
    if not rival:
        verdict = "better" if caught > noise else "no clear difference"
        return {"gain": math.nan, "lower": math.nan, "upper": math.nan, "verdict": verdict}
    ratio, root = caught / rival, math.sqrt(noise**2 + 4 * caught * rival)
    lower, upper = (((root + side * noise) / (2 * rival)) ** 2 for side in (-1, 1))
    if (count := len(periods)) > 1:
        between = np.sum((ours - ratio * theirs) ** 2) * count / (count - 1)
        margin = stdtrit(count - 1, ONE_SIDED) * math.sqrt(between) / rival
        lower, upper = max(min(lower, ratio - margin), 0), max(upper, ratio + margin)
    verdict = "better" if lower > 1 else "worse" if upper < 1 else "no clear difference"
    return {"gain": ratio - 1, "lower": lower - 1, "upper": upper - 1, "verdict": verdict}


def is_vague(result: Mapping[str, Any]) -> bool:
    """Whether a result of `compare` rests on too few incidents to tell a reader anything."""
    if result["verdict"] != "no clear difference":
        return False
    return pd.isna(result["gain"]) or 1 + result["upper"] > VAGUE * (1 + result["lower"])
