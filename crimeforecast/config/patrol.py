"""`[patrol]`: the plans that each nightly run makes."""

from typing import Annotated

from pydantic import Field

from crimeforecast.config.email import Mailboxes
from crimeforecast.config.shifts import Shifts
from crimeforecast.config.values import Table
from crimeforecast.errors import InputError, suggest

SHORTEST_STOP, LONGEST_STOP = 10, 16  # minutes
MOST_CARS = 50  # in one plan; with more, planning would be slow

_Count = Annotated[int, Field(ge=0, le=MOST_CARS, strict=True)]
Cars = _Count | dict[str, _Count]


class Patrol(Table):
    cars: Cars = Field(
        description="The cars of each district on each shift: a number, or one for each shift to plan, as in "
        "`{ evening = 2, night = 3 }`."
    )
    minutes: int = Field(description="Each car's free minutes in a shift, travel included.")
    districts: dict[str, Cars] = Field({}, description="Other `cars` for some districts, by name.")
    forecast: str | None = Field(None, description="The forecast to plan by, if there are several.")
    to: Mailboxes = Field((), description="Who gets every district's plans, besides each district's readers.")

    def cars_on(self, shift: str, district: str | None) -> int:
        """The number of cars to plan for on a shift in a district, or in the whole area given None."""
        by_name = {name.casefold(): cars for name, cars in self.districts.items()}
        cars = by_name.get((district or "").casefold(), self.cars)
        if isinstance(cars, int):
            return cars
        return sum(count for name, count in cars.items() if name.casefold() == shift.casefold())

    def check(self, shifts: Shifts, forecasts: list[str]) -> None:
        """Raises `ValueError` unless the table agrees with the shifts and the names of the forecasts."""
        try:
            for cars in (self.cars, *self.districts.values()):
                for shift in range(len(shifts)) if isinstance(cars, int) else map(shifts.index, cars):
                    check_duty(1, self.minutes, shifts.ends[shift] - shifts.starts[shift])
        except InputError as error:
            raise ValueError(f"patrol: {error}") from None
        if self.forecast is None and len(forecasts) > 1:
            raise ValueError(f"patrol.forecast: name the forecast to plan by. {suggest('', forecasts)}")
        if self.forecast not in (None, *forecasts):
            raise ValueError(
                f"patrol.forecast: there is no {self.forecast!r}. {suggest(str(self.forecast), forecasts)}"
            )


def check_duty(cars: int, minutes: int, shift_minutes: int) -> None:
    """Raises `InputError` unless a plan can be made for the cars, each free for `minutes` of a shift."""
    if not 1 <= cars <= MOST_CARS:
        raise InputError(f"A plan needs 1 to {MOST_CARS} cars, not {cars}.")
    if minutes < SHORTEST_STOP:
        raise InputError(f"{minutes} minutes are too few: the shortest stop takes {SHORTEST_STOP}.")
    if minutes > shift_minutes:
        raise InputError(
            f"{minutes} minutes do not fit in a shift of {shift_minutes}. Give one car's, not the sum."
        )
