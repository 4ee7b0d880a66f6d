"""The expected failures, and the warnings about data that do not stop the work.

The command line prints an expected failure's message without a traceback, and exits with its `exit_status`.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple


class CrimeForecastError(Exception):
    """An expected failure. It is raised directly when the user's input is not the cause."""

    exit_status = 1


class InputError(CrimeForecastError):
    """The input or configuration is wrong. The message names the file, key or column, and the fix."""

    exit_status = 2


class HeldError(CrimeForecastError):
    """A delivery would damage the stored history, so it is held back and the run goes on without it."""


def held_message(fault: str, can_accept: bool) -> str:
    """The message for a held delivery: its `fault` and, if the user can accept it anyway, how to."""
    advice = " If that is right, accept it with `crimeforecast ingest --reconcile`." if can_accept else ""
    return f"{fault.rstrip('.')}.{advice}"


# Kinds of `DataWarning` that other code looks for.
HELD, STALE, QUERY_FAILED = "held_delivery", "stale_feed", "query_failed"
FEW_PLACED = "few_placed"


def is_trouble(warning: dict) -> bool:
    """Whether a row of `data_warnings` means that new incidents are not arriving.

    Such a warning comes first in the briefing, makes `status` fail, and is mailed to the operator.
    """
    kind = warning["kind"]
    return kind in (HELD, STALE, QUERY_FAILED) or (kind == "renamed_column" and warning["stage"] == "pull")


class DataWarning(NamedTuple):
    """Something odd in the data that does not stop the work."""

    source: str | None
    kind: str
    message: str


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence for an error message: the choice most like the misspelt `name`, or else all the choices."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    listed = list(by_lower_case.values())
    return f"Choose from: {', '.join(listed[:40])}{', ...' if len(listed) > 40 else ''}."
