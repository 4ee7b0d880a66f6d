"""Expands a configured path or glob into files, and hashes their content.

The hash lets a run skip a source whose files have not changed.
"""

import glob
import hashlib
import re
from pathlib import Path

from crimeforecast.errors import InputError

_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")
_POLICE_UK_SIDE_TABLE = re.compile(r"\d{4}-\d\d-.+-(outcomes|stop-and-search)")


def matching_files(path: Path) -> list[Path]:
    """The file itself, or a glob's matches in order of name."""
    if path.is_file():
        return [path]
    # Folders that exist are taken as they are, even with brackets in their names.
    folder = next(parent for parent in path.absolute().parents if parent.is_dir())
    pattern = str(path.absolute().relative_to(folder))
    found = [folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True))]  # noqa: PTH207
    # Excel leaves a ~$ file beside each open workbook.
    if files := [file for file in found if file.is_file() and not file.name.startswith("~$")]:
        return without_side_tables(files)
    raise InputError(f"There is no file {path}. Check the path; it is relative to the configuration.")


def without_side_tables(files: list[Path]) -> list[Path]:
    """The files, less the tables of outcomes and searches that data.police.uk puts beside its crimes."""
    if any(file.stem.endswith("-street") for file in files):
        return [file for file in files if not _POLICE_UK_SIDE_TABLE.fullmatch(file.stem)]
    return files


def content_digest(path: Path) -> str:
    """A hash of the content of the path's files, with a shapefile's other parts. Names do not enter it."""
    digest = hashlib.sha256()
    for file in matching_files(path):
        parts = [file]
        if file.suffix.lower() == ".shp":
            beside = file.parent.glob(f"{glob.escape(file.stem)}.*")
            parts += sorted(part for part in beside if part.suffix.lower() in _SHAPEFILE_PARTS)
        for part in parts:
            with part.open("rb") as content:
                digest.update(ascii(part.suffix).encode() + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
