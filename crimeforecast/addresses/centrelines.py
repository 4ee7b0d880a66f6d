"""Cuts street centrelines into straight pieces, and spreads each line's house numbers along them.

The results are the spans in which a `Gazetteer` interpolates an address.
"""

import numpy as np
import pandas as pd
import shapely


def straight_pieces(lines: np.ndarray) -> pd.DataFrame:
    """A row for each straight piece of the lines, from `x0`, `y0` to `x1`, `y1`.

    `row` is the index of its line. `start` and `end` are the shares of that line's length at its two ends.
    """
    parts, row_of_part = shapely.get_parts(lines, return_index=True)
    vertices, part = shapely.get_coordinates(parts, return_index=True)
    ends = np.hstack([vertices[:-1], vertices[1:]])[part[:-1] == part[1:]]
    row = row_of_part[part[:-1][part[:-1] == part[1:]]]
    pieces = pd.DataFrame(ends, columns=["x0", "y0", "x1", "y1"]).assign(row=row)
    length = np.hypot(pieces["x1"] - pieces["x0"], pieces["y1"] - pieces["y0"])
    reached, whole = length.groupby(row).cumsum(), length.groupby(row).transform("sum")
    return pieces.assign(start=(reached - length) / whole, end=reached / whole)[length > 0]


def spans_of_side(
    pieces: pd.DataFrame, first: np.ndarray, last: np.ndarray, leftward_m: float
) -> pd.DataFrame:
    """The spans of one side of the lines, moved `leftward_m` metres to the left of them.

    `first` and `last` give, for each line, the house numbers at its start and its end on that side.
    """
    pieces = pieces[np.fmax(first, last)[pieces["row"]] > 0].dropna()
    first, last = first[pieces["row"]], last[pieces["row"]]
    first, last = np.where(np.isnan(first), last, first), np.where(last > 0, last, first)
    # Half a number is added at each end, so that no house stands in the junction or on both sides of it.
    margin = np.where(last >= first, 0.5, -0.5)
    numbers = [
        first - margin + pieces[share].to_numpy() * (last - first + 2 * margin) for share in ("start", "end")
    ]
    # Points are complex numbers here, so multiplying a direction by 1j turns it to the left.
    start, end = (pieces[f"x{end}"].to_numpy() + 1j * pieces[f"y{end}"].to_numpy() for end in "01")
    offset = 1j * leftward_m * (end - start) / np.abs(end - start)
    start, end = np.where(margin > 0, [start, end], [end, start]) + offset
    return pieces.assign(
        low=np.minimum(*numbers),
        high=np.maximum(*numbers),
        side=np.where((first - last) % 2 == 0, first % 2, -1),
        x0=start.real,
        y0=start.imag,
        x1=end.real,
        y1=end.imag,
    )
