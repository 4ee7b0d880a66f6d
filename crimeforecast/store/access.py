"""Sets the permissions of the stores and their work files, so that other accounts cannot read them.

They hold every incident's address. Reports and exports hold none, and keep the permissions that the
account's umask gives them.
"""

import logging
import os
import shutil
from pathlib import Path

from crimeforecast.errors import InputError

log = logging.getLogger(__name__)


def close_to_others(path: Path, group_may_read: bool = False) -> None:
    """Removes other accounts' permissions from a file or folder, if it exists. It does nothing on Windows."""
    allowed = 0o740 if group_may_read else 0o700
    if os.name == "posix" and path.exists() and (mode := path.stat().st_mode & 0o777) & ~allowed:
        try:
            path.chmod(mode & allowed)
        except PermissionError:
            log.warning("Other accounts can read %s, and only its owner can change that", path)


def create_closed(file: Path) -> None:
    """Creates an empty file that only this account can open.

    It must be closed before it is filled, since whoever has opened a file can go on reading it.
    """
    file.touch(0o600)
    close_to_others(file)


def work_folder(out: Path) -> Path:
    """A closed folder for drafts and caches. DuckDB leaves the files that it creates open to all."""
    folder = out / ".work"
    # Not mkdir(0o700): on Windows, the published store would then stay its owner's alone when moved out.
    folder.mkdir(exist_ok=True)
    close_to_others(folder)
    return folder


def make_read_only(file: Path, group: str | None) -> None:
    """Makes a file readable only by its owner and any `group`, and writable by nobody."""
    if group:
        try:
            shutil.chown(file, group=group)
        except (LookupError, PermissionError):
            raise InputError(
                f"output.sql_readers: {group!r} is not a group of the account that runs crimeforecast. "
                "Add the account to it and log in again, or remove the key. On Windows, set the folder's "
                "permissions instead."
            ) from None
    file.chmod(0o440 if group else 0o400)
