"""Orders to erase rows. An order is kept as a digest, which knows the row again but does not hold it."""

from collections.abc import Sequence

import duckdb
import numpy as np
import pandas as pd

from crimeforecast.incidents.deliveries.particulars import particulars
from crimeforecast.incidents.deliveries.parts import Part


def marks_of(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A digest of each row's id (0 if it has none), and one of its time, offence and place.

    `rows` are `particulars`, in degrees. The digest is MD5 since no upgrade of a library can change that.
    """
    plain = rows[["time", "x", "y"]].astype({"time": "datetime64[us]"})
    plain = plain.assign(id=rows["id"].astype(object), offence=rows["offence"].astype(object))
    with duckdb.connect() as connection:
        marks = connection.from_df(plain).project(
            "coalesce(md5_number_lower('id ' || id), 0) AS by_id, "
            "md5_number_lower(concat_ws(' ', epoch_us(time), offence, round(x, 5), round(y, 5))) AS by_look"
        )
        by_id, by_look = marks.fetchnumpy().values()
    return by_id, by_look


def erased(parts: Sequence[Part], orders: np.ndarray | None, timezone: str) -> np.ndarray:
    """Which rows an order covers. A row that looks the same but has an id of its own is another incident."""
    if orders is None or not len(orders) or not any(map(len, parts)):
        return np.zeros(sum(map(len, parts)), bool)
    by_id, by_look = marks_of(particulars(parts, timezone, in_degrees=True))
    return np.isin(np.where(by_id > 0, by_id, by_look), orders)
