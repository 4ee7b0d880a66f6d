"""A gazetteer of a source's own rows that have both an address and a position."""

import numpy as np
import pandas as pd

from crimeforecast.addresses.gazetteer import Gazetteer
from crimeforecast.addresses.references import parsed_rows, spans_and_corners
from crimeforecast.addresses.street_names import parts_of

WITNESSES = 5  # the first rows at an address, enough to outvote a slip of the geocoder
# A position with more blocks and corners than a crossroads has is where a geocoder puts what it cannot find.
MOST_PLACES = 8


def first_rows(address: np.ndarray, day: np.ndarray) -> np.ndarray:
    """The positions of the rows of each address's first days, in order of address and day.

    `address` numbers the addresses from 0. Rows of one day are all kept or all left, so their order is of no
    account.
    """
    keys = address.astype(np.int64) << 32 | day
    ordered = np.sort(keys)
    starts = np.searchsorted(ordered, np.arange(address.max(initial=-1) + 2, dtype=np.int64) << 32)
    last = ordered[np.maximum(np.minimum(starts[:-1] + WITNESSES, starts[1:]) - 1, 0)]
    kept = np.flatnonzero(keys <= last[address])
    return kept[np.argsort(keys[kept], kind="stable")]


def gazetteer_of_rows(rows: pd.DataFrame, in_blocks: bool) -> Gazetteer:
    """`rows` has `address`, `x` and `y` in metres, `inside`, and the day `since` which each is known.

    `in_blocks` says that the source rounds its house numbers down to their block.
    """
    points = parsed_rows(rows["address"]).join(rows.drop(columns="address")).dropna(subset="street")
    if in_blocks:
        points["high"] += 99 * ((points["low"] == points["high"]) & (points["low"] % 100 == 0))
    points = points.sort_values(["since", "x", "y"])
    keys = {name: parts_of(name).key for name in points["street"].unique()}
    places = points[["x", "y", "since"]].assign(street=points["street"].map(keys), block=points["low"] // 100)
    places = places.drop_duplicates(["x", "y", "street", "block"])
    crowded = places[places.groupby(["x", "y"]).cumcount() == MOST_PLACES].set_index(["x", "y"])["since"]
    points = points.join(crowded.rename("until"), on=["x", "y"]).fillna({"until": np.inf})
    return Gazetteer(*spans_and_corners(points), complete=False)
