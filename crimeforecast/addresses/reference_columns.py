"""Takes a reference file's table, and works out its kind and which columns hold its addresses.

This spares the user from naming them. Column names suggest the candidates, since no value tells the left side
of a street from the right. Values then decide: a column of full street names beats one with only a part of
each, and a mostly empty column holds no streets.
"""

import re
from dataclasses import dataclass

import numpy as np

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.addresses.street_names import DIRECTIONS, STREET_TYPES, parts_of
from crimeforecast.config.addresses import AddressReference
from crimeforecast.errors import InputError
from crimeforecast.sources.table import RawTable, plain_name
from crimeforecast.sources.values import text_sample

POINTS, CROSSINGS, CENTRELINES = "address points", "crossings", "centrelines"

# What is left of a range column's name without these words says its side and end: "L_F_ADD" leaves "lf".
_RANGE_WORDS = re.compile(r"address|addr|add|range|house|number|num|actual|theo\w*|hn|adr|ad|no|st|_")
_SIDES = ("left|lft|lf|lt|le|l", "right|rgt|rt|ri|r")
_ENDS = ("from|frm|fr|f|low|lo|l|min|begin|beg|start", "to|t|high|hi|h|max|end")
_NUMBER = re.compile(
    r"^(addr?(ess)?|house|hse|hous|civic|street|str?|building|bldg|site|situs|prem|primary|full)*"
    r"(number|numb?|nbr|nmbr|no|nr|numero|hn)(full)?$|^(civic|house|hausnummer|huisnummer|addrhousenumber)$"
)
_STREET = re.compile(
    r"street|^(full|l)?str?(name|nm|nam)|road|^rd|fullname|namefull|addr|label|^name|lfname|intersec|cross"
    r"|location|rue|voie|calle|logradouro|strasse|straat"
)
_NOT_STREET = re.compile(r"id$|city|town|muni|county|state$|zip|post(al|code|comm)|owner|mail|class|alias")
# Each name in `_X` is paired with the name at the same position in `_Y`.
_X = ("lon", "longitude", "lng", "long", "x", "pointx", "xcoord", "xcoordinate", "easting")
_Y = ("lat", "latitude", "lat", "lat", "y", "pointy", "ycoord", "ycoordinate", "northing")
_COMBINED_POSITION = ("geopoint2d", "point", "location", "coordinates")


@dataclass(frozen=True)
class ReferenceColumns:
    """A reference's kind (`POINTS`, `CROSSINGS` or `CENTRELINES`), and its columns by `[[addresses]]` key."""

    kind: str
    street: tuple[str, ...]
    number: str | None = None
    cross_street: str | None = None
    ranges: tuple[str, str, str, str] | None = None
    alias: str | None = None  # another name of the same street


def position_columns(table: RawTable, given: AddressReference) -> tuple[str | None, str | None]:
    """The columns of x and y. Both are None for a table with geometry, and y is None if x holds both."""
    if given.x or given.y or table.geometry:
        return given.x, given.y
    columns = {plain_name(name): name for name in table.rows.column_names}
    for x, y in zip(_X, _Y, strict=True):
        if x in columns and y in columns:
            return columns[x], columns[y]
    for name in _COMBINED_POSITION:
        if name in columns:
            return columns[name], None
    raise InputError(
        f"{table.origin} has no geometry and no columns of coordinates, so it cannot place addresses. "
        "Give a GIS file, or name the columns with `x` and `y` under [[addresses]]."
    )


def find_columns(table: RawTable, given: AddressReference, lines: bool) -> ReferenceColumns:
    """The table's kind and address columns. Those that `given` names are used, and the rest are guessed.

    `lines` says that the table's shapes are lines, and not points.
    """
    names = [name for name in table.rows.column_names if name != table.geometry]
    samples = {name: text_sample(table.rows[name], 200) for name in names}
    likely = _street_columns(table, samples)
    if not (given.street or likely):
        raise InputError(
            f"{table.origin} has no column of street names. Name it with `street` under [[addresses]]. "
            f"Its columns are: {', '.join(names[:40])}."
        )
    street = given.street or _with_parts(likely[0], samples)
    if lines:
        alias = next((name for name in names if re.search("alias|altname", plain_name(name))), None)
        return ReferenceColumns(CENTRELINES, street, ranges=given.ranges or _ranges(samples), alias=alias)
    number = given.number or next((name for name in names if _is_number(name, samples[name])), None)
    if given.cross_street or number:
        unnumbered = [name for name in likely if _share(samples[name], POINTS) < 0.5]
        if unnumbered or given.street or given.cross_street:
            street = given.street or _with_parts((unnumbered or likely)[0], samples)
            if given.cross_street:
                return ReferenceColumns(CROSSINGS, street, cross_street=given.cross_street)
            return ReferenceColumns(POINTS, street, number)
    for name in given.street[:1] if given.street else likely:
        values = text_sample(table.column(name), 200)
        for kind in (POINTS, CROSSINGS):
            if _share(values, kind) > 0.5:
                return ReferenceColumns(kind, given.street or (name,))
    if len(likely) > 1 and (other := _second_street(likely[0], likely[1:], samples)):
        return ReferenceColumns(CROSSINGS, (likely[0],), cross_street=other)
    raise InputError(
        f"{table.origin} has points with street names, but no house numbers or crossings. Name the column "
        f"with `number` or `cross_street` under [[addresses]]. Its columns are: {', '.join(names[:40])}."
    )


def _street_columns(table: RawTable, samples: dict[str, list[str]]) -> list[str]:
    """The columns that can hold street names, those with the fullest names first."""
    scores = {}
    for name, values in samples.items():
        worded = [
            value for value in values if re.search(r"[^\W\d]{2}", value) and not _is_type_or_direction(value)
        ]
        if len(worded) <= len(values) / 2 or _NOT_STREET.search(plain_name(name)):
            continue
        streets = [street for value in worded for street in parse_address(value).streets[:1]]
        with_type = sum(bool(parts_of(street).kind) for street in streets) / len(values)
        directed = sum(bool(parts_of(street).direction) for street in streets) / len(values)
        named = bool(_STREET.search(plain_name(name)))
        filled = 1 - table.rows[name].null_count / len(table.rows)
        # A centreline also names the streets at its ends.
        at_end = bool(re.match(r"(from|to|f|t|x|cross)_?(st|road|rd)", name.lower()))
        if named or with_type > 0.5:
            scores[name] = round(filled * (named + 2 * with_type + directed / 2 - at_end), 1)
    return sorted(scores, key=lambda name: -scores[name])


def _is_type_or_direction(value: str) -> bool:
    return value.lower().rstrip(".") in STREET_TYPES or value.lower().rstrip(".") in DIRECTIONS


def _with_parts(name: str, samples: dict[str, list[str]]) -> tuple[str, ...]:
    """The columns that make up a full street name, in order: `name`, and any of its direction and type."""
    streets = [parts_of(value) for value in samples[name]]
    has_types = np.mean([bool(street.kind) for street in streets]) > 0.5
    directed_share = np.mean([bool(street.direction) for street in streets])

    def holding(words: dict[str, str]) -> list[str]:
        return [
            other
            for other, values in samples.items()
            if values
            and re.search("dir|pre|suf|post|pos[td]|typ|quad|mode", plain_name(other))
            and not re.search("way|flow|traffic|travel|unit|num|alias|alt", plain_name(other))
            and np.mean([value.lower().rstrip(".") in words for value in values]) > 0.6
        ]

    if has_types and directed_share > 0.03:
        return (name,)
    types = [] if has_types else holding(STREET_TYPES)
    directions = holding(DIRECTIONS) if directed_share < 0.15 else []
    before = [other for other in [*directions, *types] if "pre" in other.lower()]
    after = [other for other in directions if re.search("suf|pos|quad", other.lower())]
    # A bare "direction" beside whole names is that of the traffic.
    before += [other for other in directions if types and other not in before + after]
    first_direction = [other for other in before if other in directions][:1]
    first_type = [other for other in before if other in types][:1]
    last_type = [other for other in types if other not in before][:1]
    return (*first_direction, *first_type, name, *last_type, *after[:1])


def _is_number(name: str, values: list[str]) -> bool:
    return bool(_NUMBER.match(plain_name(name))) and 2 * sum(value[0].isdigit() for value in values) > len(
        values
    )


def _share(values: list[str], kind: str) -> float:
    """The share of the values that have a house number (for `POINTS`) or two streets (for `CROSSINGS`)."""
    addresses = [parse_address(value) for value in values]
    found = [bool(address.house) if kind == POINTS else len(address.streets) == 2 for address in addresses]
    return sum(found) / max(len(found), 1)


def _second_street(first: str, others: list[str], samples: dict[str, list[str]]) -> str | None:
    """The first of `others` that holds a crossing's second street, and not the first spelled another way."""
    keys = [parts_of(value).key for value in samples[first]]
    for name in others:
        same = [parts_of(value).key == key for value, key in zip(samples[name], keys, strict=False)]
        if _STREET.search(plain_name(name)) and np.mean(same) < 0.5:
            return name
    return None


def _ranges(samples: dict[str, list[str]]) -> tuple[str, str, str, str] | None:
    """The columns of house numbers: left from, left to, right from, right to.

    One pair can serve both sides.
    """
    numeric = [
        name
        for name, values in samples.items()
        if values and np.mean([v[-1].isdigit() for v in values]) > 0.5
    ]
    rest = {name: _RANGE_WORDS.sub("", plain_name(name)) for name in numeric}

    def column(side: str, end: str) -> str | None:
        pattern = rf"({side})({end})|({end})({side})"
        spelled = (name for name in numeric if re.fullmatch(pattern, plain_name(name)))
        return next(spelled, None) or next((n for n in numeric if re.fullmatch(pattern, rest[n])), None)

    for sides in (_SIDES, ("", "")):
        a, b, c, d = (column(side, end) for side in sides for end in _ENDS)
        if a and b and c and d and a != b:
            return a, b, c, d
    return None
