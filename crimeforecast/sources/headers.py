"""Finds the header among the first rows of a text file or a sheet, and drops rows that are empty.

People save tables with a title above the header and blank rows below, and those must read like a clean file.
"""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from crimeforecast.errors import InputError
from crimeforecast.sources.values import as_text

HEAD_ROWS = 100  # the first rows of a file, from which its layout is worked out


def header_row(head: list[list[str]], origin: str) -> int:
    """The index of the header among a file's first rows, which is the first row with the most names.

    A name is a cell that begins with a letter, after any punctuation, and does not recur in its column. Rows
    that are exact copies count as one. A title has fewer cells than the header, and rows of data hold numbers
    and repeated values. Only the first 30 rows can be the header.
    """
    uses = Counter(cell for row in set(map(tuple, head)) for cell in enumerate(row))

    def names_in(row: list[str]) -> int:
        names = {
            cell for index, cell in enumerate(row) if uses[index, cell] == 1 and re.match(r"\W*[^\W\d]", cell)
        }
        # R and pandas leave the column of row names without a name.
        return len(names) + (len(names) > 1 and len(names) == len(row) - 1 and not row[0].strip())

    name_counts = [names_in(row) for row in head[:30]]
    if not any(name_counts):
        raise InputError(
            f"{origin} is empty or has no row of column names. Export it again, with its header."
        )
    return name_counts.index(max(name_counts))


def column_names(cells: list[str]) -> list[str]:
    """The header's cells as names, with blank and repeated ones numbered."""
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = " ".join(cell.lstrip("\ufeff").split()) or f"column_{number}"
        while name.lower() in map(str.lower, names):
            name = f"{name}_{number}"
        names.append(name)
    return names


def without_empty_rows(rows: pa.Table) -> pa.Table:
    empty = empty_rows(rows)
    return rows.filter(pc.invert(empty)) if pc.any(empty).as_py() else rows


def empty_rows(rows: pa.Table) -> pa.ChunkedArray:
    """A mask of the rows in which every cell is null or only spaces."""
    empty = as_text(rows[0]).is_null()
    for column in rows.columns[1:]:
        if pc.any(empty).as_py():
            empty = pc.and_(empty, as_text(column).is_null())
    return empty
