"""Suggests a name for the area, from the values in its boundary or rows, or else from their file names.

The name is only a first title for the reports, so a wrong guess does no harm.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from crimeforecast.config.sources import column_words
from crimeforecast.sources.table import RawTable
from crimeforecast.starting.names import name_matches
from crimeforecast.starting.scoring import columns_of

_TOWN = r"^(city|town|municipality|municipio|ciudad|cidade|ville|jurisdiction|falls within)( name| of \w+)?$"
_NAME = rf"^(name|namelsad|nombre|nom|nome)( \d+)?$|{_TOWN}"
# Words in the name of a file or a police force that say nothing of the place.
_GENERAL = re.compile(
    r"(crimes?|incidents?|offen[cs]es?|police|sheriff|bureau|department|dept|pd|reports?|calls|service|for"
    r"|data|dataset|open|export|extract|download|rows|sample|all|part|copy|final|latest|new|ytd|present|to"
    r"|boundary|boundaries|buffered|limits?|outline|area|border|districts?|beats?|wkt|shapefile|geojson|csv"
    r"|city|town|config|configuration|settings|forecast|crimeforecast|out|output|test|my|first"
    r"|downloads|desktop|documents|te?mp|socrata|arcgis|hub|rest|carto|addresses|points|centrelines|centerlines|.*\d.*|.)"
)


def area_name(rows: RawTable, boundary: RawTable | None, files: list[Path]) -> str:
    """The name, or "Our area". `files` are the paths whose names may hold it, the likeliest first."""
    stated = [*(_shared_values(boundary, _NAME) if boundary else ()), *_shared_values(rows, _TOWN)]
    for text in stated:
        if name := _place_in(text.split()):
            return name.title() if name.isupper() or name.islower() else name
    names = (_place_in(column_words(file.name.split(".")[0]).split()).title() for file in files)
    return next(filter(None, names), "Our area")


def _shared_values(table: RawTable, pattern: str) -> Iterator[str]:
    """For each column whose name matches, the value that nearly all of its rows share, if any does."""
    for column in columns_of(table):
        if name_matches(column.name, pattern) and column.filled and column.shares.iloc[0] > 0.8:
            yield column.shares.index[0]


def _place_in(words: list[str]) -> str:
    """The words that name a place: "St. Louis" of "City of St. Louis", "Kansas City" of "Kansas City PD"."""
    words = re.sub(r"(?i)^(city|town) of (?!london)", "", " ".join(words)).split()
    general = [bool(_GENERAL.fullmatch(word.lower())) for word in words]
    kept = [
        word
        for index, word in enumerate(words)
        if not general[index]
        or (word.lower() in ("city", "town", "new") and _in_a_name(words, general, index))
    ]
    return " ".join(kept)[:100]


def _in_a_name(words: list[str], general: list[bool], index: int) -> bool:
    """Whether "new", "city" or "town" is part of a name: in "Kansas City", but not "Raleigh city limits"."""
    after = words[index + 1].lower() if index + 1 < len(words) else ""
    if words[index].lower() == "new" or after == "of":
        return bool(after) and not general[index + 1]
    return index > 0 and not general[index - 1] and not after.startswith(("limit", "bound"))
