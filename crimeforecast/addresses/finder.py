"""Takes written addresses, and returns for each a position or the reason why it has none.

Reading the reference files and searching them is slow, so every answer is recorded together with the evidence
that it came from. The caller stores the answers, and a later night looks up only what is new.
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

# A source gives only blocks if it has this many numbered addresses, and over this share are whole hundreds.
MIN_NUMBERED_ADDRESSES, ROUNDED_SHARE = 20, 0.8
MAX_BUILDING_RANGE = 20  # a wider range of house numbers is a stretch of street, and not one building

Answer = Point | Miss  # a position is in metres, along the axes of the grid's CRS
# The address; whether its source gives only blocks; and a hash of the incident rows that were searched,
# which is 0 when the references were searched.
Question = tuple[str, bool, int]


@dataclass(eq=False)
class Finder:
    """Looks up addresses in an area, and caches the answers.

    `read_references` loads the reference files, and is None if there are none. `earlier` holds the answers of
    the last run, and the references are loaded only when an address is missing from it. `answers` collects
    every answer given in this run, to be the next run's `earlier`.
    """

    grid: Grid
    read_references: Callable[[], Sequence[Reference]] | None = None
    earlier: dict[Question, Answer] = field(default_factory=dict)
    answers: dict[Question, Answer] = field(default_factory=dict)

    def in_references(self, text: str, in_blocks: bool) -> Answer:
        """The position of an address according to the references. `in_blocks` is from `gives_blocks`."""
        return self.answer((text, in_blocks, 0), lambda: self._gazetteer)

    def answer(self, question: Question, gazetteer: Callable[[], Gazetteer], day: int = 0) -> Answer:
        """The cached answer, or else the one that `gazetteer()` gives from what was known on `day`.

        `day` is no part of the cache's key: the question's hash must stand for the rows known on that day.
        """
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
    return bool(numbered >= MIN_NUMBERED_ADDRESSES and rounded > ROUNDED_SHARE * numbered)


def address_of(text: str, in_blocks: bool) -> Address:
    """The parsed address, with a whole hundred widened to its block if the source gives only blocks.

    In such a source, house number 0 means the first block. In any other, it means that the number is unknown.
    """
    address = parse_address(text)
    if not (house := address.house) or house.low != house.high or house.low % 100:
        return address
    if in_blocks:
        return replace(address, house=house._replace(high=house.low + 99))
    return address if house.low else replace(address, house=None)


def is_block(text: str, in_blocks: bool) -> bool:
    """Whether an address gives a stretch of street, and not one building."""
    house = address_of(text, in_blocks).house
    return bool(house and house.high - house.low > MAX_BUILDING_RANGE)


def positions_of(answers: Sequence[Answer]) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of each answer, as two arrays. Both are NaN for a miss."""
    points = [(np.nan, np.nan) if isinstance(answer, Miss) else answer for answer in answers]
    x, y = np.array(points, float).reshape(-1, 2).T
    return x, y


def lon_lat_of(texts: Sequence[str | None], references: Sequence[Reference]) -> tuple[np.ndarray, np.ndarray]:
    """The longitude and latitude of each address, or NaN. It needs no grid, so `init` can use it."""
    code, distinct = pd.factorize(pd.Series(texts, dtype="str"))
    crs, in_blocks = references[0].crs, gives_blocks(distinct)
    gazetteer = gazetteer_of(references, crs)
    # A missing text has the code -1, which picks the miss that is added last.
    x, y = positions_of(
        [*(gazetteer.find(address_of(text, in_blocks)) for text in distinct), Miss.NO_ADDRESS]
    )
    lon, lat = project(x, y, crs, LON_LAT)
    return np.where(np.isnan(x), np.nan, lon)[code], np.where(np.isnan(x), np.nan, lat)[code]
