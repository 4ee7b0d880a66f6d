"""What kind of offence a label names, and which labels a forecast counts."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

import numpy as np
import pandas as pd

from crimeforecast.config.forecast import Forecast
from crimeforecast.config.offences import Corrections, read_correction
from crimeforecast.incidents.vocabulary import vocabulary

# What the default forecast leaves out, and why.
LEFT_OUT = {
    "police_activity": "it records where police already are",
    "not_crime": "it is no crime",
    "sexual": "its places are often victims' homes",
    "domestic": "it is domestic, so its places are victims' homes",
}
# Ends the label of a row that the feed marks as domestic, so that all that follows need only read labels.
DOMESTIC_MARK = "(marked domestic)"


@dataclass(frozen=True)
class Offence:
    category: str
    domestic: bool
    private: bool  # sexual or domestic, so that its address may be a victim's home
    evidence: str  # for the category

    @property
    def left_out_as(self) -> str | None:
        """The key of `LEFT_OUT` under which the default forecast leaves it out."""
        if self.category in LEFT_OUT:
            return self.category
        return "domestic" if self.domestic else None


@lru_cache(maxsize=100_000)
def classify(label: str | None, corrections: Corrections = ()) -> Offence:
    """A correction that spells the label out comes first, then the first that fits, then the vocabulary."""
    unmarked = (label or "").removesuffix(DOMESTIC_MARK).strip()
    category, domestic, evidence = vocabulary().read(unmarked)
    # A broad pattern can bring a rape into the count, but must not lift the care for its address.
    sexual = category == "sexual"
    fitting = [(pattern, value) for pattern, value in corrections if matches(label, pattern)]
    if fitting:
        pattern, value = min(fitting, key=lambda correction: _plain(correction[0]) != _plain(unmarked))
        category, said = read_correction(value)
        domestic, evidence = domestic if said is None else said, f'[offences] has "{pattern}"'
    domestic = domestic or (label or "").endswith(DOMESTIC_MARK)
    return Offence(category, domestic, sexual or domestic or category == "sexual", evidence)


def classify_all(labels: Iterable[str | None], corrections: Corrections = ()) -> pd.DataFrame:
    """A row a label: `label`, `category`, `domestic`, `private`, `counted` (by default) and `why`."""
    rows = []
    for label in labels:
        offence = classify(label, corrections)
        reason = offence.left_out_as
        why = f"{offence.category}: {offence.evidence}"
        why += f"; left out because {LEFT_OUT[reason]}" if reason else ""
        rows.append((label, offence.category, offence.domestic, offence.private, not reason, why))
    return pd.DataFrame(rows, columns=["label", "category", "domestic", "private", "counted", "why"])


def labels_of(offences: pd.Categorical) -> list[str | None]:
    """The labels by code. None comes last, where the code of a missing label, -1, finds it."""
    return [*offences.categories, None]


def categories_of(offences: pd.Categorical, corrections: Corrections) -> np.ndarray:
    """By code, as `labels_of`."""
    return np.array([classify(label, corrections).category for label in labels_of(offences)])


def matches(label: str | None, pattern: str) -> bool:
    """A pattern is a label or a glob, in any case. It need not have the `DOMESTIC_MARK`."""
    label, pattern = _plain(label), _plain(pattern)
    forms = (label, label.removesuffix(DOMESTIC_MARK).strip())
    return any(form == pattern or fnmatchcase(form, pattern) for form in forms)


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
        return offence.category in self.categories or any(matches(label, glob) for glob in self.patterns)

    def labels(self, offences: pd.Categorical) -> list[str | None]:
        return [label for label in labels_of(offences) if self.counts(label)]

    def mask(self, offences: pd.Categorical) -> np.ndarray:
        """Which rows are counted."""
        return _counted_labels(self, tuple(labels_of(offences))).take(offences.codes)

    def private(self, offences: pd.Categorical) -> np.ndarray:
        """Which rows are of sexual or domestic offences."""
        by_code = [classify(label, self.corrections).private for label in labels_of(offences)]
        return np.array(by_code)[offences.codes]


@lru_cache(maxsize=16)
def _counted_labels(counted: Counted, labels: tuple[str | None, ...]) -> np.ndarray:
    """A backtest asks the same for each of its dates."""
    return np.array([counted.counts(label) for label in labels])


def _plain(text: str | None) -> str:
    return (text or "").strip().casefold()
