"""Finds the rows whose position the source withholds on purpose, which must not be placed from their address.

A source shows this by a word such as "REDACTED", or by leaving out the positions of certain offences.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.config.offences import Corrections
from crimeforecast.config.sources import IncidentSource
from crimeforecast.incidents.offences import classify
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import is_text

_WITHHELD = r"(?i)redact|withh|confiden|mask|suppress|priva|protect|restrict|hidden|^\s*[*x]{3,}"
RECENT_DAYS = 30  # a source counts as giving positions if it gave any in this many days
# An offence is judged on its latest days, enough for this many positions at the usual share.
RECENT_POSITIONS = 20
KEPT_SHARE = 1 / 3  # its positions are withheld if it has under this share of those


def said_withheld(table: RawTable, source: IncidentSource, unplaced: np.ndarray) -> np.ndarray:
    """Whether each row is `unplaced` and has a word such as "REDACTED" in place of its coordinates."""
    said = np.zeros(len(unplaced), bool)
    if source.x and is_text(column := table.column(source.x)):
        texts = column.filter(unplaced).cast(pa.string())
        said[unplaced] = pc.match_substring_regex(texts, _WITHHELD).fill_null(False).to_numpy()
    return said


def withheld_by_offence(
    offence: pd.Categorical, day: np.ndarray, located: np.ndarray, corrections: Corrections
) -> np.ndarray:
    """For each row that is not `located`, whether its offence's positions are withheld, as seen on its day.

    That is so for an offence that mostly lacks them on days when others have them. It is always so for a
    sexual or domestic offence while the source gives positions, since a few such rows show no pattern.
    """
    if not located.any():
        return np.zeros(len(day), bool)
    rows = pa.table({"label": offence.codes, "day": day, "located": located})
    totals = rows.group_by(["label", "day"]).aggregate([("located", "sum"), ([], "count_all")]).to_pandas()
    totals = totals.sort_values(["label", "day"])
    daily = totals.groupby("day")[["located_sum", "count_all"]].sum()
    usual_share = totals["day"].map(daily["located_sum"] / daily["count_all"])
    # Running totals over each offence's days: its positions, and those that it would have at the usual share.
    given = np.append(0, totals["located_sum"].to_numpy(float).cumsum())
    usual = np.append(0, (totals["count_all"] * usual_share).cumsum())
    first_of_label, end = np.searchsorted(totals["label"], totals["label"]), np.arange(len(totals)) + 1
    start = np.maximum(np.searchsorted(usual, usual[end] - RECENT_POSITIONS, "right") - 1, first_of_label)
    mostly_without = given[end] - given[start] < KEPT_SHARE * (usual[end] - usual[start]) - 1e-6

    private = np.array([classify(name, corrections).private for name in [*offence.categories, None]])
    last_given = daily.index.to_series().where(daily["located_sum"] > 0).ffill()
    gives_positions = totals["day"] - totals["day"].map(last_given) < RECENT_DAYS
    withheld = mostly_without | (private[totals["label"]] & gives_positions.to_numpy())
    asked = pd.MultiIndex.from_arrays([offence.codes[~located], day[~located]])
    return withheld[pd.MultiIndex.from_frame(totals[["label", "day"]]).get_indexer(asked)]
