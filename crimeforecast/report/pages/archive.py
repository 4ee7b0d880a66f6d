"""Reports that are kept for good. The working store holds them; `reports/archive/` is a copy of that."""

import gzip
import json
import re
from collections.abc import Iterator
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
STANDING = re.compile(r'(?<=<b id="standing">)[^<]*')  # the one sentence that is brought up to date on disk
STANDINGS = "standings of the kept lists"  # a fingerprint
GZIP_LEVEL = 2  # the usual 6 would take a fifth of the time that all the reports take


@dataclass(frozen=True)
class KeptReport:
    path: str  # relative to reports/, with forward slashes
    html: str


def keep_briefing(store: Store, out: Path, forecast: str, district: str | None) -> KeptReport:
    """Today's briefing, standing alone. For one list and as-of date it is made once, and never changes."""
    [summary] = store.records("forecast_summary", forecast=forecast)
    path = _briefing_path(store, summary, district)
    if not store.records(TABLE, path=path):
        _keep_briefings(Briefings(BaseMap(CachedStore(store)), forecast), [district])
    restore(store, out)
    return KeptReport(path, _kept_page(store, path))


def keep_issued(store: Store, briefings: Briefings, districts: list[str | None]) -> None:
    """Keep those of the list in force that have not been kept yet."""
    issued = briefings.summary["list_id"]
    done = {kept["district"] for kept in kept_reports(store) if kept["list_id"] == issued}
    _keep_briefings(briefings, [district for district in districts if district not in done])


def keep_year_end(store: Store, pages: dict[str, str]) -> None:
    """Keep a whole set of pages, once for each as-of date and newest list."""
    newest = max(store.records("forecast_summary"), key=lambda summary: summary["list_id"])
    folder = f"archive/{newest['as_of']}-year-end-{newest['list_id']}"
    if not store.records(TABLE, path=f"{folder}/index.html"):
        content = _packed(marked_as_kept(page, newest["as_of"]) for page in pages.values())
        rows = pa.table({"path": [f"{folder}/{name}" for name in pages], "content": content})
        store.append(TABLE, rows, kind="year_end", as_of=newest["as_of"], replay=newest["replay"])


def kept_reports(store: Store) -> list[dict[str, Any]]:
    """Newest first, without their content."""
    return store.records("private.kept_report_list")


def restore(store: Store, out: Path) -> None:
    """Write every kept report whose file is missing, or whose list has since been replaced or withdrawn."""
    standings, written = _standings(store), json.loads(store.fingerprint(STANDINGS) or "{}")

    def due() -> Iterator[tuple[str, str]]:
        for kept in kept_reports(store):
            standing, path = standings.get(str(kept["list_id"])), kept["path"]
            if standing != written.get(str(kept["list_id"])) or not (out / "reports" / path).exists():
                page = _kept_page(store, path)
                yield path, STANDING.sub(standing, page, count=1) if standing else page

    write_pages(out / "reports", due())
    if standings != written:
        store.set_fingerprint(STANDINGS, json.dumps(standings))


def _standings(store: Store) -> dict[str, str]:
    """Whether each list is in force, as a sentence, by its id."""
    lists, standings = store.records("hotspot_lists"), {}
    in_force = {summary["list_id"] for summary in store.records("forecast_summary")}
    replaced_on = {issued["previous_list_id"]: issued["period_start"] for issued in lists}
    for issued in lists:
        if issued["withdrawn_on"]:
            said = f"Its list was withdrawn on {day(issued['withdrawn_on'])}, and must not be used."
        elif issued["replay"]:
            said = "Its list is a replay, and was never in force."
        elif issued["list_id"] in in_force:
            said = f"Its list is in force, up to {last_day(issued['period_end'])} at the latest."
        elif next_day := replaced_on.get(issued["list_id"]):
            said = f"Its list is no longer in force: the next one began on {day(next_day)}."
        else:
            said = "Its list is no longer in force."
        standings[str(issued["list_id"])] = said
    return standings


def _keep_briefings(briefings: Briefings, districts: list[str | None]) -> None:
    store, summary = briefings.store, briefings.summary
    rows = pa.table(
        {
            "path": [_briefing_path(store, summary, district) for district in districts],
            "district": pa.array(districts, pa.string()),
            "content": _packed([briefings.kept_page(district) for district in districts]),
        }
    )
    constants = {name: summary[name] for name in ("forecast", "list_id", "as_of", "replay")}
    store.append(TABLE, rows, kind="briefing", **constants)


def _briefing_path(store: Store, summary: dict[str, Any], district: str | None) -> str:
    name = page_name("briefing", summary["forecast"], district)
    trials = trial_suffix(store, summary["forecast"])
    return f"archive/{summary['as_of']}-list-{summary['list_id']}{trials}/{name}"


def _packed(pages: Any) -> list[bytes]:
    return [gzip.compress(page.encode(), GZIP_LEVEL, mtime=0) for page in pages]


def _kept_page(store: Store, path: str) -> str:
    [row] = store.records(TABLE, path=path)
    return gzip.decompress(row["content"]).decode()
