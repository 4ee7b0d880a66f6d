"""Takes a street name as an incident spells it, and returns the known streets that it can mean.

A name is looked up as written, then without any words after the street, such as a town, and only then as a
name that has a typo or was cut short. A known name is never taken for a typo of another.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from crimeforecast.addresses.street_names import (
    AMBIGUOUS_TYPES,
    DIRECTIONS,
    STREET_TYPES,
    STREET_WITHOUT_TYPE,
    StreetName,
    parts_of,
)

# The letters that a name needs for one typo, or two, to be allowed. A shorter one is often another street.
ONE_TYPO_FROM, TWO_TYPOS_FROM = 5, 11
# The letters that must be left of a name that was cut short. Fewer do at a crossing, which confirms a match.
SHORTEST_CUT, SHORTEST_CUT_AT_CROSSING = 8, 3
_CARDINAL = "north|south|east|west"
_LONG_TYPES = [word for word in STREET_TYPES if len(word) > 5]


class Match(NamedTuple):
    """One way to read a written name, and the ids of the known streets that are called so.

    `corrected` says that letters had to be changed or added to get there.
    """

    parts: StreetName
    streets: list[int]
    corrected: bool
    only_at_crossing: bool = False


class StreetIndex:
    """Gives each distinct street among `names` an integer id, and finds those ids from other spellings.

    `since` gives the day from which each name is known. `street_of_name` gives the id of each name's street.
    """

    def __init__(self, names: Sequence[str], since: np.ndarray) -> None:
        numbers: dict[StreetName, int] = {}
        spellings = (parts_of(name)._replace(short="") for name in names)
        self.street_of_name = np.array([numbers.setdefault(parts, len(numbers)) for parts in spellings], int)
        self._parts = list(numbers)
        self._written = {
            (street, _letters(name)) for street, name in zip(self.street_of_name.tolist(), names, strict=True)
        }
        first = np.full(len(numbers), np.inf)
        np.minimum.at(first, self.street_of_name, since)
        self._since = first.tolist()
        self._by_key: dict[str, list[int]] = defaultdict(list)
        self._by_key_with_type: dict[str, list[int]] = defaultdict(list)
        for street, parts in enumerate(self._parts):
            self._by_key[_key_of(parts)].append(street)
            self._by_key_with_type[_key_with_type(parts)].append(street)
        self._keys, self._keys_with_type = list(self._by_key), sorted(self._by_key_with_type)
        self._guesses = cache(self._guesses_for)

    def __len__(self) -> int:
        return len(self._parts)

    def candidates(self, name: str, day: int, any_type: bool, crossing: bool) -> list[list[int]]:
        """The streets known on `day` that the name can mean, in groups, with the best-fitting group first.

        `any_type` lets "Oak St" mean Oak Ave where there is no Oak St. `crossing` says that the name is one
        of a crossing's two, which allows a looser match.
        """
        of_other_type: list[list[int]] | None = None
        for parts, streets, corrected, only_at_crossing in self._matches(name):
            if (corrected and of_other_type is not None) or (only_at_crossing and not crossing):
                break
            if known := [street for street in streets if self._since[street] <= day]:
                if groups := self._closest_first(parts, known, any_type=False):
                    return groups
                # A street of another type counts only if the rest of its name is spelled exactly the same.
                known = [street for street in known if crossing or (street, _letters(name)) in self._written]
                of_other_type = of_other_type or self._closest_first(parts, known, any_type and not corrected)
        return of_other_type or []

    def _matches(self, name: str) -> Iterator[Match]:
        parts = parts_of(name)
        yield Match(parts, self._by_key.get(_key_of(parts), []), corrected=False)
        yield from self._guesses(name)

    def _guesses_for(self, name: str) -> list[Match]:
        """The matches of a name other than the literal one, the likeliest first."""
        words = name.lower().split()
        ends = [end for end in range(len(words) - 1, 0, -1) if _ends_a_street(words[:end])]
        names = [words, *(words[:end] for end in ends)]
        names += [
            [*words[:-1], kind] for kind, _ in _within_edits(words[-1], _LONG_TYPES, 1) if len(words) > 1
        ]
        spellings = [parts for name in names for parts in _with_direction_moved(" ".join(name))]
        found = []
        for parts in spellings:
            found.append(Match(parts, self._by_key.get(_key_of(parts), []), corrected=False))
            found.append(
                Match(parts._replace(kind=None), self._by_key_with_type.get(_key_with_type(parts), []), False)
            )
        for parts in spellings:
            # A number or a last letter is all that tells "County Rd J" from its neighbours.
            if (key := _key_of(parts)).isalpha() and len(parts.key.split()[-1]) > 2:
                near = _within_edits(key, self._keys, 2 if len(key) >= TWO_TYPOS_FROM else 1)
                for typos in (1, 2):
                    keys = [other for other, edits in near if edits == typos and _is_typo(key, other)]
                    found.append(
                        Match(parts, [street for other in keys for street in self._by_key[other]], True)
                    )
        # A cut can fall in the name or in its type: "Louisi", "Market S".
        if not spellings[0].kind and len(start := _key_of(spellings[0])) >= SHORTEST_CUT_AT_CROSSING:
            completions = self._keys_with_type[
                bisect_left(self._keys_with_type, start) : bisect_left(self._keys_with_type, start + "~")
            ]
            streets = [street for key in completions for street in self._by_key_with_type[key]]
            found.append(Match(spellings[0], streets, True, only_at_crossing=len(start) < SHORTEST_CUT))
        return [match for match in found if match.streets]

    def _closest_first(self, given: StreetName, streets: list[int], any_type: bool) -> list[list[int]]:
        """Up to two groups: the streets with exactly the given type and direction, then all that fit them."""
        parts_by_street = {street: self._parts[street] for street in streets}
        fitting = {
            street: parts for street, parts in parts_by_street.items() if _types_fit(given.kind, parts.kind)
        }
        # 5th St and 5th Ave can be miles apart, and each town has both.
        if not fitting and any_type and given.key.replace(" ", "").isalpha() and len(given.key) > 1:
            fitting = parts_by_street
        directed = any(parts.direction for parts in fitting.values())
        alike = [
            street
            for street, parts in fitting.items()
            if given.direction in ("", parts.direction) or not directed
        ]
        same = [
            street
            for street in alike
            if (parts_by_street[street].kind, parts_by_street[street].direction)
            == (given.kind, given.direction)
        ]
        return [same, alike] if same and same != alike else [alike] if alike else []


def _key_of(parts: StreetName) -> str:
    """The key without spaces, since "Van Ness" is also written "VanNess", and without "Dr" as a title."""
    return parts.key.removeprefix("dr ").replace(" ", "")


def _letters(name: str) -> str:
    """The name as it is written, without its street type, direction, spaces and punctuation."""
    return re.sub(r"\W", "", parts_of(name).short.casefold())


def _key_with_type(parts: StreetName) -> str:
    """The key joined to the street type, which may be part of the name: "Broad Way" is Broadway."""
    return _key_of(parts) + (parts.kind or "")


def _with_direction_moved(name: str) -> list[StreetName]:
    """The name, and the same with a direction joined on or split off: "North Point" and "Northpoint"."""
    joined = re.sub(rf"^({_CARDINAL}) ", r"\1", name)
    split = re.sub(rf"^({_CARDINAL})(?=\w\w\w)", r"\1 ", name)
    moved = re.sub(rf"^(.*\w\w)({_CARDINAL})\b", r"\2 \1", name)
    return [parts_of(spelling) for spelling in dict.fromkeys([name, joined, split, moved])]


def _ends_a_street(words: list[str]) -> bool:
    last = [word.rstrip(".") for word in words[-2:]]
    if len(words) == 1 or last[-1] == STREET_WITHOUT_TYPE:
        return last[-1] == STREET_WITHOUT_TYPE
    return last[-1] in STREET_TYPES or (last[-1] in DIRECTIONS and last[0] in STREET_TYPES)


def _within_edits(word: str, among: list[str], most: int) -> list[tuple[str, int]]:
    """The words `among` that differ from `word` by at most `most` edits, each with its number of edits."""
    from rapidfuzz import distance, process

    found = process.extract(word, among, scorer=distance.OSA.distance, score_cutoff=most, limit=None)
    return [(other, int(apart)) for other, apart, _ in found]


def _is_typo(written: str, known: str) -> bool:
    """Whether a near match can be a typo. A name with another first letter is not: Dalton, Walton."""
    length = max(len(written), len(known))
    return known.isalpha() and length >= ONE_TYPO_FROM and written[0] == known[0]


def _types_fit(one: str | None, other: str | None) -> bool:
    if not (one and other):
        return True
    return one == other or one in AMBIGUOUS_TYPES.get(other, ()) or other in AMBIGUOUS_TYPES.get(one, ())
