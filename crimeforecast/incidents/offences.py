"""Classifies offence labels, and decides which of them a forecast counts.

A label such as "AGG ASSAULT - DV" goes in, with the user's corrections from `[offences]`. Out comes an
`Offence`: its category, and whether it is domestic or otherwise private. `Counted` then selects the labels of
one forecast. The words behind the categories are in `vocabulary`.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import IntFlag, auto
from fnmatch import fnmatchcase
from functools import lru_cache

import numpy as np
import pandas as pd

from crimeforecast.arrays import take_in_batches
from crimeforecast.config.forecast import Forecast
from crimeforecast.config.offences import Corrections, read_correction
from crimeforecast.incidents.vocabulary import vocabulary

# For each reason for which the default forecast leaves a label out: its name for readers, and why.
LEFT_OUT = {
    "police_activity": ("police activity", "it records where police already are"),
    "not_crime": ("reports of no crime", "it is no crime"),
    "crash": ("traffic crashes", "it is a crash, or leaving the scene of one, which is a matter of traffic"),
    "unfounded": ("unfounded reports", "the police found that no crime took place"),
    "sexual": ("sexual offences", "its places are often victims' homes"),
    "domestic": ("domestic offences", "it is domestic, so its places are victims' homes"),
}


class Mark(IntFlag):
    """A fact about a row that comes from another column, such as a flag for domestic violence.

    It is appended to the row's label as text, so that later steps need read only the label.
    """

    DOMESTIC = auto()
    SEXUAL = auto()
    STALKING = auto()
    UNFOUNDED = auto()


_MARK_WORDS = {
    Mark.DOMESTIC: "(marked domestic)",
    Mark.SEXUAL: "(marked sexual)",
    Mark.STALKING: "(marked harassment)",
    Mark.UNFOUNDED: "(marked unfounded)",
}


def with_marks(label: str | None, marks: Mark) -> str | None:
    """The label with the words of its marks appended, or None if there is neither."""
    return " ".join(filter(None, [label, *(_MARK_WORDS[mark] for mark in marks)])) or None


def split_marks(label: str | None) -> tuple[str, Mark]:
    """Undoes `with_marks`: returns the label's own words, and its marks."""
    label, marks = label or "", Mark(0)
    for mark, words in reversed(_MARK_WORDS.items()):
        if label.endswith(words):
            label, marks = label.removesuffix(words).strip(), marks | mark
    return label, marks


@dataclass(frozen=True)
class Offence:
    """What one label means."""

    category: str
    domestic: bool
    private: bool  # sexual or domestic, so that its address may be a victim's home
    stalking: bool  # stalking or harassment, which makes an address a home only where most reports are such
    left_out_as: str | None  # the key of `LEFT_OUT` under which the default forecast leaves it out
    evidence: str  # why it has this category, in words for the user


@lru_cache(maxsize=100_000)
def classify(label: str | None, corrections: Corrections = ()) -> Offence:
    """What a label means, given the user's `corrections`, which are pairs of a pattern and a category.

    Of the corrections that match, those that name a mark come first. Then one that equals the label wins, and
    otherwise the first. If none matches, the vocabulary decides. A mark on the label overrides the result,
    unless the chosen correction's pattern names that mark.
    """
    own, marks = split_marks(label)
    reading = vocabulary().read(own)
    category, domestic, evidence, crash = reading.category, reading.domestic, reading.evidence, reading.crash
    matching = [(pattern, value) for pattern, value in corrections if matches(label, pattern)]
    if matching:
        pattern, value = min(
            matching, key=lambda fit: (not split_marks(fit[0])[1], _plain(fit[0]) not in spellings(label))
        )
        category, says_domestic = read_correction(value)
        domestic, evidence, crash = (
            domestic if says_domestic is None else says_domestic,
            f'[offences] has "{pattern}"',
            False,
        )
        # "domestic" is lifted only by a correction that says "non-domestic".
        marks &= ~(split_marks(pattern)[1] & ~(Mark.DOMESTIC if says_domestic is None else Mark(0)))
    domestic = domestic or Mark.DOMESTIC in marks
    if Mark.SEXUAL in marks:
        category, evidence = "sexual", "another column says so"
    # A broad pattern can bring a rape into the count, but must not lift the care for its address.
    private = domestic or "sexual" in (category, reading.category)
    left_out_as = category if category in LEFT_OUT else "domestic" if domestic else None
    if Mark.UNFOUNDED in marks:
        category, left_out_as, evidence = "not_crime", "unfounded", "its status says so"
    elif crash and category == "not_crime":
        left_out_as = "crash"
    return Offence(
        category, domestic, private, reading.stalking or Mark.STALKING in marks, left_out_as, evidence
    )


def classify_all(labels: Iterable[str | None], corrections: Corrections = ()) -> pd.DataFrame:
    """A table with a row for each label, for the user to check.

    Its columns are `label`, `category`, `domestic`, `private`, `counted` (by default) and `why`.
    """
    rows = []
    for label in labels:
        offence = classify(label, corrections)
        reason = offence.left_out_as
        why = f"{offence.category}: {offence.evidence}"
        why += f"; left out because {LEFT_OUT[reason][1]}" if reason else ""
        rows.append((label, offence.category, offence.domestic, offence.private, not reason, why))
    return pd.DataFrame(rows, columns=["label", "category", "domestic", "private", "counted", "why"])


def labels_of(offences: pd.Categorical) -> list[str | None]:
    """The label of each code of a column. None comes last, so that a missing label's code, -1, finds it."""
    return [*offences.categories, None]


def categories_of(offences: pd.Categorical, corrections: Corrections) -> np.ndarray:
    """The category of each label, in the order of `labels_of`."""
    return np.array([classify(label, corrections).category for label in labels_of(offences)])


def matches(label: str | None, pattern: str) -> bool:
    """Whether a label equals a pattern or fits it as a glob, in any case, with or without its marks."""
    pattern = _plain(pattern)
    return any(form == pattern or fnmatchcase(form, pattern) for form in spellings(label))


@dataclass(frozen=True)
class Counted:
    """Which offence labels a forecast counts: those that match `patterns` or are in `categories`.

    With neither, it counts all but the `LEFT_OUT`. Nothing else affects the choice, so it is stored with each
    list, which can then be scored on the offences that it was issued for.
    """

    patterns: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    # Whether domestic offences count. If None, they do unless this is the default selection.
    domestic: bool | None = None
    corrections: Corrections = ()

    @classmethod
    def of(cls, forecast: Forecast, corrections: Corrections) -> "Counted":
        """The selection that a configured forecast asks for, with the `corrections` of `[offences]`."""
        patterns, categories = forecast.offences or (), forecast.categories or ()
        return cls(patterns, categories, domestic=forecast.domestic, corrections=corrections)

    @classmethod
    def from_json(cls, text: str) -> "Counted":
        stored = json.loads(text)
        return cls(
            patterns=tuple(stored.get("patterns", ())),
            categories=tuple(stored.get("categories", ())),
            domestic=stored.get("domestic"),
            corrections=tuple(map(tuple, stored.get("corrections", ()))),
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def is_default(self) -> bool:
        return not self.patterns and not self.categories

    def counts(self, label: str | None) -> bool:
        """Whether incidents with this label are counted."""
        offence = classify(label, self.corrections)
        with_domestic = not self.is_default if self.domestic is None else self.domestic
        if offence.domestic and not with_domestic:
            return False
        if self.is_default:
            return offence.category not in LEFT_OUT
        patterns = self.patterns
        if offence.left_out_as == "unfounded":  # "*assault*" asks for assaults, and this was none
            patterns = tuple(pattern for pattern in patterns if "unfounded" in _plain(pattern))
        return offence.category in self.categories or any(matches(label, glob) for glob in patterns)

    def labels(self, offences: pd.Categorical) -> list[str | None]:
        """The counted labels among a column's categories."""
        return [label for label in labels_of(offences) if self.counts(label)]

    def mask(self, offences: pd.Categorical) -> np.ndarray:
        """Which rows are counted."""
        return take_in_batches(_counted_labels(self, tuple(labels_of(offences))), offences.codes)

    def sensitive(self, offences: pd.Categorical) -> np.ndarray:
        """Which rows are of sexual or domestic offences, stalking or harassment."""
        read = [classify(label, self.corrections) for label in labels_of(offences)]
        return np.array([offence.private or offence.stalking for offence in read])[offences.codes]


@lru_cache(maxsize=16)
def _counted_labels(counted: Counted, labels: tuple[str | None, ...]) -> np.ndarray:
    """Whether each label is counted. It is cached, since a backtest asks again for each of its dates."""
    return np.array([counted.counts(label) for label in labels])


def spellings(label: str | None) -> tuple[str, str]:
    """The label in lower case, with its marks and without them."""
    return _plain(label), _plain(split_marks(label)[0])


def _plain(text: str | None) -> str:
    return (text or "").strip().casefold()
