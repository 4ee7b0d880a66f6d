"""Reduce an address to its street and hundred block, so that no label can point to a door.

Digits survive only where they are known to be harmless: a block, an ordinal ("77th"), a route ("Highway 40")
or a street named by a number ("Calle 45"). Any other word with a digit in it is dropped.
"""

import re
from dataclasses import dataclass

from crimeforecast.addresses.placeholders import is_placeholder

_STREET_TYPES = (
    "st|street|ave?|avenue|rd|road|blvd|boulevard|dr|drive|ln|lane|ct|court|pl|place|way|ter|terrace|"
    "pkwy|parkway|cir|circle"
)
_UNITS = (
    "apt|apartment|apto|apartamento|appt|unit|suite|ste|flat|room|rm|floor|fl|bldg|building|lot|trlr|"
    "trailer|spc|space|dept|depto|piso|whg|wohnung|box"
)
_FILLER = re.compile(r"^\s*(on or near|in front of|opposite|outside|rear of|near|at)\b|\(.*?(\)|$)| : .*")
_UNIT = re.compile(
    rf"\b(\d+(st|nd|rd|th)|ground|first|second|third|top) (floor|fl|flr)\b"
    rf"|\b({_UNITS})\b(?! ({_STREET_TYPES})\b)[.\s#:-]*(no\b[.\s]*)?"
    r"(\S*\d[^\s,]*( [a-z]$)?|[a-z]{1,2}(?=\s*(,|$))|[a-z](?=\s+\d))"
    r"|(#|\b(no|nr|num|nº|n°)\.?(?=\s*\d))\s*[^\s,]*(\s*-\s*[^\s,]+)?"
)
# These words are in no street's name, so all that follows them is a flat's, however it is written.
_FLAT_AND_REST = re.compile(r"(?<=\w)\.?[\s/-]+(apt|apartment|apto|appt|suite|unit(?! bl))\b[^&@,]*")
# A letter after the street is a flat's, unless it is a compass point or the name itself: "E Avenue B".
_TRAILING_UNIT = re.compile(
    rf"(\w\w (?:{_STREET_TYPES})\.?(?: [ns][ew]?| [ew])?) "
    rf"(?:[a-df-mo-rt-vx-z]$|(?:rear|upper|lower|bsmt|basement|{_UNITS})\b.*)"
)
_CROSSING = re.compile(r"\s*(?:&|@|\band\b|\bat\b|(?<!\d)/|/(?!\d)|\s/\s)\s*")
_NUMBER = r"(\d[\dx]*|x{2,})"
_LEADING = re.compile(
    rf"^{_NUMBER}(?:-?[a-z]\b)?(?:\s*(?:-|–|to)\s*{_NUMBER}[a-z]?\b)?(?:\s+\d/\d)?[\s,-]+"
    r"(?P<block>(?:block|blk|bl)\b\.?\s*(?:of\b)?)?"
)
_ORDINAL = r"\d+(?:st|nd|rd|th)"
_NAME_NUMBER = re.compile(
    rf"\b{_ORDINAL}\b"
    r"|^(?:[nsew] )?(?:(?:state|county|us) )?(?:highway|hwy|route|rte|interstate|i|us|sr|fm)[ -]?\d{1,4}\b"
    r"|^(?:calle|carrera|avenida|diagonal|transversal|cl|cr|cra|kr) \d{1,3}[a-z]?\b"
    r"|^[abm]\d{1,4}$"
)
# Some cities leave out the ordinal's ending: "1200 W 77 ST".
_BARE_STREET_NUMBER = re.compile(
    rf"^(?:(?:[ns][ew]?|[ew]|north|south|east|west)\.? )\d{{1,3}}(?= ({_STREET_TYPES})\b)"
    rf"|^\d{{1,3}}(?= (st|street|ave|avenue)\.?$)"
)
_CAPITALS = {"ne", "nw", "se", "sw", "nb", "sb", "eb", "wb", "us", "sr", "fm", "mlk", "jfk", "ii", "iii"}
_SMALL_WORDS = {"of", "the", "de", "del", "la", "du", "des", "van", "von", "der", "da", "do", "and"}


@dataclass(frozen=True)
class Address:
    streets: tuple[str, ...]  # two for an intersection; none if nothing usable is left
    block: int | None = None

    def __str__(self) -> str:
        streets = " & ".join(self.streets)
        return streets if self.block is None else f"{self.block or 'Unit'} block of {streets}"


def parse_address(text: str) -> Address:
    if is_placeholder(text):
        return Address(())
    text = _UNIT.sub(" ", _FILLER.sub(" ", text.lower().replace("\n", ",").replace("n/a", "")))
    parts = [" ".join(part.split()) for part in re.sub(r"^\W*(\d+[a-z]?)\s*,", r"\1 ", text).split(",")]
    parts = [part for part in parts if re.search(r"[^\W\d]", part)]
    if not parts:
        return Address(())
    # A building's name may come before the street, and the town after it.
    text = next((part for part in parts[:2] if re.search(rf"\w ({_STREET_TYPES})\b", part)), parts[0])
    text = re.sub(r"^unit (block|blk)\b", "0 block", text)
    text = re.sub(r"^(\d+)(?=[a-wyz]{3})", r"\1 ", text)
    text = _TRAILING_UNIT.sub(r"\1", _FLAT_AND_REST.sub(" ", text).strip())
    block = None
    if (number := _LEADING.match(text)) and not re.match(
        r"\d{1,3} (st|street|ave|avenue)\.?( ?[&/@]|$)", text
    ):
        block, text = int(number[1][:9].replace("x", "0")) // 100 * 100, text[number.end() :]
        if not block and not number["block"] and "x" not in number[1]:
            block = None  # where numbers are low, streets are short and have no blocks
    streets = sorted({street for part in _CROSSING.split(text) if (street := _street(part))})[:2]
    return Address(tuple(streets), block if len(streets) == 1 else None)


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


def _street(text: str) -> str:
    text = text.strip(" -.:;")
    kept = _NAME_NUMBER.search(text) or _BARE_STREET_NUMBER.match(text)
    before, number, after = (text[: kept.start()], kept[0], text[kept.end() :]) if kept else ("", "", text)
    if not kept:
        after = re.sub(r"^(\S*\d\S*\s+)+", "", after)
    # What follows a trailing house number is a flat, a postcode or a town.
    after = re.sub(r"\d.*", "", re.sub(r"(?<!\S)[^\s\d]{1,2}\d.*", "", after))
    name = " ".join((re.sub(r"\S*\d\S*", "", before) + number + after).split()).strip(" -:;")
    return readable(name) if re.search(r"[^\W\dx_]", name) and not is_placeholder(name) else ""
