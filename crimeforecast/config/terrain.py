"""`[forecast.terrain]`: the groups of places, and how nearness to them is measured."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from crimeforecast.config.values import Length, Lengths, Name, Strings, Table

MAX_GROUPS = 60
MAX_LENGTHS = 8
SHORTEST_M, LONGEST_M = 10, 5000


class Terrain(Table):
    groups: dict[Name, Strings] | None = Field(
        default=None,
        max_length=MAX_GROUPS,
        description='Classes of place by group, as in `{ alcohol = ["bar", "pub"] }`; by default each '
        "class is one.",
    )
    min_places: int = Field(
        default=20, ge=1, description="Without `groups`, the fewest places that make a class a group."
    )
    distances: Lengths = Field(
        default=(Length(100, "m"), Length(200, "m"), Length(400, "m")),
        description="Each gives a yes or no: a place is this close to the cell's centre.",
    )
    bandwidths: Lengths = Field(
        default=(Length(150, "m"), Length(400, "m")),
        description="Each gives places a square km, under a Gaussian kernel of this standard deviation.",
    )
    bands: Literal["nested", "disjoint"] = Field(
        default="nested",
        description="Whether `distances` all start at zero, or each where the last one ends.",
    )

    @field_validator("distances", "bandwidths")
    @classmethod
    def _ascending(cls, lengths: tuple[Length, ...]) -> tuple[Length, ...]:
        by_metres = {length.metres: length for length in lengths}
        if len(by_metres) > MAX_LENGTHS or not all(SHORTEST_M <= metres <= LONGEST_M for metres in by_metres):
            raise ValueError(
                f"give at most {MAX_LENGTHS} lengths, each from {SHORTEST_M} m to {LONGEST_M} m."
            )
        return tuple(by_metres[metres] for metres in sorted(by_metres))

    @model_validator(mode="after")
    def _something_to_measure(self) -> Self:
        if not self.distances and not self.bandwidths:
            raise ValueError("give at least one length in distances or bandwidths.")
        for group, classes in (self.groups or {}).items():
            if not classes:
                raise ValueError(f"group {group!r} is empty. List its classes of place, or remove it.")
        return self
