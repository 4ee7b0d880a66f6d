"""The rows of `data_warnings` as text: in full for analysts, and shortened for other readers."""

import re
from itertools import filterfalse

from crimeforecast.errors import FEW_PLACED, is_trouble
from crimeforecast.store.database import Row, Store

# Kinds that concern the configuration, and do not affect how the list should be read.
FOR_ANALYSTS = ("default_point", "no_places", "partial_demographics", "visits_not_read", "visits_unusable")
# Matches a sentence meant for the operator: one that names a command, or a table or key of the configuration.
INSTRUCTION = re.compile(r"`|\[[a-z]|\barea\.\w")


def data_warnings(store: Store) -> list[str]:
    """Every warning in full, once, with its source's name.

    Those about incidents that are not arriving come first, and then those about incidents with no position.
    """
    return _messages(store.records("data_warnings"))


def plain_warnings(store: Store) -> list[str]:
    """The warnings that affect the list, without the instructions for the operator."""
    return _without_instructions(
        [row for row in store.records("data_warnings") if row["kind"] not in FOR_ANALYSTS]
    )


def troubles(store: Store) -> list[str]:
    """Only the warnings that new incidents are not arriving. Daily pages would repeat the rest every day."""
    return _without_instructions(list(filter(is_trouble, store.records("data_warnings"))))


def _without_instructions(rows: list[Row]) -> list[str]:
    sentences = (re.split(r"(?<=\.) (?=[A-Z`\[])", message) for message in _messages(rows))
    return [" ".join([first, *filterfalse(INSTRUCTION.search, rest)]) for first, *rest in sentences]


def _messages(rows: list[Row]) -> list[str]:
    named = (
        row["message"] if (row["source"] or "") in row["message"] else f"{row['source']}: {row['message']}"
        for row in sorted(rows, key=lambda row: (is_trouble(row), row["kind"] == FEW_PLACED), reverse=True)
    )
    return list(dict.fromkeys(named))
