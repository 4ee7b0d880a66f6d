"""One case, once: the row that stands for a case, and the offence under which a forecast counts it."""

from functools import lru_cache

import numpy as np
import pandas as pd

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.incidents.offences import Counted, classify, labels_of

SEPARATOR = "\t"  # no label holds one
_GRAVEST_FIRST = sorted(CATEGORIES, key=lambda category: category in ("police_activity", "not_crime"))


def merge_cases(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows to keep, with `other_offences`: the case's further labels, gravest first.

    `rows` has case, offence, count, occurred_at, reported_at, x, y and id. A case is kept as the earliest row
    of its gravest offence, among its rows with a position if it has any. A retraction cancels a report of its
    own offence, and is kept if there is none.
    """
    rows = rows.assign(offence=rows["offence"].fillna(""))
    labels = sorted(rows["offence"].unique(), key=_gravity)
    rows = rows.assign(
        gravity=pd.Index(labels).get_indexer(rows["offence"]),
        unplaced=rows["x"].isna(),
        net=rows.groupby(["case", "offence"])["count"].transform("sum"),
    )
    standing = (
        rows[rows["net"] * rows["count"] > 0]
        .sort_values(["unplaced", "gravity", "occurred_at", "reported_at", "x", "y", "id", "count"])
        .drop_duplicates(["case", "offence"])
    )
    reports, retractions = standing[standing["net"] > 0], standing[standing["net"] < 0]
    further = reports.duplicated("case")
    others = (SEPARATOR + reports["offence"][further]).groupby(reports["case"]).sum().str[1:]
    leading = reports[~further]
    return pd.concat([leading.assign(other_offences=leading["case"].map(others)), retractions])


def _gravity(label: str) -> tuple[bool, int, str]:
    offence = classify(label)
    return not offence.private, _GRAVEST_FIRST.index(offence.category), label


def with_every_label(offences: pd.Categorical, others: pd.Categorical) -> pd.Categorical:
    """The same offences, whose categories also hold the labels that never lead a case."""
    further = {label for joined in others.categories for label in joined.split(SEPARATOR) if label}
    new = sorted(further - set(offences.categories))
    return offences.add_categories(new) if new else offences


def as_counted(rows: pd.DataFrame, counted: Counted) -> pd.DataFrame:
    """Each row's `offence`, changed to one of its `other_offences` where only that one is counted.

    A sexual or domestic case counts as nothing else, or its address would lose the care that is due to it.
    """
    others = rows["other_offences"].array
    several = np.flatnonzero(others.codes >= 0)
    if not len(several):
        return rows
    offences = with_every_label(rows["offence"].array, others)
    own, further, codes = labels_of(offences), list(others.categories), offences.codes.copy()
    mix_of_row, mixes = pd.factorize(codes[several].astype(np.int64) * len(further) + others.codes[several])
    chosen = [_counted_label(own[mix // len(further)], further[mix % len(further)], counted) for mix in mixes]
    codes[several] = offences.categories.get_indexer(chosen)[mix_of_row]
    return rows.assign(offence=pd.Categorical.from_codes(codes, dtype=offences.dtype))


@lru_cache(maxsize=100_000)
def _counted_label(first: str | None, others: str, counted: Counted) -> str | None:
    labels = [first, *(label or None for label in others.split(SEPARATOR))]
    labels = [label for label in labels if classify(label, counted.corrections).private] or labels
    return next(filter(counted.counts, labels), labels[0])
