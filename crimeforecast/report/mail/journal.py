"""Records every attempt to send, so that nothing is sent twice.

An attempt is written first to a journal file beside the store, and then to the table `mail_log`. Restoring an
older backup takes the table back in time, but not the journal. An attempt's outcome is "unknown" until the
server has answered.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from crimeforecast.store import MAIL_JOURNAL_FILE, RESTORED_ELSEWHERE
from crimeforecast.store.access import create_closed
from crimeforecast.store.database import Row, Store


def _journal(out: Path) -> Path:
    return out / MAIL_JOURNAL_FILE


def write_journal(out: Path, attempt: Row) -> None:
    """Append an attempt, a row of `mail_log`, to the journal in the output folder `out`."""
    _journal(out).parent.mkdir(parents=True, exist_ok=True)
    create_closed(_journal(out))
    with _journal(out).open("a", encoding="ascii") as file:
        # The line break comes first, so that a line torn by a power cut cannot swallow the next.
        file.write("\n" + json.dumps(attempt, default=str))
        file.flush()
        os.fsync(file.fileno())


def record(store: Store, out: Path, attempt: Row) -> None:
    """Write an attempt, or a later outcome of the same attempt, to the journal and to `mail_log`."""
    write_journal(out, attempt)
    _store(store, attempt)


def catch_up(store: Store, out: Path) -> None:
    """Copy into `mail_log` the attempts and outcomes that only the journal has."""
    stored = {(row["message_id"], str(row["attempted_at"])): row for row in store.records("mail_log")}
    for key, attempt in _journalled(out).items():
        if key not in stored or stored[key]["outcome"] == "unknown" != attempt["outcome"]:
            _store(store, attempt)


def has_a_gap(store: Store, out: Path) -> bool:
    """Whether the store came from another folder without its journal.

    There is then no telling what was mailed after the backup was made. So the caller records the mail that is
    due as "unknown" instead of sending it, and then calls `close_gap`.
    """
    if any(attempt.get("forecast") for attempt in _journalled(out).values()):
        return False
    mailed = any(row["forecast"] for row in store.records("mail_log"))
    return mailed or bool(store.fingerprint(RESTORED_ELSEWHERE))


def close_gap(store: Store, out: Path) -> None:
    """Starts this folder's journal from `mail_log`, so that later runs send their mail as usual."""
    for attempt in store.records("mail_log"):
        write_journal(out, attempt)
    store.set_fingerprint(RESTORED_ELSEWHERE, "")


def _journalled(out: Path) -> dict[tuple[str, str], Row]:
    attempts = {}
    for line in _journal(out).read_bytes().splitlines() if _journal(out).exists() else ():
        with suppress(ValueError):
            attempt = json.loads(line)
            attempts[attempt["message_id"], attempt["attempted_at"]] = attempt
    return attempts


def _store(store: Store, attempt: Row) -> None:
    with store.transaction():
        store.delete("mail_log", message_id=attempt["message_id"], attempted_at=str(attempt["attempted_at"]))
        store.insert("mail_log", **attempt)
