"""The `backup` command. It copies the working store, which holds all of an area's state, to one file."""

import os
import shutil
from pathlib import Path

from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.report.mail import journal
from crimeforecast.store import (
    PUBLISHED_FILE,
    STATE_FILE,
    locked,
    mark_as_backup,
    nothing_stored,
    open_state,
    remove_database,
)
from crimeforecast.store.access import create_closed

WAIT_FOR_RUN_SECONDS = 3600


def back_up(out: Path, file: Path, replace: bool = False) -> None:
    """Copy the store in `out` to `file`, once any run has ended. The file appears only when it is whole."""
    if not (out / STATE_FILE).exists():
        raise nothing_stored(out)
    if file.is_dir():
        raise InputError(f"{file} is a folder. Give the backup a file name, as in {file / 'backup.duckdb'}.")
    if file.resolve() in ((out / STATE_FILE).resolve(), (out / PUBLISHED_FILE).resolve()):
        raise InputError(f"{file} is the store itself. Give the backup another name.")
    if file.exists() and not replace:
        raise InputError(f"{file} exists. Give another name, or --replace.")
    draft = file.with_name(f".{file.name}.draft")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with locked(out, WAIT_FOR_RUN_SECONDS):
            with open_state(out) as store:
                journal.catch_up(store, out)
                store.connection.execute("CHECKPOINT")
            remove_database(draft)
            create_closed(draft)
            shutil.copyfile(out / STATE_FILE, draft)
        mark_as_backup(draft)
        with draft.open("r+b") as copy:
            os.fsync(copy.fileno())
        draft.replace(file)
    except OSError as error:
        raise CrimeForecastError(f"Could not write the backup {file}: {error.strerror}.") from error
    finally:
        remove_database(draft)
