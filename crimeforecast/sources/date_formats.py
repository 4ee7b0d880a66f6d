"""Takes the text of one date, time of day or month, and works out how it is written.

Users need then give no format. `dates.py` uses the formats found here to parse whole columns quickly.
"""

import math
import re
from functools import cache
from importlib import resources

DAY_START = r"^([0-9]+:[0-9][^/-]* )?"  # a time may come first
YEAR_LAST = DAY_START + r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}"
_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_TIME = (
    r"\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?"
    r"(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?"
)
_STAMP = re.compile(rf"(?P<day>.+?)(?:(?P<gap>,? +|[T:]){_TIME})?")
_TIME_FIRST = re.compile(rf"{_TIME}(?P<gap>,? +)(?P<day>.+)")
_CLOCK = re.compile(r"(?:^|[ T])(\d\d?)[:h](\d\d)(?::(\d\d))?(?:\.\d+)? ?([ap])?", re.IGNORECASE)
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])", "[0-3][0-9]"
_DIGITS_ONLY = {
    f"{_YEAR}{_MONTH}": "%Y%m",
    f"{_YEAR}{_MONTH}{_DAY}": "%Y%m%d",
    rf"{_YEAR}{_MONTH}{_DAY}\d{{4}}": "%Y%m%d%H%M",
    rf"{_YEAR}{_MONTH}{_DAY}\d{{6}}": "%Y%m%d%H%M%S",
}
# Maps the shapes of a date's words to their `strptime` letters. In a shape, Y is four digits, n is one or
# two, b is a month's name, and a is a weekday's. So "3 Jan 2024" is "nbY", and is read as %d %b %Y.
_FIELDS = {
    "Ynn": "Ymd", "Ybn": "Ybd", "nbY": "dbY", "nbn": "dby", "bnY": "bdY", "anbY": "adbY", "abnY": "abdY",
    "Yn": "Ym", "nY": "mY", "bY": "bY", "Yb": "Yb",
}  # fmt: skip


def format_of(text: str, day_first: bool = False) -> str | None:
    """The `strptime` format of a date, with its time and zone if it has them; None for other text.

    `day_first` says how to take a date such as 01/02/2024. The format is DuckDB's, which has %n for
    nanoseconds.
    """
    stamp = (_TIME_FIRST.fullmatch(text) or _STAMP.fullmatch(text)) if len(text) < 60 else None
    day = stamp and _day_format(stamp["day"], day_first)
    if not stamp or not day or not stamp["gap"]:
        return day or None
    clock = "%I:%M" if stamp["half"] else "%H:%M"
    clock += ":%S" if stamp["seconds"] else ""
    clock += (".%n" if len(stamp["fraction"]) > 7 else ".%f") if stamp["fraction"] else ""
    half = re.sub(r"\w+", "%p", stamp["half"] or "")
    zone = re.sub("[+-].*", "%z", stamp["zone"] or "")
    if stamp.re is _TIME_FIRST:
        return clock + half + zone + stamp["gap"] + day
    return day + stamp["gap"] + clock + half + zone


def count_date_like(texts: list[str]) -> int:
    """How many of the texts look like dates. Bare digits do not count, since they may be any number."""
    return sum(bool(format_of(text)) and not text.isdigit() for text in texts)


def _day_format(text: str, day_first: bool) -> str | None:
    if text.isdigit():
        return next((form for pattern, form in _DIGITS_ONLY.items() if re.fullmatch(pattern, text)), None)
    pieces = re.split(r"([-/., ]+)", text)
    words = pieces[::2]
    both = "dm" if day_first else "md"
    fields = (_FIELDS | {"nnY": both + "Y", "nnn": both + "y"}).get("".join(map(_shape_of, words)))
    if not fields:
        return None
    pieces[::2] = [
        "%" + (field.upper() if word.isalpha() and len(word) > 3 else field)
        for word, field in zip(words, fields, strict=True)
    ]
    return "".join(pieces)


def _shape_of(word: str) -> str:
    if word.isdigit():
        return {1: "n", 2: "n", 4: "Y"}.get(len(word), "?")
    if re.fullmatch(r"(mon|tue|wed|thu|fri|sat|sun)([a-z]*day)?", word.lower()):
        return "a"
    return "?" if math.isnan(month_number(word)) else "b"


def month_number(text: str) -> float:
    """The number of a month, from digits or from its English name; NaN for any other text."""
    if re.fullmatch(r"\d\d?(\.0+)?", text):
        return float(text)
    named = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(text.lower()))
    return next(named, math.nan) if len(text) >= 3 else math.nan


def clock_seconds(texts: list[str]) -> list[float]:
    """Seconds since midnight, for the distinct values of a column of times; NaN where there is none.

    Bare numbers are fractions of a day, hours, HHMM or HHMMSS, whichever the column as a whole suits.
    """
    numbers = {text: float(text) for text in texts if re.fullmatch(r"\d{1,6}(\.\d+)?", text)}
    if any(text.isdigit() and number > 24 for text, number in numbers.items()):
        # A spreadsheet may write 2230 with a thousands separator.
        grouped = (text for text in texts if re.fullmatch(r"\d{1,3}\W\d{3}", text))
        numbers |= {text: float(re.sub(r"\W", "", text)) for text in grouped}
    ordered = sorted(numbers.values())
    high = ordered[int(0.9 * len(ordered))] if ordered else 0

    def seconds(text: str) -> float:
        if clock := _CLOCK.search(text):
            hour = int(clock[1]) % 12 + 12 * (clock[4] in "pP") if clock[4] else int(clock[1])
            return _valid_seconds(hour, int(clock[2]), int(clock[3] or 0))
        if text not in numbers:
            return math.nan
        if high <= 24:
            return min(round(numbers[text] * (86400 if high < 1 else 3600)), 86399)
        digits = int(numbers[text]) * (100 if high <= 2400 else 1)
        return _valid_seconds(digits // 10000, digits // 100 % 100, digits % 100)

    return [seconds(text) for text in texts]


def _valid_seconds(hour: int, minute: int, second: int) -> float:
    return hour * 3600 + minute * 60 + second if hour < 24 and minute < 60 and second < 60 else math.nan


@cache
def in_united_states(timezone: str) -> bool:
    """Whether the time zone is one of the United States', where the month is written before the day."""
    zones = (resources.files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
    return timezone.startswith("US/") or timezone in re.findall(r"^US\t\S+\t(\S+)", zones, re.MULTILINE)
