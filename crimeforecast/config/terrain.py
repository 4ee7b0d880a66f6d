"""`[forecast.terrain]`: the groups of places, and how nearness to them is measured."""

from typing import Literal

from crimeforecast.config.values import Length, LengthValue, Strings, Table


class Terrain(Table):
    groups: dict[str, Strings] | None = None
    distances: tuple[LengthValue, ...] = (Length(100, "m"), Length(200, "m"), Length(400, "m"))
    bandwidths: tuple[LengthValue, ...] = (Length(150, "m"), Length(400, "m"))
    bands: Literal["nested", "disjoint"] = "nested"
