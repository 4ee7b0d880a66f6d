"""The record of what was sent, which keeps anything from being sent twice.

Each attempt goes first to a journal beside the store and then to `mail_log`. Restoring an older backup
rewinds the table but not the journal.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from crimeforecast.store.database import Store

Attempt = dict[str, Any]  # a row of `mail_log`


def _journal(out: Path) -> Path:
    return out / "mail" / "journal.jsonl"


def write_journal(out: Path, attempt: Attempt) -> None:
    _journal(out).parent.mkdir(parents=True, exist_ok=True)
    with _journal(out).open("a", encoding="ascii") as file:
        # The line break comes first, so that a line torn by a power cut cannot swallow the next.
        file.write("\n" + json.dumps(attempt, default=str))
        file.flush()
        os.fsync(file.fileno())


def record(store: Store, out: Path, attempt: Attempt) -> None:
    """Log an attempt, or a later outcome of one."""
    write_journal(out, attempt)
    _store(store, attempt)


def catch_up(store: Store, out: Path) -> None:
    """Bring into `mail_log` what only the journal knows."""
    if not _journal(out).exists():
        return
    journalled = {}
    for line in _journal(out).read_bytes().splitlines():
        with suppress(ValueError):
            attempt = json.loads(line)
            journalled[attempt["message_id"], attempt["attempted_at"]] = attempt
    stored = {(row["message_id"], str(row["attempted_at"])): row for row in store.records("mail_log")}
    for key, attempt in journalled.items():
        if key not in stored or stored[key]["outcome"] == "unknown" != attempt["outcome"]:
            _store(store, attempt)


def outcomes(store: Store, message_id: str) -> set[str]:
    return {row["outcome"] for row in store.records("mail_log", message_id=message_id)}


def _store(store: Store, attempt: Attempt) -> None:
    with store.transaction():
        store.delete("mail_log", message_id=attempt["message_id"], attempted_at=str(attempt["attempted_at"]))
        store.insert("mail_log", **attempt)
