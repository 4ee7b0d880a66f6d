"""Records the settings and data that a list was made from, and checks later that they still hold.

A list is replaced if its settings change, and withdrawn if the data behind it turns out to be wrong.
"""

import json
from dataclasses import replace
from datetime import date
from hashlib import sha256

import numpy as np
import pandas as pd

from crimeforecast.config import Config
from crimeforecast.forecasting.question import Question
from crimeforecast.incidents.known import Known
from crimeforecast.periods import YEAR, Period

# Counts are kept by tile, not by district: a file that has lost a district has lost its name too.
TILES_A_SIDE = 5
# A list is withdrawn if its tiles' changes add up to this share of all incidents, and to this many. The same
# days are counted twice, so there is no sampling noise, and late reports and corrections change little.
CHANGED_SHARE, CHANGED_INCIDENTS = 0.2, 10
# It is also withdrawn if one tile's change reaches `CHANGED_INCIDENTS`, the first of these shares of the
# tile's own incidents, and the second of the whole area's.
TILE_CHANGED_SHARE, TILE_SHARE_OF_ALL = 0.6, 0.03


def settings_of(config: Config, question: Question, districts: pd.DataFrame) -> str:
    """A hash of the settings that a list depends on. If it changes, a new list is issued.

    It does not change when files are moved, or when a release adds a key that is left at its default.
    """
    unrelated = {"path", "credit", "token_env", "lookback", "stale_after", "reissue", "exclude", "title"}
    tables = [
        table.model_dump(mode="json", exclude=unrelated, exclude_defaults=True)
        for table in (question.spec, *config.sources, *config.coverage)
    ]
    files, grid = [source.path.name for source in config.sources if source.path], question.grid
    drawn = [("", grid.boundary), *question.exclusions.items()]
    drawn += zip(districts.district, grid.from_wkt(districts.wkt), strict=True)
    shapes = sorted((name, round(shape.area, -2), np.round(shape.bounds).tolist()) for name, shape in drawn)
    points = [*sorted(config.area.default_points), *sorted(config.area.real_points)]
    settings = json.dumps([tables, files, shapes, points, grid.size, *config.offences], sort_keys=True)
    return sha256(settings.encode()).hexdigest()[:32]


def basis_of(known: Known) -> dict:
    """The period and the counts by tile of the year before a list, to be stored with it."""
    history = known.history
    year = Period(max(YEAR.shift(known.as_of, -1), history.start), history.until)
    return {
        "start": year.start.isoformat(),
        "end": year.end.isoformat(),
        "counts": _counts(known, year, known.desk_points).tolist(),
    }


def fault_in(basis: dict, known: Known, issued_on: date, desks: np.ndarray) -> str | None:
    """A sentence on how today's data differs from a list's `basis`; None if it differs little.

    The basis's year is counted again from today's rows, as they would have been known on `issued_on`.
    `desks` are the points that were left out when the list was issued.
    """
    year = Period(date.fromisoformat(basis["start"]), date.fromisoformat(basis["end"]))
    then, now = np.array(basis["counts"]), _counts(replace(known, as_of=issued_on), year, desks)
    change, larger = np.abs(now - then), np.maximum(now, then)
    widespread = change.sum() >= max(CHANGED_SHARE * larger.sum(), CHANGED_INCIDENTS)
    least = max(TILE_SHARE_OF_ALL * larger.sum(), CHANGED_INCIDENTS)
    local = change >= np.maximum(TILE_CHANGED_SHARE * larger, least)
    if not widespread and not local.any():
        return None
    if abs(now.sum() - then.sum()) < change.sum() / 2:
        return "Many of the incidents that it was made from have since been placed elsewhere."
    return f"It was made from {then.sum():,} incidents of a year where the data now holds {now.sum():,}."


def _counts(known: Known, period: Period, desks: np.ndarray) -> np.ndarray:
    grid, events = known.incidents.grid, known.events_during(period, desks)
    return np.bincount(grid.tiles(TILES_A_SIDE)[events.cell], events.count, TILES_A_SIDE**2).astype(int)
