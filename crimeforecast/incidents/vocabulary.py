"""Reads an offence label, such as "BURG-RESID", and says which category it is in and which words show that.

The rules are data, in `vocabulary.toml`, whose opening lines explain them. `offences.classify` adds the
user's corrections.
"""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

LONGEST_LABEL = 300  # characters that are read; what is longer is a narrative
# "Fire, not arson" is no arson. "No" is not among these, since "no license" is about a license.
NEGATIONS = (" not", " non", " except", " excluding", " other than")


@dataclass(frozen=True)
class Wording:
    """One rule. It fits a text that has one of `phrases`, one of any `together_with`, and none of `unless`.

    Each phrase is padded like `Vocabulary.text`, so that matching is a search for a substring.
    """

    phrases: tuple[str, ...]
    together_with: tuple[str, ...]
    unless: tuple[str, ...]
    crash: bool = False

    @classmethod
    def read(cls, table: dict[str, str]) -> "Wording":
        def padded(key: str, before: str = "", after: str = "") -> tuple[str, ...]:
            phrases = (f" {before}{phrase}{after} " for phrase in _listed(table.get(key, "")))
            return tuple(phrase.removesuffix("* ") for phrase in phrases)

        phrases = padded("words") + padded("begins", "^ ") + padded("whole", "^ ", " $")
        return cls(phrases, together_with=padded("with"), unless=padded("unless"), crash="crash" in table)

    def find(self, text: str) -> str | None:
        """The words of `text` that make the rule fit, in quotes, or None if it does not fit."""
        found = _first(self.phrases, text)
        if not found or _first(self.unless, text):
            return None
        if not self.together_with:
            return f'"{found}"'
        other = _first(self.together_with, text)
        return other and f'"{found}" with "{other}"'


class Reading(NamedTuple):
    """What the vocabulary alone says of a label."""

    category: str
    domestic: bool
    stalking: bool  # or harassment
    crash: bool
    evidence: str  # what shows the category


class Vocabulary:
    def __init__(self, tables: dict) -> None:
        self.rules = [(table["category"], Wording.read(table)) for table in tables["rule"]]
        self.domestic = Wording.read(tables["domestic"])
        self.stalking = Wording.read(tables["stalking"])
        self.codes = {code: name for name, codes in tables["codes"].items() for code in _listed(codes)}
        self._standard_words = list(tables["spellings"])
        groups = ("|".join(_listed(others)).replace("*", r"\w*") for others in tables["spellings"].values())
        self._spellings = re.compile(rf"\b(?:({')|('.join(groups)}))\b")

    def text(self, label: str) -> str:
        """The label in lower case and standard spellings, without accents, between "^" and "$"."""
        letters = unicodedata.normalize("NFKD", label[:LONGEST_LABEL])
        plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
        plain = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", plain).replace("&", " and ")
        words = " ".join(re.findall(r"[^\W_]+", plain.casefold()))
        words = self._spellings.sub(lambda match: self._standard_words[(match.lastindex or 0) - 1], words)
        return f" ^ {words} $ "

    def read(self, label: str) -> Reading:
        text = self.text(label)
        category, evidence, crash = self._category(text) if label else ("unknown", "it has no label", False)
        domestic, stalking = (bool(wording.find(text)) for wording in (self.domestic, self.stalking))
        return Reading(category, domestic, stalking, crash, evidence)

    def _category(self, text: str) -> tuple[str, str, bool]:
        """The category, the evidence for it, and whether the rule that fits is one for crashes."""
        for category, rule in self.rules:
            if words := rule.find(text):
                return category, f"it says {words}", rule.crash
        if (code := text.split()[1]) in self.codes:
            return self.codes[code], f"NIBRS code {code.upper()}", False
        return "unknown", "the vocabulary has none of its words", False


@cache
def vocabulary() -> Vocabulary:
    """The packaged vocabulary, which is read once."""
    return Vocabulary(tomllib.loads((files(__package__) / "vocabulary.toml").read_text(encoding="utf-8")))


def _listed(phrases: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in phrases.split(",") if phrase.strip()]


def _first(phrases: tuple[str, ...], text: str) -> str | None:
    """The words of `text` that match one of `phrases`, tried in order, or None.

    A phrase is skipped if one of the `NEGATIONS` stands just before its first occurrence.
    """
    for phrase in phrases:
        start = text.find(phrase)
        if start >= 0 and not text.endswith(NEGATIONS, 0, start):
            return text[start : text.index(" ", start + len(phrase) - 1)].strip(" ^$")
    return None
