"""Splits a written address into its streets, hundred block, house number and town.

Reports may show the streets and the block, but never the house number. So a street's name keeps digits only
where they are known to be harmless: an ordinal ("77th"), a route ("Highway 40") or a street named by a number
("Calle 45"). Any other word with a digit in it is dropped.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from crimeforecast.addresses.placeholders import is_placeholder
from crimeforecast.addresses.street_names import DIRECTIONS, STREET_TYPES, STREET_WITHOUT_TYPE

_TYPES = "|".join(STREET_TYPES)
_UNITS = (
    "apt|apartment|apto|apartamento|appt|unit|suite|ste|flat|room|rm|floor|fl|bldg|building|lot|trlr|"
    "trailer|spc|space|dept|depto|piso|whg|wohnung|box"
)
# Words that are no part of the address: "in front of", a note in brackets, a direction of travel ("n/b").
_FILLER = re.compile(
    r"^\s*(on or near|in front of|opposite|outside|rear of|near|at|(intersection|corner|area) of)\b"
    r"|\(.*?(\)|$)|( : |;| between ).*|\b[ns]?[nsew]/b\b"
)
# A flat or floor: "2nd floor", "apt 4b", "#12".
_UNIT = re.compile(
    rf"\b(\d+(st|nd|rd|th)|ground|first|second|third|top) (floor|fl|flr)\b"
    rf"|\b({_UNITS})\b(?! ({_TYPES})\b)[.\s#:-]*(no\b[.\s]*)?"
    r"(\S*\d[^\s,]*( [a-z]$)?|[a-z]{1,2}(?=\s*(,|$))|[a-z](?=\s+\d))"
    r"|(#|\b(no|nr|num|nº|n°)\.?(?=\s*\d))\s*[^\s,]*(\s*-\s*[^\s,]+)?"
)
# These words are in no street's name, so all that follows them is a flat's, however it is written.
_FLAT_AND_REST = re.compile(r"(?<=\w)\.?[\s/-]+(apt|apartment|apto|appt|suite|unit(?! bl))\b[^&@,]*")
_END_OF_STREET = rf"((?<!coun)\w\w (?:{_TYPES})\.?(?: [ns][ew]?| [ew])?) "
_TRAILING_UNIT = re.compile(rf"{_END_OF_STREET}(?:rear|upper|lower|bsmt|basement|{_UNITS})\b.*")
# A letter after the street is a flat's, unless it is a compass point or the name: "Avenue B", "County Rd J".
# The house number must be taken off first, or "123 Ave B" would be read as flat B on "123 Ave".
_TRAILING_LETTER = re.compile(rf"{_END_OF_STREET}[a-df-mo-rt-vx-z]$")
# What stands between the two streets of a crossing.
_CROSSING = re.compile(
    r"\s*(?:&|@|\band\b|\bat\b|(?<!\d)/|/(?!\d)|\s[/+]\s|\\|\bnear\b|(?:(?<= st| rd)|(?<= ave)) x )\s*"
)
_NUMBER = r"\d[\dx*]*|x(?= \S+ \S)|x{2,}"
# The house number or block before a street: "12b", "12xx", "1200-1299", "1200 block of".
_LEADING_NUMBER = re.compile(
    rf"^(?:\d+[a-z]?/(?=\d+[a-z]?\s))?(?P<first>{_NUMBER})(?:-?[a-z]\b)?"
    rf"(?:\s*(?:-|–|to)\s*(?P<second>{_NUMBER})[a-z]?\b(?! (?:st|street|ave?|avenue)$))?"
    r"(?:\s+(?:\d/\d|1⁄2|½|bis\b))?[\s,-]*(?:(?P<block>(?:block|blk|bl)\b\.?[\s-]*(?:of\b)?)|(?<=[\s,-]))"
)
# A compass point before the house number of a whole street: "N 123 Court St", but not "W 42 St".
_DIRECTION_FIRST = re.compile(rf"^([nsew]) (\d+) (?=(?:(?!and |at |near )[^\W\d]+ )+(?:{_TYPES})\.?$)")
# The house number after a street: "Hauptstrasse 12".
_TRAILING_NUMBER = re.compile(
    r"^\D+?[\s.,](?:n[oº°]?\.? ?)?(\d{1,4}) ?(?:(block|blk)\b|[a-z]?(?:$|[,/-]| \d))"
)
# A business's name may come first: "Walmart 100 Main St".
_NAME_FIRST = re.compile(
    rf"^[^\d&/]{{4,}}?[\s:@-](?=\d+ (?:(?:\w+ ){{1,4}}(?:{_TYPES})|{STREET_WITHOUT_TYPE})\b)"
)
_NOT_A_NAME = f"{'|'.join(DIRECTIONS)}|at|and|near"
# Words after a whole street, as in "Main St Springfield MO 65801". A town may begin with "St" or "La".
_AFTER_STREET = re.compile(
    rf"\b(?:(?!(?:{_NOT_A_NAME}|\d+) )\w+ (?:{_TYPES})|{STREET_WITHOUT_TYPE})\.?(?: [ns]?[nsew])?"
    rf"(?P<town> (?!(?!st |la )(?:{_TYPES}|{_NOT_A_NAME})\b)[^\W\d]{{2}}[^\d&@/]*?)"
    r"(?P<zip> \d{5}(?:-\d{4})?)?$"
)
_STATES = (
    "a[klrz]|c[aot]|d[ce]|fl|ga|hi|i[adln]|k[sy]|la|m[adeinost]|n[cdehjmvy]|o[hkr]|pa"
    "|ri|s[cd]|t[nx]|ut|v[at]|w[aivy]"
)
_STATE = re.compile(rf"(?<=\w) ({_STATES})$")
_STATE_AND_ZIP = re.compile(rf"[ ,]({_STATES}|\d{{5}}(-\d{{4}})?)$")
_TEMPLATE_NUMBER = 700  # replaces the house number while parsing, so that a street is parsed only once
_ORDINAL = r"\d+(?:st|nd|rd|th)"
# A number that is part of a street's name: "77th", "Highway 40", "County Road 12", "Calle 45", "A40".
_NAME_NUMBER = re.compile(
    rf"\b{_ORDINAL}\b"
    r"|^(?:[nsew] )?(?:(?:state|county|[a-z]{2}) )?(?:highway|hwy|route|rte?|interstate|ih?|us|sr|fm)"
    r"[ -]?\d{1,4}\b|^(?:[nsew] )?(?:(?:county|state|co) (?:road|rd) \d{1,4}\b|[a-z]{2} \d{1,3}(?= hwy))"
    r"|^(?:calle|carrera|avenida|diagonal|transversal|cl|cr|cra|kr) \d{1,3}[a-z]?\b"
    r"|^[abm]\d{1,4}$"
)
# Some cities leave out the ordinal's ending: "1200 W 77 ST".
_BARE_STREET_NUMBER = re.compile(
    rf"^(?:(?:[ns][ew]?|[ew]|north|south|east|west)\.? )\d{{1,3}}(?= ({_TYPES})\b)"
    r"|^\d{1,3}(?= (st|street|ave?|avenue)\.?( [ns][ew])?$)|^[nsew] \d{1,5}(?= [nsew]$)"
)
# After a house number, a second number before a street type is the street's: "3200 17 Av S".
_NUMBERED_STREET = re.compile(rf"^(?:[nsew] )?\d{{1,3}}(?: 1/2)?(?= ({_TYPES})\.?( [ns]?[nsew])?$)")
_CAPITALS = {"ne", "nw", "se", "sw", "nb", "sb", "eb", "wb", "us", "sr", "fm", "mlk", "jfk", "ii", "iii"}
_SMALL_WORDS = {"of", "the", "de", "del", "la", "du", "des", "van", "von", "der", "da", "do", "and"}


class House(NamedTuple):
    """A range of house numbers on a street. `low` equals `high` for a single house."""

    street: str
    low: int
    high: int


@dataclass(frozen=True)
class Address:
    """A parsed address. `str()` gives what a report may show, and two that show the same are equal."""

    streets: tuple[str, ...]  # two for an intersection; none if nothing usable is left
    block: int | None = None
    house: House | None = field(default=None, compare=False, repr=False)
    town: str = field(default="", compare=False, repr=False)  # or whatever else follows the street
    has_state: bool = field(default=False, compare=False, repr=False)  # or a ZIP code, after the town

    def __str__(self) -> str:
        streets = " & ".join(self.streets)
        return streets if self.block is None else f"{self.block or 'Unit'} block of {streets}"


def parse_address(text: str) -> Address:
    """The parts of an address, however it is written. `streets` is empty if no street can be made out."""
    first, _, rest = text.partition(" ")
    if first.rstrip("Xx").isdecimal() and len(first) < 7:
        template = _parse(f"{_TEMPLATE_NUMBER} {rest}")
        if (
            template.house
            and template.house.low == _TEMPLATE_NUMBER
            and template.house.high - _TEMPLATE_NUMBER in (0, 99)
        ):
            low, high, block = _numbers(first.lower(), "", said_block=template.house.high > _TEMPLATE_NUMBER)
            house = House(template.house.street, low, high)
            return Address(
                template.streets, template.block and block, house, template.town, template.has_state
            )
    return _parse(text)


@lru_cache(maxsize=100_000)
def _parse(text: str) -> Address:
    text = text[:300]  # the patterns are slow on a narrative
    if is_placeholder(text):
        return Address(())
    text = _FILLER.sub(" ", " ".join(text.lower().replace("\n", ",").replace("n/a", "").split()))
    text = _UNIT.sub(" ", re.sub(r"^\s*(#|no\.?)\s*(?=\d+[a-z]?,? [a-z])", "", text))
    parts = [" ".join(part.split()) for part in re.sub(r"^\W*(\d+[a-z]?)\s*,", r"\1 ", text).split(",")]
    parts = [part for part in parts if re.search(r"[^\W\d]", part)]
    if not parts:
        return Address(())
    whole = text.strip()
    trailing = _TRAILING_NUMBER.match(whole)
    # A building's name may come before the street, and the town after it.
    text = next((part for part in parts[:2] if re.search(rf"\w ({_TYPES})\b", part)), parts[0])
    following = parts[parts.index(text) + 1 :]
    # Bring "unit block", "block of 100 Main" and the like into the form that `_LEADING_NUMBER` matches.
    text = re.sub(r"^unit (block|blk)\b", "0 block", text)
    text = re.sub(r"^(?:block|blk) (?:of )?(\d+) ", r"\1 block ", text)
    text = re.sub(r"^(\d+)(?=[a-wyz]{3})(?!nth)", r"\1 ", text)
    text = _DIRECTION_FIRST.sub(r"\2 \1 ", text)
    text = _TRAILING_UNIT.sub(r"\1", _FLAT_AND_REST.sub(" ", text).strip())
    if (name := _NAME_FIRST.match(text)) and not re.search(rf"\b({_TYPES}|and|at)\b", name[0]):
        text = text[name.end() :]
    text, town = _without_town(text, following[0] if following else "")
    has_state = bool(town and _STATE_AND_ZIP.search(whole))
    numbers, block = None, None
    # In "42 St & 8 Ave" the leading number is the street's name.
    if (number := _LEADING_NUMBER.match(text)) and not re.match(
        r"\d{1,3} (st|street|ave?|avenue)\.?( [ns][ew])?( ?[&/@]| and |$)", text
    ):
        low, high, block = _numbers(number["first"][:9], (number["second"] or "")[:9], bool(number["block"]))
        numbers, text = (low, high), text[number.end() :]
    text = _TRAILING_LETTER.sub(r"\1", text)
    names = [_street(part, bool(numbers) and not index) for index, part in enumerate(_CROSSING.split(text))]
    streets = sorted(set(filter(None, names)))[:2]
    if not numbers and trailing and len(streets) == 1 and not re.search(r"\d", streets[0]):
        numbers = int(trailing[1]), int(trailing[1]) + (99 if trailing[2] else 0)
    # "And" may be part of a name, as in "100 Lewis and Clark Blvd".
    street = _street(re.split(r"[@/]| - ", text)[0], True) if len(streets) > 1 else "".join(streets)
    house = House(street, *numbers) if numbers and street else None
    return Address(tuple(streets), block if len(streets) == 1 else None, house, town, has_state)


def _without_town(text: str, after_comma: str) -> tuple[str, str]:
    """Splits the town from the text, and returns both.

    Words after the street are cut from the text only if a state ends them, since they may be part of its
    name.
    """
    town, after = after_comma, _AFTER_STREET.search(text)
    if after and (after["zip"] or after["town"].split()[-1].rstrip(".") not in STREET_TYPES | DIRECTIONS):
        town = after["town"]
        text = text[: after.start("town")] if _STATE.search(town) else text
    return text, _STATE.sub("", " ".join(re.findall(r"\b[^\W\d]+\b", town)))


def _numbers(first: str, second: str, said_block: bool) -> tuple[int, int, int | None]:
    """The lowest and highest house number that "12xx" or "1200" and "1299" can mean, and their block."""
    low, high = (int(first.replace("x", digit).replace("*", digit)) for digit in "09")
    if first.isdecimal() and second.isdecimal():
        other = int(second)
        if low <= other and (said_block or other - low <= 10 or len(first) == len(second) > 2):
            high = other
        else:  # "123-45" is one number, as in Queens; "5-1234" is a flat and a number
            low = high = 100 * low + other if len(second) == 2 else max(low, other)
    elif (said_block and low == high and not low % 100) or (not low and len(first) > 1 and first[0] == "0"):
        high = low + 99
    # Where numbers are low, streets are short and have no blocks.
    return low, high, low // 100 * 100 if low >= 100 or said_block or not first.isdecimal() else None


def readable(name: str) -> str:
    """Capitalise a name: "W 77TH ST" becomes "W 77th St"."""

    def word(match: re.Match[str]) -> str:
        text = match[0]
        if text in _CAPITALS or (re.search(r"\d", text) and not re.fullmatch(_ORDINAL, text)):
            return text.upper()
        if text in _SMALL_WORDS and match.start():
            return text
        return re.sub(r"^(Mc|O')(\w)", lambda prefix: prefix[1] + prefix[2].upper(), text.capitalize())

    return re.sub(r"[\w']+", word, name.lower())


@lru_cache(maxsize=100_000)
def _street(text: str, after_number: bool) -> str:
    """The street's name, capitalised and without digits that could be a house number; or "" if none is left.

    `after_number` says that a house number has already been taken from before it.
    """
    text = text.strip(" -.:;")
    kept = _NAME_NUMBER.search(text) or _BARE_STREET_NUMBER.match(text)
    kept = kept or (_NUMBERED_STREET.match(text) if after_number else None)
    before, number, after = (text[: kept.start()], kept[0], text[kept.end() :]) if kept else ("", "", text)
    if not kept:
        after = re.sub(r"^(\S*\d\S*\s+)+", "", after)
    # What follows a trailing house number is a flat, a postcode or a town.
    after = re.sub(r"\d.*", "", re.sub(r"(?<!\S)[^\s\d]{1,2}\d.*", "", after))
    name = " ".join((re.sub(r"\S*\d\S*", "", before) + number + after).split()).strip(" -:;")
    if name != text and name.rstrip(".") in STREET_TYPES:
        return ""  # the name itself had a digit, and is gone
    return readable(name) if re.search(r"[^\W\dx_]", name) and not is_placeholder(name) else ""
