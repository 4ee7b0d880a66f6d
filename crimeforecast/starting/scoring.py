"""The one way in which a column is chosen for a key of the configuration.

Each candidate gets a score from 0 to 1: the share of rows for which its values would give what the key needs.
The latest rows count as much as all the rest, since the coming rows will be like them. The highest score
wins, and names only break ties, or rule out what values cannot: a victim's address looks like the scene's.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import BLANK_WORDS, labels
from crimeforecast.starting.names import first_fit, named, says

JUDGED_ROWS = 400  # from all along the table, and as many again of the latest
_SUPERSEDED = r"\b(old|initial|original|cross|2)\b"

Candidate = TypeVar("Candidate")


def tied(scores: Mapping[Candidate, float], margin: float) -> list[Candidate]:
    """The candidates within `margin` of the highest score, in their order."""
    highest = max(scores.values(), default=0)
    return [candidate for candidate, score in scores.items() if score >= highest - margin]


def in_the_past(times: np.ndarray) -> np.ndarray:
    """False for a missing time, and for one in the future, which is mistyped. A day is allowed for zones."""
    return times <= np.datetime64("now") + np.timedelta64(1, "D")


def judged_rows(times: np.ndarray) -> np.ndarray:
    """The positions of the rows on which scores are taken, given each row's time. Some repeat."""
    past = np.flatnonzero(in_the_past(times))
    latest = past[np.argsort(times[past], kind="stable")][-min(JUDGED_ROWS, len(past) // 5 + 1) :]
    parts = [part for part in (np.arange(len(times)), latest) if len(part)]
    return np.concatenate([part[np.arange(JUDGED_ROWS) * len(part) // JUDGED_ROWS] for part in parts])


@dataclass(frozen=True, eq=False)
class Column:
    table: RawTable
    name: str
    judged: np.ndarray  # as `judged_rows` gives them

    @cached_property
    def shares(self) -> pd.Series:
        """Each value's share of the judged rows. Blanks are left out, so the sum is the share filled."""
        return _rows_by_value(self.table, self.name, self.judged) / len(self.judged)

    @cached_property
    def rows(self) -> pd.Series:
        """Each value's rows in the whole table."""
        return _rows_by_value(self.table, self.name, np.arange(len(self.table.rows)))

    @property
    def filled(self) -> float:
        return float(self.shares.sum())

    def score(self, worth: Callable[[str], float]) -> float:
        """The mean worth of a row's value, from 0 to 1. A blank is worth nothing."""
        return sum(float(worth(value)) * share for value, share in self.shares.items())

    def share(self, pattern: str | re.Pattern) -> float:
        """Of the rows that are filled, those in which the pattern is found."""
        return self.score(lambda value: bool(re.search(pattern, value))) / (self.filled or 1)


@dataclass(frozen=True)
class Key:
    """How a key's column is chosen. The patterns are for names, as `column_words` gives them."""

    score: Callable[[Column], float]
    names: tuple[str, ...]  # the better come first
    never: str = "^$"
    least_named: float = 0.1  # the score that a column needs if its name fits
    least_unnamed: float = 0.6  # and if it does not
    margin: float = 0.05  # scores this close are a tie

    def candidates(self, columns: list[Column]) -> dict[Column, float]:
        """The columns that could serve, with their scores."""
        scores = {}
        for column in columns:
            is_named = first_fit(column.name, self.names) < len(self.names)
            least = self.least_named if is_named else self.least_unnamed
            if least <= 1 and not says(column.name, self.never) and (score := self.score(column)) >= least:
                scores[column] = score
        return scores

    def choose(self, columns: list[Column]) -> Column | None:
        scores = self.candidates(columns)
        return min(
            tied(scores, self.margin),
            key=lambda own: (says(own.name, _SUPERSEDED), first_fit(own.name, self.names), -scores[own]),
            default=None,
        )


def columns_of(table: RawTable, times: np.ndarray | None = None) -> list[Column]:
    """All but geometry and other bytes. `times` are the rows', where those are known."""
    judged = judged_rows(np.full(len(table.rows), np.datetime64("NaT", "us")) if times is None else times)
    return [Column(table, name, judged) for name in named(table)]


def _rows_by_value(table: RawTable, name: str, rows: np.ndarray) -> pd.Series:
    counts = labels(table.rows[name].take(rows)).to_pandas().value_counts()
    counts.index = counts.index.astype(str)
    return counts[(counts > 0) & ~counts.index.str.lower().isin(BLANK_WORDS)]
