"""Explains predictors' names, such as `rate_0_4w`, for the models and effects pages."""

import re
from collections.abc import Collection

from crimeforecast.report.formats import words

_NEARBY = {"near": "the next cells", "around": "the cells within about five", "wide": "the wider area"}
_FADING = "older incidents counting less"
FIXED = {
    "lon": "The cell's longitude",
    "lat": "The cell's latitude",
    "cell_area": "The share of the cell that lies in the area",
    "rate_0_4w": "Incidents a year in the cell, over the last four weeks",
    "rate_decayed": f"Incidents a year in the cell, {_FADING}",
    "rate_other": f"Other offences a year in the cell, {_FADING}",
    "rate_other_recent": "Other offences a year in the cell, mostly of the last few months",
    "rate_other_near": f"Other offences a year in {_NEARBY['near']}",
    **{f"rate_{blur}": f"Incidents a year a cell in {where}, {_FADING}" for blur, where in _NEARBY.items()},
    **{
        f"rate_{blur}_recent": f"Incidents a year a cell in {where}, mostly of the last few weeks"
        for blur, where in _NEARBY.items()
    },
}
PLACES = "The number of places of the kind “{}” in the cell"
PATTERNS = {
    r"rate_0_(\d+)m": "Incidents a year in the cell, over the last {} months",
    r"rate_(\d+)_(\d+)m": "Incidents a year in the cell, from {} to {} months ago",
    r"(.+)_density_([\d.]+[a-z]+)": "The density of places of the kind “{}”, within about {}",
    r"(.+)_within_([\d.]+[a-z]+)": "1 if a place of the kind “{}” is within {}, else 0",
    r"(.+)_([\d.]+[a-z]+)_to_([\d.]+[a-z]+)": "1 if the nearest “{}” is {} to {} away, else 0",
}


def meaning(name: str, demographics: Collection[str]) -> str:
    """A predictor's description. A name that is neither ours nor in `demographics` is a class of places."""
    if name in demographics:
        return "A figure about the cell's residents, from the demographic file"
    if name in FIXED:
        return FIXED[name]
    for pattern, text in PATTERNS.items():
        if found := re.fullmatch(pattern, name):
            return text.format(*map(words, found.groups()))
    return PLACES.format(words(name))


def one_more(name: str, demographics: Collection[str]) -> str:
    """An increase of 1 in a predictor, worded as the subject of a sentence."""
    meant = meaning(name, demographics)
    if meant == PLACES.format(words(name)):
        return f"One more place of the kind “{words(name)}” in a cell"
    if meant.startswith("1 if "):
        return f"That {meant.removeprefix('1 if ').removesuffix(', else 0')}"
    return f"A rise of 1 in {words(name)} ({meant[0].lower()}{meant[1:]})"
