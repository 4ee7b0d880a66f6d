"""One street under its several spellings, and names that a feed has cut short."""

import re
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

# The usual short form of each kind of street, and its other spellings.
_SPELLINGS = (
    "st/street/str ave/av/avenue rd/road blvd/boulevard/blv/bl dr/drive ln/lane ct/court pl/place way/wy "
    "ter/terrace pkwy/parkway/pky cir/circle plz/plaza/pz sq/square cres/crescent hwy/highway "
    "expy/expressway fwy/freeway trl/trail"
)
_KINDS = {word: words.split("/")[0] for words in _SPELLINGS.split() for word in words.split("/")}
_COMPASS = {"n", "s", "e", "w", "ne", "nw", "se", "sw"}
_SAME_WORD = {"saint": "st", "doctor": "dr", "mount": "mt", "fort": "ft", "interstate": "i"}
_UNSAID = {"north", "south", "east", "west", "nb", "sb", "eb", "wb"}
_UNSAID |= {"northbound", "southbound", "eastbound", "westbound"}
_ROUTE = re.compile(r"^(i|us|sr|fm|state|county|hwy|highway|route|rte|interstate)\b.*\d|\b(expy|fwy)$", re.I)
TYPO_LIKENESS = 0.85  # about one wrong letter in seven

# Where a feed cuts its texts, far more have that length than one letter more or less.
MIN_CUT_OFF, MIN_WIDTH, SPIKE = 50, 15, 1.5


class Parts(NamedTuple):
    """Of "N Saint Louis Ave": "Saint Louis", "st louis" and "ave"."""

    short: str
    key: str
    kind: str | None


@lru_cache(maxsize=100_000)
def parts_of(name: str) -> Parts:
    words, kind = name.replace(".", "").split(), None
    if len(words) > 2 and words[-1].lower() in _COMPASS:
        words.pop()
    if len(words) > 1 and (kind := _KINDS.get(words[-1].lower())):
        words.pop()
    if len(words) > 1 and words[0].lower() in _COMPASS:
        words.pop(0)
    tokens = [_SAME_WORD.get(token, token) for token in re.findall(r"\w+", " ".join(words).lower())]
    key = " ".join(token for token in tokens if token not in _UNSAID) or " ".join(tokens)
    return Parts(" ".join(words), re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", key), kind)


def same_street(one: str, other: str) -> bool:
    """Whether a reader would take the two for one street. 4th St and 4th Ave are two."""
    a, b = parts_of(one), parts_of(other)
    if re.search(r"\d", a.key + b.key):
        return a.key == b.key and (a.kind == b.kind or not (a.kind and b.kind))
    fewer, more = sorted((set(a.key.split()), set(b.key.split())), key=len)
    return fewer <= more or SequenceMatcher(None, a.key, b.key).ratio() >= TYPO_LIKENESS


def is_route(name: str) -> bool:
    """A motorway, or a road by its number: seldom what an officer calls the place."""
    return bool(_ROUTE.search(name))


def cut_lengths(texts: Iterable[str]) -> set[int]:
    """The lengths at which a feed has cut its distinct addresses. A cut after a space leaves one less."""
    counts = np.bincount(pd.Index(texts, dtype="str").str.len().to_numpy(int, na_value=0), minlength=1)
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    widths = np.flatnonzero((counts >= MIN_CUT_OFF) & (counts > SPIKE * beside))
    return {int(width) - less for width in widths[widths >= MIN_WIDTH] for less in (0, 1)}


def completed(start: str, whole_names: Collection[str]) -> str | None:
    """The first name that begins so, with or without its compass point."""
    start = start.lower()
    if start in _COMPASS:
        return None
    for name in whole_names:
        if name.lower().startswith(start) or parts_of(name).short.lower().startswith(start):
            return name
    return None
