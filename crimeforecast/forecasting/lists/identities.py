"""Gives each shape of a new list its id, name and status, so that a place can be followed across lists."""

import numpy as np
import pandas as pd

from crimeforecast.forecasting.inputs import EarlierRuns
from crimeforecast.forecasting.lists.labels_and_districts import describe
from crimeforecast.forecasting.question import Question
from crimeforecast.hotspots.identity import match_hotspots
from crimeforecast.periods import YEAR, Period

RECENT_YEARS = 3  # two shapes are matched by the incidents of these years that they share


def identities(question: Question, shapes: np.ndarray, earlier: EarlierRuns) -> pd.DataFrame:
    """The columns of `describe`, with `hotspot_id` and `status`.

    A place keeps its id: first from the previous list, else from any list that it was once on.
    """
    ids, status = np.zeros(len(shapes), dtype=int), np.full(len(shapes), "new", dtype=object)
    labels = np.full(len(shapes), None, dtype=object)
    previous = earlier.previous
    if earlier.listed is not None and previous is not None:
        recent = Period(YEAR.shift(question.as_of, -RECENT_YEARS), question.as_of)
        events = question.known.history.events.during(recent)
        once = earlier.listed[~earlier.listed.hotspot_id.isin(previous.hotspot_id)]
        for known, state in ((previous, "staying"), (once, "new")):
            unnamed = np.flatnonzero(ids == 0)
            match = match_hotspots(shapes[unnamed], question.grid.from_wkt(known.wkt), (events.x, events.y))
            found, old = unnamed[match >= 0], known.iloc[match[match >= 0]]
            ids[found], labels[found], status[found] = old.hotspot_id, old.label, state
    described = describe(question, shapes, labels.tolist())
    if previous is not None:
        # A new hotspot with a dropped one's name takes its id, so that no name is both dropped and new.
        gone = previous[~previous.hotspot_id.isin(ids)]
        namesakes = described.label.map(dict(zip(gone.label, gone.hotspot_id, strict=True))).to_numpy(float)
        same = ~np.isnan(namesakes) & (status == "new")
        ids[same], status[same] = namesakes[same], "staying"
    newcomers = np.flatnonzero(ids == 0)
    ids[newcomers] = earlier.next_id + np.arange(len(newcomers))
    return described.assign(hotspot_id=ids, status=status)
