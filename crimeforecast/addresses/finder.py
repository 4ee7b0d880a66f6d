"""The positions of written addresses, from references and from a source's own rows."""

from collections.abc import Callable, Iterable, MutableMapping, Sequence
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


@dataclass(eq=False)
class References:
    """An area's references. `read` is called only once an address is asked for that `answers` lacks.

    `answers` has a position in metres, or a miss, for each address and whether its number is a block's.
    """

    read: Callable[[], Sequence[Reference]]
    grid: Grid
    answers: MutableMapping[tuple[str, bool], Point | Miss] = field(default_factory=dict)

    @cached_property
    def gazetteer(self) -> Gazetteer:
        return gazetteer_of(self.read(), self.grid.crs, self.grid)

    def find(self, text: str, in_blocks: bool = False) -> Point | Miss:
        if (text, in_blocks) not in self.answers:
            self.answers[text, in_blocks] = self.gazetteer.find(address_of(text, in_blocks))
        return self.answers[text, in_blocks]


def gives_blocks(texts: Iterable[str]) -> bool:
    """Whether a source writes "1200 Main St" for the 1200 block, judging by its distinct addresses."""
    digits = pd.Series(texts, dtype="str").str.extract(r"^(\d{1,6}) ", expand=False).dropna()
    return len(digits) >= FEWEST_NUMBERS and bool((digits.astype(int) % 100 == 0).mean() > ROUNDED_SHARE)


def address_of(text: str, in_blocks: bool) -> Address:
    """The parsed address. A house number of 0 is the first block, or else says that none is known."""
    address = parse_address(text)
    if not (house := address.house) or house.low != house.high or house.low % 100:
        return address
    if in_blocks:
        return replace(address, house=house._replace(high=house.low + 99))
    return address if house.low else replace(address, house=None)


def lon_lat_of(texts: Sequence[str | None], references: Sequence[Reference]) -> tuple[np.ndarray, np.ndarray]:
    """The positions of addresses where no area is known yet. They are NaN where there is none."""
    code, distinct = pd.factorize(pd.Series(texts, dtype="str"))
    crs, in_blocks = references[0].crs, gives_blocks(distinct)
    gazetteer = gazetteer_of(references, crs)
    found = [gazetteer.find(address_of(text, in_blocks)) for text in distinct]
    x, y = np.array(
        [(np.nan, np.nan) if isinstance(own, Miss) else own for own in [*found, Miss.NO_ADDRESS]]
    ).T
    lon, lat = project(x, y, crs, LON_LAT)
    return np.where(np.isnan(x), np.nan, lon)[code], np.where(np.isnan(x), np.nan, lat)[code]
