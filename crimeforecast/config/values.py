"""The base class of every configuration table, and the types of value that keys share.

Each type takes a value as people write it, such as "150 m" or one string in place of a list, and raises
`ValueError` with an example if it is wrong.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import time
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from crimeforecast.errors import suggest
from crimeforecast.periods import Duration

CLOCK = r"(\d\d?):(\d\d)(?::00)?"  # a bare TOML time has seconds
FOOT_M = 0.3048
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")  # a secret may go to these unencrypted
_METRES_IN = {"m": 1.0, "km": 1000.0, "ft": FOOT_M, "mi": 5280 * FOOT_M}


class Table(BaseModel):
    """A TOML table. It cannot change, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key in known:
                continue
            if re.search("password|token|secret|api_?key", key, re.IGNORECASE):
                raise ValueError(f"remove {key!r}: secrets come from the environment only.")
            raise ValueError(f"unknown key {key!r}. {suggest(key, known)}")
        return given


@dataclass(frozen=True)
class Length:
    """A distance in the unit in which the user gave it, so that it can be shown that way again."""

    amount: float
    unit: str

    @classmethod
    def parse(cls, given: object) -> "Length":
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(m|km|ft|mi)", str(given).strip().lower())
        if not match:
            raise ValueError(
                f'{given!r} is no length. Give a number and a unit (m, km, ft, mi), as in "150 m".'
            )
        return cls(float(match[1]), match[2])

    def __str__(self) -> str:
        return f"{self.amount:.10g} {self.unit}"

    @property
    def metres(self) -> float:
        return self.amount * _METRES_IN[self.unit]

    def in_crs_units(self, unit_m: float) -> float:
        """The length in a CRS whose unit is `unit_m` metres.

        In a CRS of feet, `ft` is that CRS's own foot.
        """
        if self.unit == "ft" and abs(unit_m - FOOT_M) < 1e-4:
            return self.amount
        return self.metres / unit_m


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."), path.expanduser())


def valid_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 100:
        raise ValueError("a name is 1 to 100 characters on one line.")
    return name


def time_of_day(given: object) -> time:
    """Parses a time such as "03:30", or a bare TOML time. Raises `ValueError` for anything else."""
    if match := re.fullmatch(CLOCK, str(given).strip()):
        with suppress(ValueError):
            return time(int(match[1]), int(match[2]))
    raise ValueError(f'{str(given)!r} is no time of day. Use the 24-hour clock, as in "03:30".')


def variable_name(name: str) -> str:
    """Returns the name of an environment variable unchanged, or raises `ValueError` without quoting it."""
    # Few secrets match this pattern, so one that is pasted here by mistake is refused.
    if not re.fullmatch(r"(?![0-9A-F]{16})[A-Z][A-Z0-9_]*", name):
        raise ValueError(
            'give the name of an environment variable, in capitals, as in "CITY_TOKEN", not the secret.'
        )
    return name


def as_list(given: object) -> object:
    """Lets a single value stand for a list of one."""
    return [given] if isinstance(given, str | int | float) else given


def _number_as_text(given: object) -> object:
    return str(given) if isinstance(given, int | float) else given


Name = Annotated[str, AfterValidator(valid_name)]
NameOrNumber = Annotated[Name, BeforeValidator(_number_as_text)]  # districts are often numbers
VariableName = Annotated[str, AfterValidator(variable_name)]
RelativePath = Annotated[Path, AfterValidator(_from_config_folder)]
Strings = Annotated[tuple[str, ...], BeforeValidator(as_list)]
LengthValue = Annotated[Length, PlainValidator(Length.parse), PlainSerializer(str)]
Lengths = Annotated[tuple[LengthValue, ...], BeforeValidator(as_list)]
DurationValue = Annotated[
    Duration, PlainValidator(lambda given: Duration.parse(str(given))), PlainSerializer(str)
]
