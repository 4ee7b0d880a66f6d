"""Expected failures. The command line prints their message, never a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple


class CrimeForecastError(Exception):
    """Something went wrong that the user's input did not cause."""

    exit_status = 1


class InputError(CrimeForecastError):
    """The input or configuration is wrong. The message names the file, key or column, and the fix."""

    exit_status = 2


class HeldError(CrimeForecastError):
    """A delivery would damage the stored history. The run goes on without it."""


def held_because(fault: str, can_accept: bool) -> str:
    advice = " If that is right, accept it with `crimeforecast ingest --reconcile`." if can_accept else ""
    return f"{fault.rstrip('.')}.{advice}"


HELD, STALE, QUERY_FAILED = "held_delivery", "stale_feed", "query_failed"
FEW_PLACED = "few_placed"


def is_trouble(warning: dict) -> bool:
    """Such a row of `data_warnings` leads the briefing, fails `status`, and is mailed to the operator."""
    kind = warning["kind"]
    return kind in (HELD, STALE, QUERY_FAILED) or (kind == "renamed_column" and warning["stage"] == "pull")


class DataWarning(NamedTuple):
    """Something odd in the data that does not stop the work."""

    source: str | None
    kind: str
    message: str


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists them when none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    listed = list(by_lower_case.values())
    return f"Choose from: {', '.join(listed[:40])}{', ...' if len(listed) > 40 else ''}."
