"""What the name of a column of dates or times says that they are of."""

from enum import IntEnum

from crimeforecast.starting.names import says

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
    """In order of how well it dates an incident."""

    HAPPENED = 0
    UNSAID = 1
    REPORTED = 2
    CREATED = 3
    RESPONSE = 4
    BOOKKEEPING = 5


def event_of(name: str) -> Event:
    events = {
        _LAST_OCCURRENCE: Event.HAPPENED,
        _BOOKKEEPING: Event.BOOKKEEPING,
        _RESPONSE: Event.RESPONSE,
        _REPORTED: Event.REPORTED,
        _CREATED: Event.CREATED,
        _HAPPENED: Event.HAPPENED,
    }
    return next((event for pattern, event in events.items() if says(name, pattern)), Event.UNSAID)


def is_an_end(name: str) -> bool:
    return says(name, f"{_ENDED}|{_LAST_OCCURRENCE}")
