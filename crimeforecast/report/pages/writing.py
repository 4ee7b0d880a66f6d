"""Writes pages so that, wherever the program is stopped, each is complete and its links work."""

import os
from collections.abc import Iterable
from pathlib import Path

from crimeforecast.errors import CrimeForecastError
from crimeforecast.report.pages.navigation import INDEX


def write_pages(folder: Path, pages: Iterable[tuple[str, str | bytes]]) -> None:
    """Write each (relative path, page) under a temporary name; only then give them their real names.

    New files come first, since nothing links to them yet, and an index last.
    """
    staged: dict[Path, Path] = {}
    try:
        for name, page in pages:
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            staged[target] = target.with_name(f".{target.name}.tmp")
            with staged[target].open("wb") as file:
                file.write(page.encode() if isinstance(page, str) else page)
                file.flush()
                os.fsync(file.fileno())
        for target in sorted(staged, key=lambda target: (target.name == INDEX, target.exists())):
            staged[target].replace(target)
    except OSError as error:
        raise CrimeForecastError(
            f"Could not write the reports in {folder}: {error.strerror}. The pages there are still whole. "
            "Once that is put right, `crimeforecast report` writes the new ones."
        ) from error
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
