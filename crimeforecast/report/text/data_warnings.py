"""The warnings about the data, whole for analysts and in brief for those who only use the list."""

import re
from itertools import filterfalse

from crimeforecast.errors import FEW_PLACED, is_trouble
from crimeforecast.store.database import Row, Store

# These are about the set-up, and change nothing in how a list is to be read.
FOR_ANALYSTS = ("default_point", "no_places", "partial_demographics", "visits_not_read", "visits_unusable")
# A later sentence that names a command, a table of the configuration or one of its keys.
INSTRUCTION = re.compile(r"`|\[[a-z]|\barea\.\w")


def data_warnings(store: Store) -> list[str]:
    """Each message once, naming its source. Trouble comes first, and then a map that lacks many incidents."""
    return _messages(store.records("data_warnings"))


def plain_warnings(store: Store) -> list[str]:
    """Those that bear on the list, without the instructions for whoever runs the program."""
    return _plain([row for row in store.records("data_warnings") if row["kind"] not in FOR_ANALYSTS])


def troubles(store: Store) -> list[str]:
    """Only those that say that new incidents are missing, for a reader who would see the rest every day."""
    return _plain(list(filter(is_trouble, store.records("data_warnings"))))


def _plain(rows: list[Row]) -> list[str]:
    sentences = (re.split(r"(?<=\.) (?=[A-Z`\[])", message) for message in _messages(rows))
    return [" ".join([first, *filterfalse(INSTRUCTION.search, rest)]) for first, *rest in sentences]


def _messages(rows: list[Row]) -> list[str]:
    named = (
        row["message"] if (row["source"] or "") in row["message"] else f"{row['source']}: {row['message']}"
        for row in sorted(rows, key=lambda row: (is_trouble(row), row["kind"] == FEW_PLACED), reverse=True)
    )
    return list(dict.fromkeys(named))
