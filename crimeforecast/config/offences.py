"""The categories of offence, and `[offences]`, which corrects how labels are put in them."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from crimeforecast.config.values import Strings
from crimeforecast.errors import suggest

# Each category's name in the configuration and the store, with the words that reports use for it.
CATEGORIES = {
    "homicide": "homicide",
    "sexual": "sexual offences",
    "robbery": "robbery",
    "assault": "assault",
    "burglary": "burglary",
    "vehicle_theft": "vehicle theft",
    "theft": "theft",
    "damage": "damage",
    "fraud": "fraud",
    "disorder": "disorder",
    "other_crime": "other crime",
    "police_activity": "police activity",
    "not_crime": "crashes and reports of no crime",
    "unknown": "labels of unknown kind",
}
NO_CRIMES = ("police_activity", "not_crime")
ALL_CRIME = "all_crime"  # stands for all the other categories together
_DOMESTIC = {"domestic": True, "non-domestic": False}


def read_correction(value: str) -> tuple[str, bool | None]:
    """Splits a value such as "domestic assault" into its category and True, False or None for domestic."""
    first, _, rest = value.partition(" ")
    return (rest, _DOMESTIC[first]) if first in _DOMESTIC and rest else (value, None)


def _check_category(name: str) -> None:
    if name not in CATEGORIES:
        raise ValueError(f"{name!r} is no category. {suggest(name, CATEGORIES)}")


def _known_categories(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        _check_category(name)
    return names


def _corrections(given: object) -> object:
    if isinstance(given, tuple):
        given = dict(given)
    if not isinstance(given, dict) or not all(isinstance(value, str) for value in given.values()):
        raise ValueError('under [offences], give each label in quotes, as in "AGG. BATT*" = "assault".')
    for value in given.values():
        _check_category(read_correction(value)[0])
    return tuple(given.items())


Categories = Annotated[Strings, AfterValidator(_known_categories)]
Corrections = Annotated[tuple[tuple[str, str], ...], BeforeValidator(_corrections)]
