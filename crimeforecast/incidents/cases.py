"""Merges the rows of one case into one incident, as the case stood on each date.

In go rows that share a `case_key`. A case changes as its rows come in: a theft becomes a robbery, or is
retracted. Out comes a *version* for each such state: the row that stands for the case, and the days during
which it did. So a forecast for an earlier date is not moved by what was reported later.
"""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.arrays import Columns
from crimeforecast.config.offences import CATEGORIES
from crimeforecast.incidents.offences import Counted, classify, labels_of

SEPARATOR = "\t"  # no label holds one
STILL_STANDS = np.iinfo(np.int32).max
_GRAVEST_FIRST = sorted(CATEGORIES, key=lambda category: category in ("police_activity", "not_crime"))


@dataclass(frozen=True, eq=False)
class Versions(Columns):
    """An entry for each version of each merged case. Days are as `date.toordinal` gives them."""

    row: np.ndarray  # the position in the table of the row that stands for the case
    since: np.ndarray  # the day of the report that made this version
    until: np.ndarray  # the day of the report that replaced it, or `STILL_STANDS`
    first: np.ndarray  # whether it is its case's first version

    @classmethod
    def none(cls) -> "Versions":
        empty = np.zeros(0, np.int32)
        return cls(empty, empty, empty, np.zeros(0, bool))

    def known(self, reported_day: np.ndarray, as_of: date) -> np.ndarray:
        """Whether each row of the table had been reported before a date, and had not been replaced."""
        day = as_of.toordinal()
        known = reported_day < day
        known[self.row[(self.since >= day) | (self.until < day)]] = False
        return known


def merge_cases(rows: pd.DataFrame) -> pd.DataFrame:
    """Every version of each case: `row`, `other_offences`, and `since`, `until` and `first` as in `Versions`.

    `rows` has case_key, offence, count, occurred_at, reported_at, x, y, known_day, and id to break ties;
    `row` is a position in it. A case is kept as the earliest row of its gravest offence, among its rows with
    a position if it has any, and `other_offences` are its further labels, gravest first. A retraction
    cancels a report of its own offence, and is kept if there is none.
    """
    codes, names = pd.factorize(rows["offence"].astype("str").fillna(""))
    labels = sorted(names, key=_gravity)
    ranked = (
        rows.drop(columns="offence")
        .assign(gravity=pd.Index(labels).get_indexer(names)[codes], unplaced=rows["x"].isna())
        .assign(row=np.arange(len(rows)))
        .sort_values(["unplaced", "gravity", "occurred_at", "reported_at", "x", "y", "id", "count"])
        .reset_index(drop=True)
    )
    standing = _standing_rows(ranked)

    # A new version begins on each day on which the standing row of any of the case's offences changes.
    changes = pd.concat([standing.set_index("case_key")[end] for end in ("since", "until")])
    versions = (
        changes[changes < STILL_STANDS].rename("day").reset_index().drop_duplicates().sort_values("day")
    )
    versions["next"] = versions.groupby("case_key")["day"].shift(-1, fill_value=STILL_STANDS)
    versions["first"], versions["version"] = ~versions.duplicated("case_key"), np.arange(len(versions))
    found = versions.merge(standing, on="case_key")
    found = found[(found["since"] <= found["day"]) & (found["day"] < found["until"])]
    found = found.sort_values(["version", "rank"])

    # A version's best report leads it. The labels of its further reports are joined into one text.
    reports = found[found["net"] > 0]
    further = reports.duplicated("version").to_numpy()
    starts = np.append(np.cumsum(further)[~further], further.sum()).astype(np.int32)
    further_labels = pa.array(labels, pa.string()).take(reports["gravity"].to_numpy()[further])
    others = pc.binary_join(pa.ListArray.from_arrays(starts, further_labels), SEPARATOR).to_pandas()
    leading = reports[~further].assign(other_offences=others.where(np.diff(starts) > 0).array)
    kept = pd.concat([leading, found[found["net"] < 0]], ignore_index=True)
    return kept[["other_offences", "first"]].assign(
        row=ranked["row"].to_numpy()[kept["rank"]], since=kept["day"], until=kept["next"]
    )


def with_duplicates_retracted(
    rows: pd.DataFrame, case_keys: np.ndarray, replaced_at: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows and their case keys, with a retraction added for each duplicate that has a `replaced_at`.

    Such a row counted until another source reported the same incident. Its retraction is reported at that
    time and shares its case, so that `merge_cases` counts the row on earlier dates only.
    """
    at, keys = np.flatnonzero(~np.isnat(replaced_at)), case_keys.copy()
    keys[at] = np.where(keys[at] == 0, at + 1, keys[at])  # other keys are digests, so these are free
    duplicates = rows.take(at)
    retractions = duplicates.assign(count=-duplicates["count"], reported_at=replaced_at[at])
    return pd.concat([rows, retractions], ignore_index=True), np.append(keys, keys[at])


def _standing_rows(ranked: pd.DataFrame) -> pd.DataFrame:
    """For each offence of each case, the `rank` of the row that stands for it from `since` to `until`.

    That is its best report so far while its counts add up to a `net` above 0, and a retraction while below.
    """
    offence, rank = ["case_key", "gravity"], pd.Series(np.arange(len(ranked)), dtype=float)
    rows = ranked[[*offence, "count"]].assign(
        since=ranked["known_day"].astype(np.int64),
        report=rank.where(ranked["count"] > 0, np.inf),
        retraction=rank.where(ranked["count"] < 0, np.inf),
    )
    rows = rows.sort_values("since")
    so_far = rows.groupby(offence)
    net, best = so_far["count"].cumsum(), so_far[["report", "retraction"]].cummin()
    rows["net"] = net
    rows["rank"] = np.select([net > 0, net < 0], [best["report"], best["retraction"]], -1).astype(int)
    rows = rows.drop_duplicates([*offence, "since"], keep="last")
    rows = rows[rows["rank"] != rows.groupby(offence)["rank"].shift(fill_value=-1)]
    rows["until"] = rows.groupby(offence)["since"].shift(-1, fill_value=STILL_STANDS)
    return rows.loc[rows["rank"] >= 0, [*offence, "net", "rank", "since", "until"]]


def _gravity(label: str) -> tuple[bool, int, str]:
    """A key that sorts labels gravest first, with sexual and domestic offences before all others."""
    offence = classify(label)
    return not offence.private, _GRAVEST_FIRST.index(offence.category), label


def with_every_label(offences: pd.Categorical, others: pd.Categorical) -> pd.Categorical:
    """The same `offences`, with a category added for each label that occurs only among the `others`."""
    further = {label for joined in others.categories for label in joined.split(SEPARATOR) if label}
    new = sorted(further - set(offences.categories))
    return offences.add_categories(new) if new else offences


def as_counted(rows: pd.DataFrame, counted: Counted) -> pd.DataFrame:
    """The rows, each with the gravest of its case's offences that the forecast counts as its `offence`.

    So a robbery with a car theft counts in a forecast of car thefts. A sexual or domestic case counts as
    nothing else, since its address must stay protected as a victim's home.
    """
    others = rows["other_offences"].array
    several = np.flatnonzero(others.codes >= 0)
    if not len(several):
        return rows
    offences = with_every_label(rows["offence"].array, others)
    own, further, codes = labels_of(offences), list(others.categories), offences.codes.copy()
    # The choice is made once for each distinct pair of a leading offence and its further ones.
    pair_of_row, pairs = pd.factorize(codes[several].astype(np.int64) * len(further) + others.codes[several])
    chosen = [_counted_label(own[at // len(further)], further[at % len(further)], counted) for at in pairs]
    codes[several] = offences.categories.get_indexer(chosen)[pair_of_row]
    return rows.assign(offence=pd.Categorical.from_codes(codes, dtype=offences.dtype))


@lru_cache(maxsize=100_000)
def _counted_label(first: str | None, others: str, counted: Counted) -> str | None:
    labels = [first, *(label or None for label in others.split(SEPARATOR))]
    labels = [label for label in labels if classify(label, counted.corrections).private] or labels
    return next(filter(counted.counts, labels), labels[0])
