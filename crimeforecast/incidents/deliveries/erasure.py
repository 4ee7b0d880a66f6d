"""Keeps erased rows out when their source sends them again.

`forget` stores *erasures*: the marks of the rows that it erased, as `marks` defines them. Here each newly
delivered row is checked against those. Two incidents can share a mark, such as the two offences of one night
at one address, so a new row that fits a row which is still stored is taken for that row, and is not dropped.
"""

import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.facts import among, keys_of, numbered
from crimeforecast.incidents.deliveries.marks import KINDS, NAMES, share_time_or_id

# A row whose time was corrected is looked for in its own month and the month on each side.
CORRECTED_DAYS = 31


def erasures_of(marks: pd.DataFrame, stable_ids: bool, newest_day: pd.Timestamp) -> pd.DataFrame:
    """What to store of erased rows: a row for each `mark`, with its `kind` and a number for its `erased_row`.

    A mark fits only rows dated from its `first_day` to its `last_day`. That is the erased row's year, since
    case numbers may start again. A mark without the time must not fit the next crime at the same place, so it
    holds for the months around the row, and not after the history's `newest_day`.
    """
    has_stable_id = marks["has_id"] & stable_ids
    # With only a day, a row needs a place to be told from others. If it has a stable id, that does it.
    is_distinct = marks["timed"] | (marks["placed"] & marks["time"].notna() & ~has_stable_id)
    # Without a position, two rows with different addresses would share this mark.
    only_address = marks["x"].isna() & marks["address"].notna()
    kept = marks.assign(
        time_position_offence=marks["time_position_offence"].where(is_distinct & ~only_address, 0),
        time_address_offence=marks["time_address_offence"].where(is_distinct, 0),
        all_but_time=marks["all_but_time"].where(~has_stable_id, 0),
        # The marks of one row get the same number, which is derived from two of them.
        erased_row=((marks["id_and_content"] ^ marks["content"]) // 2).astype(np.int64),
    )
    erasures = kept.melt(["erased_row", "day"], NAMES, "kind", "mark").query("mark > 0")
    day, lacks_time = erasures.pop("day").to_numpy(), erasures["kind"] == "all_but_time"
    year, month = day.astype("datetime64[Y]"), day.astype("datetime64[M]")
    first = np.where(lacks_time, month - 1, year).astype("datetime64[D]")
    last = np.where(lacks_time, month + 2, year + 1).astype("datetime64[D]") - 1
    last = np.where(lacks_time, np.minimum(last, np.datetime64(newest_day, "D")), last)
    return erasures.assign(first_day=first, last_day=last)


def suspected(marks: pd.DataFrame, erasures: pd.DataFrame) -> np.ndarray:
    """A mask of the rows that some erasure fits. Only these need the closer look of `erased`."""
    fitted = [_fits(marks, name, erasures)["row"] for name in NAMES]
    return np.isin(np.arange(len(marks)), np.concatenate(fitted))


def could_be_versions(stored: pd.DataFrame, suspects: pd.DataFrame) -> np.ndarray:
    """A mask of the `stored` facts of which a suspect could be a new version: by its id, or a close date."""
    days = np.unique(suspects["time"].dropna().to_numpy().astype("datetime64[D]").view(np.int64))
    close_days = np.unique(days[:, None] + np.arange(-CORRECTED_DAYS, CORRECTED_DAYS + 1))
    is_close = among(stored["time"].to_numpy().astype("datetime64[D]").view(np.int64), close_days)
    return is_close | share_time_or_id(stored, suspects)


def erased(
    suspects: pd.DataFrame, erasures: pd.DataFrame, absent: pd.DataFrame, *, stable_ids: bool, delivered: int
) -> np.ndarray:
    """A mask of the `suspects` that are erased rows.

    `suspects` are the marks of the rows that `suspected` picked, from a delivery of `delivered` rows in all.
    `absent` are the marks of the stored rows that `could_be_versions` picks, and that did not come unchanged.
    The kinds of mark are tried from the strongest down, and a suspect is settled by the first that fits.
    """
    # In a file of new reports, a row that differs from an erased one in its time is simply another report.
    # Such a file is told by its size: it is smaller than the number of nearby stored rows that it lacks.
    repeats_history = len(absent) < delivered
    unsettled = suspects.assign(number=np.arange(len(suspects)))
    not_found, is_erased = erasures, np.zeros(len(suspects), bool)
    for kind in KINDS:
        if (kind.needs_stable_ids and not stable_ids) or (
            kind.name == "all_but_time" and not repeats_history
        ):
            continue
        unsettled, absent = _without_pairs(unsettled, absent, kind.name)
        # An erased row that has been found cannot be a second row too, but its case may have more rows.
        fits = _fits(unsettled, kind.name, erasures if kind.of_case else not_found)
        is_erased[unsettled["number"].iloc[fits["row"]]] = True
        unsettled = unsettled[~is_erased[unsettled["number"]]]
        not_found = not_found[~not_found["erased_row"].isin(fits["erased_row"])]
    return is_erased


def _fits(marks: pd.DataFrame, kind: str, erasures: pd.DataFrame) -> pd.DataFrame:
    """The erasures that fit a row's mark of one kind, each with that row's position as `row`."""
    rows = pd.DataFrame({"mark": marks[kind].to_numpy(), "day": marks["day"].to_numpy()})
    found = rows.reset_index(names="row").merge(erasures, on="mark")
    return found[found["day"].between(found["first_day"], found["last_day"])]


def _without_pairs(new: pd.DataFrame, stored: pd.DataFrame, kind: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables, less the rows that pair off one to one by their year and their mark of one kind."""
    ours, theirs = (
        numbered(keys_of(side.assign(year=side["day"].dt.year), [kind, "year"])) for side in (new, stored)
    )
    return new[~among(ours, theirs) | (new[kind] == 0)], stored[~among(theirs, ours) | (stored[kind] == 0)]
