"""The positions of written addresses, from references and from a source's own rows.

Answers are kept with what they rest on, so that a later night works only on what is new.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crimeforecast.addresses.gazetteer import Gazetteer, Miss
from crimeforecast.addresses.geometry import Point
from crimeforecast.addresses.parsing import Address, parse_address
from crimeforecast.addresses.references import Reference, gazetteer_of
from crimeforecast.grid import Grid
from crimeforecast.sources.positions import LON_LAT, project

ROUNDED_SHARE = 0.8  # of a source's house numbers are whole hundreds, if it gives only blocks
FEWEST_NUMBERS = 20  # to tell that
FEW_DOORS = 20  # house numbers

Answer = Point | Miss  # a position is in metres, along the axes of the grid's CRS
Question = tuple[str, bool, int]  # an address, `in_blocks`, and a hash of the own rows used, or 0


@dataclass(eq=False)
class Finder:
    """`read_references` is None without any. It is called only for an address that `earlier` lacks.

    `answers` collects all that was asked, to be the next night's `earlier`.
    """

    grid: Grid
    read_references: Callable[[], Sequence[Reference]] | None = None
    earlier: dict[Question, Answer] = field(default_factory=dict)
    answers: dict[Question, Answer] = field(default_factory=dict)

    def in_references(self, text: str, in_blocks: bool) -> Answer:
        return self.answer((text, in_blocks, 0), lambda: self._gazetteer)

    def answer(self, question: Question, gazetteer: Callable[[], Gazetteer], day: int = 0) -> Answer:
        known = self.answers.get(question) or self.earlier.get(question)
        self.answers[question] = known or gazetteer().find(address_of(*question[:2]), day)
        return self.answers[question]

    @cached_property
    def _gazetteer(self) -> Gazetteer:
        assert self.read_references
        return gazetteer_of(self.read_references(), self.grid.crs, self.grid)


def gives_blocks(texts: Sequence[str] | pd.Index) -> bool:
    """Whether a source writes "1200 Main St" for the 1200 block, judging by its distinct addresses."""
    series = pd.Series(texts, dtype="str")
    numbered, rounded = series.str.match(r"\d+ ").sum(), series.str.match(r"(\d*00|0) ").sum()
    return bool(numbered >= FEWEST_NUMBERS and rounded > ROUNDED_SHARE * numbered)


def address_of(text: str, in_blocks: bool) -> Address:
    """The parsed address. A house number of 0 is the first block, or else says that none is known."""
    address = parse_address(text)
    if not (house := address.house) or house.low != house.high or house.low % 100:
        return address
    if in_blocks:
        return replace(address, house=house._replace(high=house.low + 99))
    return address if house.low else replace(address, house=None)


def is_block(text: str, in_blocks: bool) -> bool:
    """Whether an address gives a stretch of street, and not a door or a few of them."""
    house = address_of(text, in_blocks).house
    return bool(house and house.high - house.low > FEW_DOORS)


def positions_of(answers: Sequence[Answer]) -> tuple[np.ndarray, np.ndarray]:
    """Their x and y, NaN for a miss."""
    points = [(np.nan, np.nan) if isinstance(answer, Miss) else answer for answer in answers]
    x, y = np.array(points, float).reshape(-1, 2).T
    return x, y


def lon_lat_of(texts: Sequence[str | None], references: Sequence[Reference]) -> tuple[np.ndarray, np.ndarray]:
    """The positions of addresses where no area is known yet. They are NaN where there is none."""
    code, distinct = pd.factorize(pd.Series(texts, dtype="str"))
    crs, in_blocks = references[0].crs, gives_blocks(distinct)
    gazetteer = gazetteer_of(references, crs)
    x, y = positions_of(
        [*(gazetteer.find(address_of(text, in_blocks)) for text in distinct), Miss.NO_ADDRESS]
    )
    lon, lat = project(x, y, crs, LON_LAT)
    return np.where(np.isnan(x), np.nan, lon)[code], np.where(np.isnan(x), np.nan, lat)[code]
