"""Finds the known streets that a written name can mean.

A name is looked up as written, then without what follows its street, such as a town, and only then as a name
that was cut short or has a slip of the keyboard. A known name is never taken for a slip of another.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from crimeforecast.addresses.street_names import DIRECTIONS, EITHER_KIND, KINDS, WITHOUT_KIND, Parts, parts_of

ONE_SLIP_FROM, TWO_SLIPS_FROM = 5, 11  # letters in a name; shorter ones are too often another street's
# Letters left of a name that a feed has cut. Fewer will do where the street must also meet another.
SHORTEST_CUT, SHORTEST_CUT_AT_CROSSING = 8, 3
_CARDINAL = "north|south|east|west"
_LONG_KINDS = [word for word in KINDS if len(word) > 5]


class Reading(NamedTuple):
    """One way to read a name, with the streets that are called so. A `mended` one has changed letters."""

    parts: Parts
    streets: list[int]
    mended: bool
    only_at_crossing: bool = False


class StreetIndex:
    """Numbers the distinct streets among `names`, each of which is known from its day in `since`."""

    def __init__(self, names: Sequence[str], since: np.ndarray) -> None:
        numbers: dict[Parts, int] = {}
        spellings = (parts_of(name)._replace(short="") for name in names)
        self.street_of_name = np.array([numbers.setdefault(parts, len(numbers)) for parts in spellings], int)
        self._parts = list(numbers)
        self._written = {
            (at, _letters(name)) for at, name in zip(self.street_of_name.tolist(), names, strict=True)
        }
        first = np.full(len(numbers), np.inf)
        np.minimum.at(first, self.street_of_name, since)
        self._since = first.tolist()
        self._by_key: dict[str, list[int]] = defaultdict(list)
        self._by_whole: dict[str, list[int]] = defaultdict(list)
        for street, parts in enumerate(self._parts):
            self._by_key[_squeezed(parts)].append(street)
            self._by_whole[_whole(parts)].append(street)
        self._keys, self._wholes = list(self._by_key), sorted(self._by_whole)
        self._guesses = cache(self._guesses_for)

    def __len__(self) -> int:
        return len(self._parts)

    def candidates(self, name: str, day: int, any_kind: bool, crossing: bool) -> list[list[int]]:
        """Groups of the streets known on a day that the name can mean, the closest in spelling first.

        `any_kind` lets "Oak St" mean Oak Ave where there is no Oak St.
        """
        doubtful: list[list[int]] | None = None
        for parts, streets, mended, only_at_crossing in self._readings(name):
            if (mended and doubtful is not None) or (only_at_crossing and not crossing):
                break
            if known := [street for street in streets if self._since[street] <= day]:
                if groups := self._closest_first(parts, known, any_kind=False):
                    return groups
                # One liberty at a time: under another kind, the name must be written just the same.
                known = [at for at in known if crossing or (at, _letters(name)) in self._written]
                doubtful = doubtful or self._closest_first(parts, known, any_kind and not mended)
        return doubtful or []

    def _readings(self, name: str) -> Iterator[Reading]:
        parts = parts_of(name)
        yield Reading(parts, self._by_key.get(_squeezed(parts), []), mended=False)
        yield from self._guesses(name)

    def _guesses_for(self, name: str) -> list[Reading]:
        """Other readings of a name, the likeliest first."""
        words = name.lower().split()
        ends = [end for end in range(len(words) - 1, 0, -1) if _ends_a_street(words[:end])]
        names = [words, *(words[:end] for end in ends)]
        names += [[*words[:-1], kind] for kind, _ in _near(words[-1], _LONG_KINDS, 1) if len(words) > 1]
        spellings = [own for name in names for own in _with_direction_moved(" ".join(name))]
        found = []
        for parts in spellings:
            found.append(Reading(parts, self._by_key.get(_squeezed(parts), []), mended=False))
            found.append(Reading(parts._replace(kind=None), self._by_whole.get(_whole(parts), []), False))
        for parts in spellings:
            # A number or a last letter is all that tells "County Rd J" from its neighbours.
            if (key := _squeezed(parts)).isalpha() and len(parts.key.split()[-1]) > 2:
                near = _near(key, self._keys, 2 if len(key) >= TWO_SLIPS_FROM else 1)
                for slips in (1, 2):
                    keys = [other for other, apart in near if apart == slips and _is_slip(key, other)]
                    found.append(Reading(parts, [at for other in keys for at in self._by_key[other]], True))
        # A cut can fall in the name or in its kind: "Louisi", "Market S".
        if not spellings[0].kind and len(start := _squeezed(spellings[0])) >= SHORTEST_CUT_AT_CROSSING:
            wholes = self._wholes[bisect_left(self._wholes, start) : bisect_left(self._wholes, start + "~")]
            streets = [at for own in wholes for at in self._by_whole[own]]
            found.append(Reading(spellings[0], streets, True, only_at_crossing=len(start) < SHORTEST_CUT))
        return [reading for reading in found if reading.streets]

    def _closest_first(self, given: Parts, streets: list[int], any_kind: bool) -> list[list[int]]:
        own = {street: self._parts[street] for street in streets}
        fitting = {street: parts for street, parts in own.items() if _kinds_fit(given.kind, parts.kind)}
        # 5th St and 5th Ave can be miles apart, and each town has both.
        if not fitting and any_kind and given.key.replace(" ", "").isalpha() and len(given.key) > 1:
            fitting = own
        directed = any(parts.direction for parts in fitting.values())
        alike = [
            at for at, parts in fitting.items() if given.direction in ("", parts.direction) or not directed
        ]
        same = [at for at in alike if (own[at].kind, own[at].direction) == (given.kind, given.direction)]
        return [same, alike] if same and same != alike else [alike] if alike else []


def _squeezed(parts: Parts) -> str:
    """The key without spaces, since "Van Ness" is also written "VanNess", and without "Dr" as a title."""
    return parts.key.removeprefix("dr ").replace(" ", "")


def _letters(name: str) -> str:
    """The name as it is written, without its kind, direction, spaces and punctuation."""
    return re.sub(r"\W", "", parts_of(name).short.casefold())


def _whole(parts: Parts) -> str:
    """With its kind, which may be part of the name: "Broad Way" is Broadway."""
    return _squeezed(parts) + (parts.kind or "")


def _with_direction_moved(name: str) -> list[Parts]:
    """The name, and the same with a direction joined on or split off: "North Point" and "Northpoint"."""
    joined = re.sub(rf"^({_CARDINAL}) ", r"\1", name)
    split = re.sub(rf"^({_CARDINAL})(?=\w\w\w)", r"\1 ", name)
    moved = re.sub(rf"^(.*\w\w)({_CARDINAL})\b", r"\2 \1", name)
    return [parts_of(own) for own in dict.fromkeys([name, joined, split, moved])]


def _ends_a_street(words: list[str]) -> bool:
    last = [word.rstrip(".") for word in words[-2:]]
    if len(words) == 1 or last[-1] == WITHOUT_KIND:
        return last[-1] == WITHOUT_KIND
    return last[-1] in KINDS or (last[-1] in DIRECTIONS and last[0] in KINDS)


def _near(word: str, among: list[str], most: int) -> list[tuple[str, int]]:
    """The words within so many letters added, dropped, changed or swapped, each with that number."""
    from rapidfuzz import distance, process

    found = process.extract(word, among, scorer=distance.OSA.distance, score_cutoff=most, limit=None)
    return [(other, int(apart)) for other, apart, _ in found]


def _is_slip(written: str, known: str) -> bool:
    """A short name with another first letter is most often another name: Dalton and Walton."""
    length = max(len(written), len(known))
    return known.isalpha() and length >= ONE_SLIP_FROM and (written[0] == known[0] or length > 7)


def _kinds_fit(one: str | None, other: str | None) -> bool:
    if not (one and other):
        return True
    return one == other or one in EITHER_KIND.get(other, ()) or other in EITHER_KIND.get(one, ())
