"""Takes out of the store and the pages what only erased rows had told about a place.

Lists, plans, pins and reports hold no incident, but they hold names and shapes that were made from incidents.
A block or street name that no remaining row gives is blanked wherever it stands. A listed or pinned shape in
which no incident is left is deleted. So are a dispatch log's stops at an address that no row has now.
"""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from markupsafe import escape

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.patrol.visits.addresses import address_digest
from crimeforecast.report.pages import archive
from crimeforecast.store.database import Store
from crimeforecast.store.tables import tables_with_lifetime

BLANKED = "(name erased)"
# The tables that keep a place's shape for good, beside its label.
PLACE_TABLES = ("hotspot_history", "plan_visits", "pins")
PAGE_FOLDERS = ("reports", "plans")
SHORTEST_CITED_ID = 5
POSITION = re.compile(r"[-\d., ]+")  # the label of a place that has no name
NOTHING = r"\A(?!)"  # a pattern that never matches


def positions_of(store: Store, marks: pd.DataFrame) -> pd.DataFrame:
    """Where the rows with these marks may be: `lon` and `lat`, and the grid's `x` and `y` if they are known.

    Call it while `incident_rows` still has them, since only it knows where a row was placed from its address.
    """
    placed = store.query("forget/positions_at", times=marks["time"].dropna().dt.to_pydatetime().tolist())
    return pd.concat([placed, marks[["x", "y"]].dropna().set_axis(["lon", "lat"], axis=1)])


def erase_places(store: Store, out: Path, marks: pd.DataFrame, positions: pd.DataFrame) -> list[str]:
    """Cleans the store and the pages in the output folder `out`, and returns the lines to tell the user.

    Call it once the rows have left `incident_rows`. `marks` are the erased rows', as `marks_of` gives them,
    and `positions` are from `positions_of`.
    """
    addresses = set(marks["address"].dropna())
    remaining = {address for (address,) in store.execute("forget/addresses").fetchall()}
    labels, said = _delete_empty_places(store, positions)
    names = _pattern(_names_only_of(store, addresses - remaining, remaining))
    # A label such as "Main St" is also on many pages that never showed the deleted place.
    labels = {label for label in labels if names.search(label) or POSITION.fullmatch(label)}
    if notes := _notes_citing(store, set(marks.loc[marks["has_id"], "id_text"])):
        said.append("A pin's note cited one of these cases, and is blanked.")
        _blank_in_tables(store, _pattern(notes))
        _rewrite_pages(store, out, _pattern(notes), _pattern(set()))
    if _blank_in_tables(store, names) + _rewrite_pages(store, out, names, _pattern(labels)):
        said.append("Places that only these rows named are gone from lists, plans, pins and reports.")
    if addresses - remaining:
        digests = set(map(address_digest, addresses)) - set(map(address_digest, remaining))
        store.execute("forget/keep_out_addresses", digests=list(digests - {None}))
        [(stops,)] = store.execute("forget/delete_stops").fetchall()
        said += ["The dispatch log's stops at these addresses are deleted."] if stops else []
    return said


def _delete_empty_places(store: Store, erased: pd.DataFrame) -> tuple[set[str], list[str]]:
    """Deletes each shape that held an `erased` position and now holds no row.

    Returns their labels, and the lines to tell the user.
    """
    shapes, remaining = store.query("forget/shapes")["wkt"].to_numpy(object), store.query("forget/positions")
    shapes = shapes[_hold_any(shapes, erased)]
    labels, said = set(), []
    for wkt in shapes[~_hold_any(shapes, remaining)]:
        labels |= {row["label"] for table in PLACE_TABLES for row in store.records(table, wkt=wkt)}
        said += [
            f"Pin {pin['pin_id']} is deleted, since only these rows were there."
            for pin in store.records("pins", wkt=wkt, removed_at=None)
        ]
        for table in (*PLACE_TABLES, "baseline_history"):
            store.delete(table, wkt=wkt)
    store.execute("forget/delete_unlisted_stops")

    # Each list also keeps the exact positions of the default points that it left out.
    gone = set(zip(erased.x, erased.y, strict=True)) - set(zip(remaining.x, remaining.y, strict=True))
    for origin in store.records("private.list_origins"):
        points = [point for point in json.loads(origin["desks"] or "[]") if tuple(point) not in gone]
        store.execute("forget/set_default_points", list_id=origin["list_id"], points=json.dumps(points))
    return labels - {None}, said


def _hold_any(shapes: np.ndarray, positions: pd.DataFrame) -> np.ndarray:
    """A mask of the `shapes`, which are WKT, that hold any of the positions."""
    points = shapely.points(positions[["lon", "lat"]].to_numpy(float))
    _, holding = shapely.STRtree(shapely.from_wkt(shapes)).query(points, "intersects")
    return np.isin(np.arange(len(shapes)), holding)


def _notes_citing(store: Store, ids: set[str]) -> set[str]:
    """The notes of pins that have one of the ids. Only here can a user have typed one."""
    # An id such as 7 is also an hour or a house number, and a bare number is also in every map's drawing.
    cited = _pattern({text for text in ids if len(text) >= SHORTEST_CITED_ID})
    notes = {pin["note"] or "" for pin in store.records("pins")}
    return {note for note in notes if cited.search(note) and not note.isdigit()}


def _names_only_of(store: Store, erased: set[str], remaining: set[str]) -> set[str]:
    """The `erased` addresses, blocks and streets, except those that a `remaining` address or a map gives."""
    if not erased:
        return set()
    on_maps = {name.upper() for (name,) in store.execute("forget/other_names").fetchall()}
    known = " " + " \n ".join(_names_of(remaining) | on_maps) + " "
    # A single word, such as "Park", would also be found where it is no name.
    return {name for name in _names_of(erased) if " " in name and f" {name} " not in known}


def _names_of(addresses: set[str]) -> set[str]:
    parsed = set(map(parse_address, addresses))
    return addresses | {name.upper() for address in parsed for name in (str(address), *address.streets)}


def _pattern(names: set[str]) -> re.Pattern:
    """Finds any of the names as whole words, in any letter case, in plain text or in HTML."""
    spellings = sorted(names | {str(escape(name)) for name in names}, key=len, reverse=True)
    any_of = "|".join(map(re.escape, spellings))
    return re.compile(rf"(?<!\w)({any_of})(?!\w)" if names else NOTHING, re.IGNORECASE)


def _blank_in_tables(store: Store, names: re.Pattern) -> int:
    """Blanks the names in the published tables, and returns how many distinct texts changed.

    Every text column but `wkt` is searched, so that a new one is not overlooked.
    """

    def blanked(value: str | list) -> str | list:
        return list(map(blanked, value)) if isinstance(value, list) else names.sub(BLANKED, value)

    tables, changed = (
        [table.name for table in tables_with_lifetime("run", "kept", "log") if table.published],
        0,
    )
    for table, column in store.execute("forget/text_columns", tables=tables).fetchall():
        values = f'SELECT DISTINCT "{column}" FROM {table} WHERE "{column}" IS NOT NULL'
        update = f'UPDATE {table} SET "{column}" = ? WHERE "{column}" = ?'
        for (old,) in store.connection.execute(values).fetchall():
            if (new := blanked(old)) != old:
                store.connection.execute(update, [new, old])
                changed += 1
    return changed


def _rewrite_pages(store: Store, out: Path, names: re.Pattern, deleted_labels: re.Pattern) -> int:
    """Blanks the names in kept reports and in files, and returns how many pages changed.

    A page that names a deleted place also draws it, so that page is deleted.
    """

    def revised(page: str) -> str | None:
        return None if deleted_labels.search(page) else names.sub(BLANKED, page)

    changed = archive.revise_kept_reports(store, revised)
    files = [file for folder in PAGE_FOLDERS for file in (out / folder).rglob("*")]
    for file in (file for file in files if file.suffix in (".html", ".csv")):
        page = file.read_bytes().decode(errors="surrogateescape")
        if (new := revised(page)) is None:
            file.unlink()
        elif new != page:
            file.write_bytes(new.encode(errors="surrogateescape"))
        changed += new != page
    # A workbook is packed, and cannot be searched. It shows what the pages do, and the next run rewrites it.
    for file in (file for file in files if changed and file.suffix == ".xlsx"):
        file.unlink()
    return changed
