"""Takes the name of a column of dates or times, and says which event in a case's life it records.

An export may have a dozen dates, and only the names tell the offence's from the report's or the last edit's.
"""

from enum import IntEnum

from crimeforecast.starting.names import name_matches

_HAPPENED = (
    r"occ|ocorr|ocurr|start|begin|\b(from|fr|first)\b|event|incident|offen[cs]e|crime|commit|hecho|\b[tf]ato?"
    r"|\bfaits?\b"
)
_REPORTED = (
    r"report|\brpt|rptd|\brept?\b|receiv|\brecd\b|\bcall|notif|\bcoded|denuncia|comunica|signale|plainte"
    r"|declar|\b(registro|enregistrement)\b"
)
_CREATED = r"creat|enter|entry|queue|regist|record"
_RESPONSE = r"dispatch|arriv|scene|route|assign|respon"
_ENDED = r"\b(end\w*|to|thru|until|latest|hasta|fin|found|fnd|possible|2)\b"
_BOOKKEEPING = (
    r"upd|edit|modif|chang|revis|\bsupp|load|\b(db|etl|dob)\b|birth|nacim|clear|clos|complet|approv|review|arrest"
    r"|book|extract|export|refresh|publish|status|dispos|outcome|recover|court|\blast\b"
)
_LAST_OCCURRENCE = "last.*occ|occ.*last"


class Event(IntEnum):
    """What a date can record, from the best date for an incident to the worst."""

    HAPPENED = 0
    UNSTATED = 1  # the name, such as "Date", does not say
    REPORTED = 2
    CREATED = 3
    RESPONSE = 4
    BOOKKEEPING = 5  # an edit, an arrest, a birth or anything else that does not date the offence


def event_of(name: str) -> Event:
    """The event that a column's name suggests. If several patterns match, the first listed here wins."""
    events = {
        _LAST_OCCURRENCE: Event.HAPPENED,
        _BOOKKEEPING: Event.BOOKKEEPING,
        _RESPONSE: Event.RESPONSE,
        _REPORTED: Event.REPORTED,
        _CREATED: Event.CREATED,
        _HAPPENED: Event.HAPPENED,
    }
    return next((event for pattern, event in events.items() if name_matches(name, pattern)), Event.UNSTATED)


def is_an_end(name: str) -> bool:
    """Whether the name marks the end of a span of time, as "Date To" and "Last Occurrence" do."""
    return name_matches(name, f"{_ENDED}|{_LAST_OCCURRENCE}")
