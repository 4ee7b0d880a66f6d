"""One case, once: the row that stands for a case, and the offence under which a forecast counts it."""

import numpy as np
import pandas as pd

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.incidents.offences import Selection, classify, labels_of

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


def counted_as(offences: pd.Categorical, others: pd.Categorical, selection: Selection) -> pd.Categorical:
    """Each row's offence, changed to another of its case where only that one is counted.

    A sexual or domestic case counts as nothing else, or its address would lose the care that is due to it.
    """
    several = np.flatnonzero(others.codes >= 0)
    pairs, pair_of_row = np.unique(
        np.column_stack([offences.codes[several], others.codes[several]]), axis=0, return_inverse=True
    )
    own, chosen = labels_of(offences), []
    for first, rest in pairs:
        labels = [own[first], *(label or None for label in others.categories[rest].split(SEPARATOR))]
        labels = [label for label in labels if classify(label, selection.corrections).private] or labels
        chosen.append(next(filter(selection.counts, labels), labels[0]))
    categories = offences.categories.union(
        pd.Index(sorted(set(filter(None, chosen))), dtype="str"), sort=False
    )
    codes = offences.codes.astype(np.int32)
    codes[several] = categories.get_indexer(chosen)[pair_of_row]
    return pd.Categorical.from_codes(codes, categories)
