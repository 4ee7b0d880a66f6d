"""Reduces the spellings of a street's name to one form, so that they can be compared.

It also recognises names that a source has cut short at a fixed width. Both the address search and the labels
of hotspots use it.
"""

import re
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from crimeforecast.addresses.placeholders import plain


def _by_spelling(groups: str) -> dict[str, str]:
    """Maps each word to the first of its group. In "st/street ave/av", "street" maps to "st"."""
    return {word: words.split("/")[0] for words in groups.split() for word in words.split("/")}


# Each spelling of a street type, including those of dispatch systems, mapped to its usual short form.
STREET_TYPES = _by_spelling(
    "st/street/str/strt ave/av/avenue/aven/avn rd/road blvd/boulevard/blv/bl/bv/bd/boul dr/drive/drv "
    "ln/lane/la ct/court/crt pl/place way/wy/wa ter/terrace/terr/te pkwy/parkway/pky/pkway/pkw/pw/py "
    "cir/circle/circ/crcl/ci plz/plaza/pz sq/square cres/crescent hwy/highway/hy/hw trl/trail aly/alley/al "
    "expy/expressway/expwy/exwy/ex fwy/freeway/frwy tpke/turnpike pike/pke loop/lp cswy/causeway "
    "byp/bypass tr cr"
)
STREET_WITHOUT_TYPE = "broadway"  # a whole name in itself
# Short forms that stand for several types.
AMBIGUOUS_TYPES = {"tr": ("ter", "trl"), "cr": ("cir", "cres", "ct")}
_COMPASS = {"n", "s", "e", "w", "ne", "nw", "se", "sw"}
DIRECTIONS = _by_spelling(
    "n/north/no s/south/so e/east w/west ne/northeast nw/northwest se/southeast sw/southwest"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_STANDARD_WORD = (
    {
        word: short for word, short in STREET_TYPES.items() if len(word) > 2 or word == "av"
    }  # "La Salle" is no lane
    | DIRECTIONS
    | {word: str(number) for number, word in enumerate(_ORDINALS.split(), 1)}
    | _by_spelling(
        "st/saint ste/sainte dr/doctor mount/mt fort/ft point/pt heights/hts center/ctr/centre/cntr park/pk "
        "cove/cv crossing/xing ridge/rdg creek/crk mountain/mtn gardens/gdns bridge/brg/brdg hill/hl lake/lk "
        "valley/vly springs/spgs ave/avenida/avda calle/cl/cll carrera/cra/kr"
    )
    | {"mlk": "martin luther king", "jfk": "john f kennedy"}
)
_IGNORED_WORDS = {
    "nb",
    "sb",
    "eb",
    "wb",
    "northbound",
    "southbound",
    "eastbound",
    "westbound",
    "the",
    "jr",
    "and",
}
# A numbered road, as in "State Hwy 55", "NC 55 Hwy" or "IH35". Two letters before a number are a state's.
_NUMBERED = re.compile(
    r"(?:(?P<us>us|u s)|(?P<i>i|ih|interstate)|(?P<county>county|co|cr)|(?P<state>state|st|[a-z]{2}(?<!rt)))?"
    r" ?(?P<road>(?:hwy|route|rte|rt|rd) ?)?(?P<number>\d{1,4})(?: hwy| fwy)?"
)
_ROUTE = re.compile(r"^(i|us|sr|fm|state|county|hwy|highway|route|rte|interstate)\b.*\d|\b(expy|fwy)$", re.I)
TYPO_LIKENESS = 0.85  # about one wrong letter in seven

# A source cuts its addresses at a width if this many have that length, it is at least this long, and it is
# this many times as common as a length of one letter more or less.
MIN_CUT_OFF, MIN_WIDTH, SPIKE = 50, 15, 1.5


class StreetName(NamedTuple):
    """The parts of a street's name. The examples are for "N Saint Louis Ave"."""

    short: str  # "Saint Louis": as written, without type and direction
    key: str  # "st louis": the same in standard words, for comparing
    kind: str | None  # "ave": the street type; for a numbered road, its network, such as "us"
    direction: str  # "n"


@lru_cache(maxsize=200_000)
def parts_of(name: str) -> StreetName:
    """Splits a street's name into the parts by which two spellings are compared."""
    words = name.replace(".", "").split()
    short = words[:-1] if len(words) > 2 and words[-1].lower() in _COMPASS else words
    short = short[:-1] if len(short) > 1 and short[-1].lower() in STREET_TYPES else short
    short = short[1:] if len(short) > 1 and short[0].lower() in _COMPASS else short

    tokens, kind, before, after = _tokens(name), None, "", ""
    # In "Avenue N" and "E St" the letter is the name.
    if len(tokens) > 1 and tokens[-1] in _COMPASS and tokens[:-1] != ["ave"]:
        after = tokens.pop()
    if len(tokens) > 1 and tokens[-1] in STREET_TYPES:
        kind = STREET_TYPES[tokens.pop()]
    if len(tokens) > 1 and tokens[0] in _COMPASS:
        before = tokens.pop(0)
    if len(tokens) > 1 and tokens[-1] == kind:  # "Russell Street St"
        tokens.pop()
    key = " ".join(tokens)
    if (road := _NUMBERED.fullmatch(key)) and (not key.isdigit() or kind == "hwy"):
        key = f"route {road['number']}"
        kind = next((network for network in ("us", "i", "county", "state") if road[network]), None)
    return StreetName(" ".join(short), key, kind, f"{before} {after}".strip())


def _tokens(name: str) -> list[str]:
    """The name's words, each in one spelling. "03rd" and "Third" are both "3"."""
    text = name.casefold().replace("'", "").replace("’", "")
    if not text.isascii():
        text = " ".join(plain(word) or word for word in text.split())
    text = re.sub(r"\b([ns])\.([ew])\b", r"\1\2", text)
    text = re.sub(r"\b0*(\d+)(?:st|rd| ?nd| ?n?th)\b|\b0+(?=\d)", r"\1", text)
    words = re.findall(r"[^\W_]+", re.sub(r"strasse\b", "str", text))
    kept = [word for word in words if word not in _IGNORED_WORDS] or words
    return " ".join(_STANDARD_WORD.get(word, word) for word in kept).split()


def same_street(one: str, other: str) -> bool:
    """Whether a reader would take the two for one street. 4th St and 4th Ave are two."""
    a, b = parts_of(one), parts_of(other)
    if re.search(r"\d", a.key + b.key):
        return a.key == b.key and (a.kind == b.kind or not (a.kind and b.kind))
    fewer, more = sorted((set(a.key.split()), set(b.key.split())), key=len)
    return fewer <= more or SequenceMatcher(None, a.key, b.key).ratio() >= TYPO_LIKENESS


def is_route(name: str) -> bool:
    """Whether it names a motorway or numbered road, which is seldom what an officer calls a place."""
    return bool(_ROUTE.search(name))


def cut_lengths(texts: Iterable[str]) -> set[int]:
    """The lengths at which a feed has cut its distinct addresses. A cut after a space leaves one less."""
    counts = np.bincount(pd.Index(texts, dtype="str").str.len().to_numpy(int, na_value=0), minlength=1)
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    widths = np.flatnonzero((counts >= MIN_CUT_OFF) & (counts > SPIKE * beside))
    return {int(width) - less for width in widths[widths >= MIN_WIDTH] for less in (0, 1)}


def completed(start: str, whole_names: Collection[str]) -> str | None:
    """The first of `whole_names` that begins with `start`, with or without its compass point; or None."""
    start = start.lower()
    if start in _COMPASS:
        return None
    for name in whole_names:
        if name.lower().startswith(start) or parts_of(name).short.lower().startswith(start):
            return name
    return None
