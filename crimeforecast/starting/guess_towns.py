"""Takes rows that have only addresses, and returns a `where` that leaves out those of neighbouring towns.

A county's records may name the town in a column of its own. Towns share street names, so without that column
another town's "100 Main St" would be placed on ours.
"""

import math

import numpy as np
import pandas as pd

from crimeforecast.addresses.references import joined_text
from crimeforecast.addresses.towns import in_other_towns
from crimeforecast.sources.feed import quoted
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text
from crimeforecast.starting.guess_labels import ADDRESS
from crimeforecast.starting.scoring import Column, ColumnRule

TOWN = ColumnRule(
    lambda column: column.filled * column.share(r"[^\W\d_]{3}"),
    names=(r"\b(city|town|township|municipality|ciudad|municipio|cidade|ville|commune)\b",),
    never=ADDRESS.never,
    min_otherwise=math.inf,
)


def leave_out_other_towns(
    table: RawTable, columns: list[Column], address: list[str], found: np.ndarray
) -> str | None:
    """The SQL condition, or None if no column names another town.

    `columns` are those that no key has taken, and `address` those of the address. `found` says of each row
    whether its address was found inside the area.
    """
    if not (column := TOWN.choose(columns)):
        return None
    rows = pd.DataFrame(
        {
            "address": joined_text(table, address).to_pandas(),
            "town": as_text(table.column(column.name)).to_pandas().str.upper(),
            "found": found,
        }
    )
    rows = rows.dropna().drop_duplicates()
    other = in_other_towns(rows["address"].tolist(), rows["found"].to_numpy(), rows["town"].tolist())
    if not other.any():
        return None
    towns = ", ".join("'" + town.replace("'", "''") + "'" for town in sorted(set(rows["town"][other])))
    return f"upper(coalesce({quoted(column.name)}, '')) NOT IN ({towns})"
