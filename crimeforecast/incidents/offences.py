"""What kind of offence a label names, and which labels a forecast counts."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import IntFlag, auto
from fnmatch import fnmatchcase
from functools import lru_cache

import numpy as np
import pandas as pd

from crimeforecast.arrays import looked_up
from crimeforecast.config.forecast import Forecast
from crimeforecast.config.offences import Corrections, read_correction
from crimeforecast.incidents.vocabulary import vocabulary

# What the default forecast leaves out: what readers call it, and why.
LEFT_OUT = {
    "police_activity": ("police activity", "it records where police already are"),
    "not_crime": ("reports of no crime", "it is no crime"),
    "crash": ("traffic crashes", "it is a crash, or leaving the scene of one, which is a matter of traffic"),
    "unfounded": ("unfounded reports", "the police found that no crime took place"),
    "sexual": ("sexual offences", "its places are often victims' homes"),
    "domestic": ("domestic offences", "it is domestic, so its places are victims' homes"),
}


class Mark(IntFlag):
    """What another column says of a row. It is written after the row's label, which later steps read."""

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
    return " ".join(filter(None, [label, *(_MARK_WORDS[mark] for mark in marks)])) or None


def split_marks(label: str | None) -> tuple[str, Mark]:
    """A label's own words, and its marks."""
    label, marks = label or "", Mark(0)
    for mark, words in reversed(_MARK_WORDS.items()):
        if label.endswith(words):
            label, marks = label.removesuffix(words).strip(), marks | mark
    return label, marks


@dataclass(frozen=True)
class Offence:
    category: str
    domestic: bool
    private: bool  # sexual or domestic, so that its address may be a victim's home
    stalking: bool  # or harassment, which makes an address a home only where most reports are such
    left_out_as: str | None  # the key of `LEFT_OUT` under which the default forecast leaves it out
    evidence: str  # for the category


@lru_cache(maxsize=100_000)
def classify(label: str | None, corrections: Corrections = ()) -> Offence:
    """A correction that spells the label out comes first, then the first that fits, then the vocabulary.

    A mark outranks all three, except for a correction that names the mark.
    """
    own, marks = split_marks(label)
    reading = vocabulary().read(own)
    category, domestic, evidence, crash = reading.category, reading.domestic, reading.evidence, reading.crash
    fitting = [(pattern, value) for pattern, value in corrections if matches(label, pattern)]
    if fitting:
        pattern, value = min(
            fitting, key=lambda fit: (not split_marks(fit[0])[1], _plain(fit[0]) not in _forms(label))
        )
        category, said = read_correction(value)
        domestic, evidence, crash = domestic if said is None else said, f'[offences] has "{pattern}"', False
        # "domestic" is lifted only by a correction that says "non-domestic".
        marks &= ~(split_marks(pattern)[1] & ~(Mark.DOMESTIC if said is None else Mark(0)))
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
    """A row a label: `label`, `category`, `domestic`, `private`, `counted` (by default) and `why`."""
    rows = []
    for label in labels:
        offence = classify(label, corrections)
        reason = offence.left_out_as
        why = f"{offence.category}: {offence.evidence}"
        why += f"; left out because {LEFT_OUT[reason][1]}" if reason else ""
        rows.append((label, offence.category, offence.domestic, offence.private, not reason, why))
    return pd.DataFrame(rows, columns=["label", "category", "domestic", "private", "counted", "why"])


def labels_of(offences: pd.Categorical) -> list[str | None]:
    """The labels by code. None comes last, where the code of a missing label, -1, finds it."""
    return [*offences.categories, None]


def categories_of(offences: pd.Categorical, corrections: Corrections) -> np.ndarray:
    """By code, as `labels_of`."""
    return np.array([classify(label, corrections).category for label in labels_of(offences)])


def matches(label: str | None, pattern: str) -> bool:
    """A pattern is a label or a glob, in any case. It need not have the label's marks."""
    pattern = _plain(pattern)
    return any(form == pattern or fnmatchcase(form, pattern) for form in _forms(label))


@dataclass(frozen=True)
class Counted:
    """What a forecast counts: the labels that fit a pattern or are of a category, or else the default.

    It is all that decides this, so a list that is stored with it can be scored as it was issued.
    """

    patterns: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    domestic: bool | None = None  # unless this is given, only the default leaves domestic offences out
    corrections: Corrections = ()

    @classmethod
    def of(cls, forecast: Forecast, corrections: Corrections) -> "Counted":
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
        return [label for label in labels_of(offences) if self.counts(label)]

    def mask(self, offences: pd.Categorical) -> np.ndarray:
        """Which rows are counted."""
        return looked_up(_counted_labels(self, tuple(labels_of(offences))), offences.codes)

    def sensitive(self, offences: pd.Categorical) -> np.ndarray:
        """Which rows are of sexual or domestic offences, stalking or harassment."""
        read = [classify(label, self.corrections) for label in labels_of(offences)]
        return np.array([offence.private or offence.stalking for offence in read])[offences.codes]


@lru_cache(maxsize=16)
def _counted_labels(counted: Counted, labels: tuple[str | None, ...]) -> np.ndarray:
    """A backtest asks the same for each of its dates."""
    return np.array([counted.counts(label) for label in labels])


def _forms(label: str | None) -> tuple[str, str]:
    """With its marks and without."""
    return _plain(label), _plain(split_marks(label)[0])


def _plain(text: str | None) -> str:
    return (text or "").strip().casefold()
