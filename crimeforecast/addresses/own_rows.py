"""Places the rows that have only an address, using rows of the same source that also have a position.

Only rows known by a given day are used, so a backtest cannot look ahead. An address keeps the first position
found for it until more rows at that exact address are known, so that its incidents share one spot.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from crimeforecast.addresses.finder import Answer, Finder
from crimeforecast.addresses.gazetteer import Gazetteer, Miss
from crimeforecast.addresses.references import parsed_rows, spans_and_corners
from crimeforecast.addresses.street_names import parts_of

FIRST_ROWS = 5  # only an address's first rows are used; five are enough to outvote a geocoder's mistake
# A crossroads touches at most this many blocks and corners. A position that is given for more is a default
# point, where a geocoder puts what it cannot find, and is not used from then on.
MOST_PLACES = 8


@dataclass(frozen=True, eq=False)
class OwnRows:
    """A source's rows that have both an address and a position.

    `texts` holds the distinct addresses. `rows` has `address`, an index into `texts`; `x` and `y` in metres;
    and `since`, the number of the day from which the row was known. `in_blocks` says that the source rounds
    its house numbers down to their block.
    """

    texts: pd.Index
    rows: pd.DataFrame
    in_blocks: bool

    def find(self, address: np.ndarray, day: np.ndarray, finder: Finder) -> tuple[list[Answer], np.ndarray]:
        """Looks up each `address` (an index into `texts`) from the rows known on its `day`.

        Returns a list of answers, and for each given address the index of its answer in that list.
        """
        asked, asked_as = np.unique(_keys(address, day), return_inverse=True)
        address, day = asked >> 32, asked & 0xFFFFFFFF
        rows_before = np.searchsorted(
            np.sort(_keys(self.rows["address"], self.rows["since"])), asked, "right"
        )
        # The days on which an address has the same known rows form a run. They are looked up in order until
        # one is found, and the later days share that answer.
        starts = np.flatnonzero(np.diff(address, prepend=-1) | np.diff(rows_before, prepend=-1))
        texts, days, hashes = self.texts.take(address[starts]), day.tolist(), self._hashes(day).tolist()
        answers: list[Answer] = []
        answered = []
        for text, (start, end) in zip(texts.tolist(), pairwise([*starts.tolist(), len(asked)]), strict=True):
            for question in range(start, end):
                answer = finder.answer(
                    (text, self.in_blocks, hashes[question]), lambda: self._gazetteer, days[question]
                )
                answers.append(answer)
                answered.append(question)
                if not isinstance(answer, Miss) or answer in (Miss.NO_ADDRESS, Miss.NO_NUMBER):
                    break
        return answers, np.searchsorted(answered, asked_as, "right") - 1

    def _hashes(self, days: np.ndarray) -> np.ndarray:
        """A hash of the rows known by each day, under which `Finder` caches its answers.

        It is odd, so it is never the 0 that stands for the reference files.
        """
        rows = self.rows.sort_values("since")
        texts = pd.util.hash_array(self.texts.to_numpy(object), categorize=False)[rows["address"]]
        hashes = pd.util.hash_pandas_object(rows.assign(address=texts), index=False).to_numpy()
        totals = np.cumsum(np.append(np.uint64(0), hashes)).view(np.int64)
        return totals[np.searchsorted(rows["since"], days, "right")] | 1

    @cached_property
    def _gazetteer(self) -> Gazetteer:
        """The rows as a gazetteer. Each is used from `since` until its position proves a default point."""
        texts = pd.Series(self.texts.take(self.rows["address"]), self.rows.index)
        points = parsed_rows(texts).join(self.rows.drop(columns="address")).dropna(subset="street")
        if self.in_blocks:
            points["high"] += 99 * ((points["low"] == points["high"]) & (points["low"] % 100 == 0))
        points = points.sort_values(["since", "x", "y", "low", "street"]).assign(inside=True)
        keys = {name: parts_of(name).key for name in points["street"].unique()}
        places = points[["x", "y", "since"]].assign(
            key=points["street"].map(keys), block=points["low"] // 100
        )
        places = places.drop_duplicates(["x", "y", "key", "block"])
        defaults = places[places.groupby(["x", "y"]).cumcount() == MOST_PLACES].set_index(["x", "y"])["since"]
        points = points.join(defaults.rename("until").astype(float), on=["x", "y"]).fillna({"until": np.inf})
        return Gazetteer(*spans_and_corners(points), complete=False)


def first_rows(address: np.ndarray, day: np.ndarray) -> np.ndarray:
    """The indices of each address's earliest `FIRST_ROWS` rows, and of any others on the last one's day."""
    keys = _keys(address, day)
    ordered = np.sort(keys)
    starts = np.searchsorted(ordered, np.arange(address.max(initial=-1) + 2, dtype=np.int64) << 32)
    last = ordered[np.maximum(np.minimum(starts[:-1] + FIRST_ROWS, starts[1:]) - 1, 0)]
    return np.flatnonzero(keys <= last[address])


def _keys(address: np.ndarray | pd.Series, day: np.ndarray | pd.Series) -> np.ndarray:
    """Numbers that sort by address, in the high 32 bits, and then by day, in the low 32."""
    return np.asarray(address, np.int64) << 32 | np.asarray(day)
