"""The archive: a permanent copy of each issued briefing, and of all pages at a year's end.

The pages are kept, compressed, in the working store. `reports/archive/` is written from there, so a backup of
the store holds the archive too.
"""

import gzip
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from crimeforecast.report.cached_store import CachedStore
from crimeforecast.report.formats import day, last_day
from crimeforecast.report.maps.base_map import BaseMap
from crimeforecast.report.names import page_name
from crimeforecast.report.pages.briefing import Briefings
from crimeforecast.report.pages.render import marked_as_kept
from crimeforecast.report.pages.writing import write_pages
from crimeforecast.report.text.trial_rota import trial_suffix
from crimeforecast.store.database import Store

TABLE = "private.kept_reports"
# Says whether the list is still in force: the only text that is updated on disk.
STATUS_SENTENCE = re.compile(r'(?<=<b id="standing">)[^<]*')
# The name under which the store keeps, as JSON, the status sentences that were last written to disk.
STATUS_FINGERPRINT = "standings of the kept lists"
GZIP_LEVEL = 2  # at the usual 6, compression would take a fifth of the time spent on reports


@dataclass(frozen=True)
class KeptReport:
    path: str  # relative to reports/, with forward slashes
    html: str


def keep_briefing(store: Store, out: Path, forecast: str, district: str | None) -> KeptReport:
    """Today's briefing as it is archived, for mailing. It is archived and written under `out` if need be.

    One is made for each list, district and as-of date, and another whenever the list's trials change.
    """
    [summary] = store.records("forecast_summary", forecast=forecast)
    path = _briefing_path(store, summary, district)
    if not store.records(TABLE, path=path):
        _keep_briefings(Briefings(BaseMap(CachedStore(store)), forecast), [district])
    restore(store, out)
    return KeptReport(path, _kept_page(store, path))


def keep_issued(store: Store, briefings: Briefings, districts: list[str | None]) -> None:
    """Archive the briefings of the list in force, for the `districts` that have none of that list yet.

    A district of None is the whole area. Only the store is changed: `restore` writes the files.
    """
    issued = briefings.summary["list_id"]
    done = {kept["district"] for kept in kept_reports(store) if kept["list_id"] == issued}
    _keep_briefings(briefings, [district for district in districts if district not in done])


def keep_year_end(store: Store, pages: dict[str, str]) -> None:
    """Archive a whole set of pages, once for each as-of date and newest list."""
    newest = max(store.records("forecast_summary"), key=lambda summary: summary["list_id"])
    folder = f"archive/{newest['as_of']}-year-end-{newest['list_id']}"
    if not store.records(TABLE, path=f"{folder}/index.html"):
        content = _compressed(marked_as_kept(page, newest["as_of"]) for page in pages.values())
        rows = pa.table({"path": [f"{folder}/{name}" for name in pages], "content": content})
        store.append(TABLE, rows, kind="year_end", as_of=newest["as_of"], replay=newest["replay"])


def kept_reports(store: Store) -> list[dict[str, Any]]:
    """A row for each archived page, newest first, without its content."""
    return store.records("private.kept_report_list")


def revise_kept_reports(store: Store, revised: Callable[[str], str | None]) -> int:
    """For `forget`: replace each page's HTML with `revised(html)`, or delete the page if that is None.

    Only the store is changed, and not the files. Returns how many pages were replaced or deleted.
    """
    changed = 0
    for kept in kept_reports(store):
        page = _kept_page(store, kept["path"])
        if (new := revised(page)) != page:
            changed += 1
            store.delete(TABLE, path=kept["path"])
            if new is not None:
                store.insert(TABLE, **kept, content=_compressed([new])[0])
    return changed


def restore(store: Store, out: Path) -> None:
    """Write under `out` each archived page whose file is missing, or whose list's status has changed."""
    statuses, written = _statuses(store), json.loads(store.fingerprint(STATUS_FINGERPRINT) or "{}")

    def due() -> Iterator[tuple[str, str]]:
        for kept in kept_reports(store):
            status, path = statuses.get(str(kept["list_id"])), kept["path"]
            if status != written.get(str(kept["list_id"])) or not (out / "reports" / path).exists():
                page = _kept_page(store, path)
                yield path, STATUS_SENTENCE.sub(status, page, count=1) if status else page

    write_pages(out / "reports", due())
    if statuses != written:
        store.set_fingerprint(STATUS_FINGERPRINT, json.dumps(statuses))


def _statuses(store: Store) -> dict[str, str]:
    """A sentence on whether each list is in force, by list id."""
    lists, statuses = store.records("hotspot_lists"), {}
    in_force = {summary["list_id"] for summary in store.records("forecast_summary")}
    replaced_on = {issued["previous_list_id"]: issued["period_start"] for issued in lists}
    for issued in lists:
        if issued["withdrawn_on"]:
            sentence = f"Its list was withdrawn on {day(issued['withdrawn_on'])}, and must not be used."
        elif issued["replay"]:
            sentence = "Its list is a replay, and was never in force."
        elif issued["list_id"] in in_force:
            sentence = f"Its list is in force, up to {last_day(issued['period_end'])} at the latest."
        elif next_day := replaced_on.get(issued["list_id"]):
            sentence = f"Its list is no longer in force: the next one began on {day(next_day)}."
        else:
            sentence = "Its list is no longer in force."
        statuses[str(issued["list_id"])] = sentence
    return statuses


def _keep_briefings(briefings: Briefings, districts: list[str | None]) -> None:
    store, summary = briefings.store, briefings.summary
    rows = pa.table(
        {
            "path": [_briefing_path(store, summary, district) for district in districts],
            "district": pa.array(districts, pa.string()),
            "content": _compressed([briefings.kept_page(district) for district in districts]),
        }
    )
    constants = {name: summary[name] for name in ("forecast", "list_id", "as_of", "replay")}
    store.append(TABLE, rows, kind="briefing", **constants)


def _briefing_path(store: Store, summary: dict[str, Any], district: str | None) -> str:
    name = page_name("briefing", summary["forecast"], district)
    trials = trial_suffix(store, summary["forecast"])
    return f"archive/{summary['as_of']}-list-{summary['list_id']}{trials}/{name}"


def _compressed(pages: Any) -> list[bytes]:
    return [gzip.compress(page.encode(), GZIP_LEVEL, mtime=0) for page in pages]


def _kept_page(store: Store, path: str) -> str:
    [row] = store.records(TABLE, path=path)
    return gzip.decompress(row["content"]).decode()
