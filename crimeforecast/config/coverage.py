"""`[[coverage]]`: the user's own word on whether the data is complete on some days.

The program otherwise judges gaps and falls from the counts alone. These entries override that judgement.
"""

from datetime import date, timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from crimeforecast.config.values import NameOrNumber, Strings, Table
from crimeforecast.periods import Period


class Override(Table):
    """One `[[coverage]]` entry."""

    treat_as: Literal["missing", "complete", "new_level"] = Field(
        description="Whether these days' rows are `missing`, are `complete` as they stand, or begin a "
        "`new_level` to which earlier counts are scaled."
    )
    first_day: date = Field(description="The first day that this is true of.")
    last_day: date | None = Field(None, description="The last such day; without it, it still holds.")
    district: NameOrNumber | None = Field(None, description="The one district that this is true of.")
    offences: Strings | None = Field(None, description="Globs of the only offence labels that it is true of.")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.last_day and self.last_day < self.first_day:
            raise ValueError("last_day is before first_day.")
        if self.last_day and self.treat_as == "new_level":
            raise ValueError("a new level has no end. Remove last_day.")
        if self.district and self.offences:
            raise ValueError("give district or offences, not both.")
        return self

    def period(self, as_of: date) -> Period:
        """The entry's days before `as_of`. The period is empty if there are none."""
        end = self.last_day + timedelta(1) if self.last_day and self.last_day < as_of else as_of
        return Period(min(self.first_day, end), end)
