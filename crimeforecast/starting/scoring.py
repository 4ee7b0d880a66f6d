"""Chooses a column for a key of the configuration, such as `offence`, by its values and then by its name.

Each candidate gets a score from 0 to 1: the share of rows for which its values would give what the key needs.
The latest rows count as much as all the rest, since the coming rows will be like them. The highest score
wins. Names only break ties, or rule out what values cannot: a victim's address looks like the scene's.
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
from crimeforecast.starting.names import columns_named, first_match, name_matches

SCORED_ROWS = 400  # rows are scored from all along the table, and as many again from the latest
_SUPERSEDED = r"\b(old|initial|original|cross|2)\b"

Candidate = TypeVar("Candidate")


def near_best(scores: Mapping[Candidate, float], margin: float) -> list[Candidate]:
    """The candidates within `margin` of the highest score, in their order."""
    highest = max(scores.values(), default=0)
    return [candidate for candidate, score in scores.items() if score >= highest - margin]


def in_the_past(times: np.ndarray) -> np.ndarray:
    """False for a missing time, and for one in the future, which is mistyped. A day is allowed for zones."""
    return times <= np.datetime64("now") + np.timedelta64(1, "D")


def scored_rows(times: np.ndarray) -> np.ndarray:
    """The indices of the rows on which scores are taken, given each row's time. Some may repeat."""
    past = np.flatnonzero(in_the_past(times))
    latest = past[np.argsort(times[past], kind="stable")][-min(SCORED_ROWS, len(past) // 5 + 1) :]
    parts = [part for part in (np.arange(len(times)), latest) if len(part)]
    return np.concatenate([part[np.arange(SCORED_ROWS) * len(part) // SCORED_ROWS] for part in parts])


@dataclass(frozen=True, eq=False)
class Column:
    """A candidate column, with summaries of its values."""

    table: RawTable
    name: str
    scored: np.ndarray  # as `scored_rows` gives them

    @cached_property
    def shares(self) -> pd.Series:
        """Each value's share of the scored rows. Blanks are left out, so the sum is the share filled."""
        return _rows_by_value(self.table, self.name, self.scored) / len(self.scored)

    @cached_property
    def rows(self) -> pd.Series:
        """The number of rows with each value, in the whole table."""
        return _rows_by_value(self.table, self.name, np.arange(len(self.table.rows)))

    @property
    def filled(self) -> float:
        return float(self.shares.sum())

    def score(self, value_score: Callable[[str], float]) -> float:
        """The mean over the scored rows of a function that gives a value 0 to 1. A blank scores 0."""
        return sum(float(value_score(value)) * share for value, share in self.shares.items())

    def share(self, pattern: str | re.Pattern) -> float:
        """Of the rows that are filled, those in which the pattern is found."""
        return self.score(lambda value: bool(re.search(pattern, value))) / (self.filled or 1)


@dataclass(frozen=True)
class ColumnRule:
    """How the column for one key of the configuration is chosen. The patterns are for column names."""

    score: Callable[[Column], float]
    names: tuple[str, ...]  # patterns of likely names, the best first
    never: str = "^$"  # a column whose name matches this is never chosen
    min_if_named: float = 0.1  # the score that a column needs if its name matches one of `names`
    min_otherwise: float = 0.6  # and if it does not; infinity means that the name must match
    margin: float = 0.05  # scores this close are a tie

    def candidates(self, columns: list[Column]) -> dict[Column, float]:
        """The columns that could serve, with their scores."""
        scores = {}
        for column in columns:
            is_named = first_match(column.name, self.names) < len(self.names)
            needed = self.min_if_named if is_named else self.min_otherwise
            if (
                needed <= 1
                and not name_matches(column.name, self.never)
                and (score := self.score(column)) >= needed
            ):
                scores[column] = score
        return scores

    def choose(self, columns: list[Column]) -> Column | None:
        """The best-named of the candidates whose scores tie for the highest, or None if there are none."""
        scores = self.candidates(columns)
        return min(
            near_best(scores, self.margin),
            key=lambda column: (
                name_matches(column.name, _SUPERSEDED),
                first_match(column.name, self.names),
                -scores[column],
            ),
            default=None,
        )


def columns_of(table: RawTable, times: np.ndarray | None = None) -> list[Column]:
    """Every column but geometry and other bytes. With the rows' `times`, the latest rows weigh more."""
    scored = scored_rows(np.full(len(table.rows), np.datetime64("NaT", "us")) if times is None else times)
    return [Column(table, name, scored) for name in columns_named(table)]


def _rows_by_value(table: RawTable, name: str, rows: np.ndarray) -> pd.Series:
    counts = labels(table.rows[name].take(rows)).to_pandas().value_counts()
    counts.index = counts.index.astype(str)
    return counts[(counts > 0) & ~counts.index.str.lower().isin(BLANK_WORDS)]
