"""Which rows lack a position because their source withholds it. Their address must not give it back."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.config.sources import IncidentSource
from crimeforecast.incidents.offences import classify
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import is_text

_WITHHELD = r"(?i)redact|withh|confiden|mask|suppress|priva|protect|restrict|hidden|^\s*[*x]{3,}"
RECENT_DAYS = 30  # a source gives positions if it gave any in so many days
RECENT_POSITIONS = 20  # an offence is judged by the latest days on which it should have had about so many
KEPT_SHARE = 1 / 3  # a withheld offence has under this share of those


def said_withheld(table: RawTable, source: IncidentSource, unplaced: np.ndarray) -> np.ndarray:
    """Of the `unplaced` rows, those with a word such as "REDACTED" in place of their coordinates."""
    said = np.zeros(len(unplaced), bool)
    if source.x and is_text(column := table.column(source.x)):
        texts = column.filter(unplaced).cast(pa.string())
        said[unplaced] = pc.match_substring_regex(texts, _WITHHELD).fill_null(False).to_numpy()
    return said


def withheld_by_offence(offence: pd.Categorical, day: np.ndarray, located: np.ndarray) -> np.ndarray:
    """For each row that is not `located`, whether its offence's positions are withheld, as seen on its day.

    That is so for an offence that mostly lacks them on days when others have them. It is always so for a
    sexual or domestic offence while the source gives positions, since a few such rows show no pattern.
    """
    if not located.any():
        return np.zeros(len(day), bool)
    day, label = day - day.min(), offence.codes.astype(np.int64) + 1
    found, days = np.bincount(day, located), int(day.max()) + 1
    usual = found / np.maximum(np.bincount(day), 1)
    asked = np.zeros(len(offence.categories) + 1, bool)
    asked[label[~located]] = True
    rows = asked[label]
    # Running totals over each offence's days: its positions, and those that it would have at the usual rate.
    pair, keys = pd.factorize(label[rows] * days + day[rows], sort=True)
    had = np.append(0, np.bincount(pair, located[rows]).cumsum())
    due = np.append(0, (np.bincount(pair) * usual[keys % days]).cumsum())
    end = pair[~located[rows]] + 1
    first_of_label = np.searchsorted(keys, label[~located] * days)
    start = np.maximum(np.searchsorted(due, due[end] - RECENT_POSITIONS, "right") - 1, first_of_label)
    mostly_without = had[end] - had[start] < KEPT_SHARE * (due[end] - due[start]) - 1e-6

    labels = [None, *offence.categories]
    private = np.array([own and classify(name).private for name, own in zip(labels, asked, strict=True)])
    so_far = np.append(0, found.cumsum())
    gives_positions = so_far[1:] > so_far[np.maximum(np.arange(days) + 1 - RECENT_DAYS, 0)]
    return mostly_without | (private[label[~located]] & gives_positions[day[~located]])
