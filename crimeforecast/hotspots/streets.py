"""Street centrelines with their names, from which hotspots get their bounds.

They come from a file or from OpenStreetMap. Where there are none, `trace_streets` estimates them from the
addresses and positions of incidents.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from crimeforecast.addresses.parsing import parse_address, readable
from crimeforecast.addresses.street_names import parts_of, same_street

TRACED_YEARS = 6  # long enough to reach quiet streets, while few have been renamed
STRETCH_M = 300  # a traced street has a vertex for about so much of its length
# Each vertex is the mean of at least this many, so that none reveals an incident's position.
FEWEST_POSITIONS = 5
SHORTEST_M = 100  # positions that span less show no direction
WIDEST_SCATTER_M = 55  # positions spread more widely across a stretch share a name but no street
LONGEST_STEP_M = 480  # between vertices; after more, a new line begins


@dataclass(frozen=True, eq=False)
class Streets:
    """Lines in the grid's CRS, each with a name. A street may have several lines."""

    names: np.ndarray
    lines: np.ndarray
    traced: bool = False  # whether they were estimated from incidents

    @classmethod
    def given(cls, names: pd.Series, lines: np.ndarray) -> "Streets":
        """From centrelines that a source gives. Names are tidied, and lines without one are left out."""
        names = names.astype("str").fillna("").str.strip().str.replace(r"(?<=\w)- (?=\d)", "-", regex=True)
        spelled = {
            name: readable(name) if name.isupper() or name[:1].islower() else name for name in set(names)
        }
        named = (names != "").to_numpy()
        return cls(names.map(spelled).to_numpy(object)[named], np.asarray(lines, object)[named])

    def near(self, shape: shapely.Geometry, reach: float) -> dict[str, shapely.Geometry]:
        """The parts of the streets that lie within `reach` of a shape, in the CRS's units, by name."""
        around = shape.buffer(reach, quad_segs=4)
        found = self._tree.query(around, "intersects")
        parts, names = shapely.intersection(self.lines[found], around), self.names[found]
        return {name: shapely.union_all(parts[names == name]) for name in sorted(set(names))}

    def elsewhere(self, name: str, near: Iterable[str]) -> bool:
        """Whether a street is known, but is not among `near`. Traced streets have too many gaps to tell."""
        known = not self.traced and parts_of(name).key in self._keys
        return known and not any(same_street(name, other) for other in near)

    @cached_property
    def _keys(self) -> set[str]:
        return {parts_of(name).key for name in set(self.names)}

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.lines)


def trace_streets(rows: pd.DataFrame, unit_m: float) -> Streets:
    """Estimates centrelines from `Incidents.rows` that have a position. `unit_m` is the CRS's unit in metres.

    The positions that share a street's name are cut into stretches along their main direction, and the
    centres of the stretches are joined.
    """
    points = _positions(rows[rows["day"] > rows["day"].max() - 365 * TRACED_YEARS], unit_m)
    street = points.groupby("name")
    dx, dy = (points[axis] - street[axis].transform("mean") for axis in "xy")
    moments = pd.DataFrame({"xy": 2 * dx * dy, "spread": dx**2 - dy**2})
    moments = moments.groupby(points["name"]).transform("sum")
    angle = np.arctan2(moments["xy"], moments["spread"]) / 2
    points["along"] = dx * np.cos(angle) + dy * np.sin(angle)
    points["across"] = dy * np.cos(angle) - dx * np.sin(angle)
    start, end = (points.groupby("name")["along"].transform(limit) for limit in ("min", "max"))
    length = end - start + 1
    points["stretch"] = (points["along"] - start) / length * np.maximum(2, (length / STRETCH_M).round()) // 1

    stretches = points[length > SHORTEST_M].groupby(["name", "stretch"], as_index=False)
    centres = stretches.agg(
        x=("x", "mean"), y=("y", "mean"), n=("x", "size"), along=("along", "std"), across=("across", "std")
    )
    centres = centres[(centres["n"] >= FEWEST_POSITIONS) & (centres["across"] < WIDEST_SCATTER_M)]
    steps = centres.groupby("name")[["x", "y"]].diff()
    centres["line"] = (~(np.hypot(steps["x"], steps["y"]) <= LONGEST_STEP_M)).cumsum()
    return _lines(centres[centres["line"].duplicated(keep=False)], unit_m)


def _positions(rows: pd.DataFrame, unit_m: float) -> pd.DataFrame:
    """The distinct positions of each street, in metres. A corner is on both of its streets."""
    rows = rows[["address", "x", "y"]].dropna().drop_duplicates()
    code, texts = pd.factorize(rows["address"])
    # Without their house numbers there are far fewer texts to read. A shorter number may name a street.
    same, texts = pd.factorize(texts.astype("str").str.replace(r"^\d[\dXx]{3,} ", "1000 ", regex=True))
    names = pd.Series([parse_address(text).streets for text in texts], name="name", dtype=object).explode()
    points = (rows[["x", "y"]] * unit_m).assign(text=same[code]).join(names.dropna(), on="text", how="inner")
    points = points[["name", "x", "y"]].astype({"name": "category"}).drop_duplicates()
    return points.sort_values(["name", "x", "y"], ignore_index=True)


def _lines(centres: pd.DataFrame, unit_m: float) -> Streets:
    if centres.empty:
        return Streets(np.array([], object), np.array([], object), traced=True)
    _, first, line, count = np.unique(
        centres["line"].to_numpy(), return_index=True, return_inverse=True, return_counts=True
    )
    vertices = centres[["x", "y"]].to_numpy(float, copy=True)
    # Each end is extended, since evenly spread positions reach sqrt(3) standard deviations past their mean.
    reach = np.sqrt(3) * centres["along"].to_numpy()
    for end, inward in ((first, 1), (first + count - 1, -1)):
        step = vertices[end] - vertices[end + inward]
        vertices[end] += step * (reach[end] / np.maximum(np.hypot(*step.T), 1))[:, None]
    lines = shapely.linestrings(vertices / unit_m, indices=line)
    return Streets(centres["name"].to_numpy(object)[first], lines, traced=True)
