"""The analyst's own pages, under `internal/` in the output folder.

They may show single cases, so they are closed like the store, and lie outside `reports/`, which is
mailed, archived and shared. Nothing reads them back, so they can be deleted at any time.
"""

import shutil
from pathlib import Path

from crimeforecast.store.access import close_to_others, create_closed

FOLDER = "internal"


def write_internal_page(out: Path, name: str, html: str) -> Path:
    """Write or replace the page `name`, such as "morning.html", and return its path."""
    folder = out / FOLDER
    folder.mkdir(0o700, parents=True, exist_ok=True)
    close_to_others(folder)  # a copied folder may have lost its mode
    draft = folder / f".{name}.tmp"
    create_closed(draft)
    draft.write_text(html, encoding="utf-8")
    return draft.replace(folder / name)


def remove_internal_pages(out: Path) -> None:
    """Deletes all the pages. `forget` does this, since any of them may show an erased case."""
    if (out / FOLDER).exists():
        shutil.rmtree(out / FOLDER)
