"""Writes everything in `reports/` from the store: the current pages, the archive and the index."""

import logging
from pathlib import Path
from typing import Any

import pyarrow as pa

from crimeforecast.report.cached_store import CachedStore
from crimeforecast.report.exports.workbook import workbook
from crimeforecast.report.maps.base_map import BaseMap
from crimeforecast.report.names import district_title, page_name
from crimeforecast.report.pages import archive
from crimeforecast.report.pages.analyst import accuracy_page, data_page
from crimeforecast.report.pages.briefing import Briefings
from crimeforecast.report.pages.effects import effects_page
from crimeforecast.report.pages.models import model_page
from crimeforecast.report.pages.morning import morning_pages, write_analysts_page
from crimeforecast.report.pages.navigation import (
    DATA,
    EFFECTS,
    INDEX,
    PUBLIC,
    TRIALS,
    WEEKLY,
    WORKBOOK,
    district_links,
    districts,
    site,
)
from crimeforecast.report.pages.plans import write_plans
from crimeforecast.report.pages.public import public_page
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.trials import trials_page
from crimeforecast.report.pages.weekly_sheet import sheets, weekly_page
from crimeforecast.report.pages.writing import write_pages
from crimeforecast.report.text.data_warnings import plain_warnings
from crimeforecast.report.text.morning import Mornings
from crimeforecast.report.text.trial_results import finished_trials
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)


def write_reports(store: Store, out: Path, year_end: bool = False) -> Path:
    """Write all pages under the output folder `out`, and return the index.

    With `year_end`, a copy of every current page in `reports/` also goes to the archive.
    """
    cached = CachedStore(store)
    pages, sections = {DATA: data_page(cached)}, []
    if effects := effects_page(cached):
        pages[EFFECTS] = effects
    if trials := trials_page(cached):
        pages[TRIALS] = trials
    if forecasts := sorted(summary["forecast"] for summary in cached.records("forecast_summary")):
        pages[PUBLIC], base_map = public_page(cached), BaseMap(cached)
    for forecast in forecasts:
        briefings, audiences = Briefings(base_map, forecast), [None, *districts(cached, forecast)]
        pages |= {
            page_name("briefing", forecast, district): briefings.page(district) for district in audiences
        }
        pages[page_name("accuracy", forecast)] = accuracy_page(cached, forecast)
        pages[page_name("models", forecast)] = model_page(cached, forecast)
        archive.keep_issued(store, briefings, audiences)
        links = {"links": briefings.site.links, "districts": district_links(cached, forecast)}
        sections.append(briefings.context(None) | links)
    by_district = sheets(cached)
    mornings = Mornings(cached) if forecasts else None
    if year_end and mornings:
        weekly = {WEEKLY: weekly_page(cached, by_district, workbook=None)} if by_district else {}
        daily = morning_pages(mornings, link_plans=False) | {
            INDEX: _index(cached, sections, [], mornings, kept=True)
        }
        archive.keep_year_end(store, pages | weekly | daily)
    archive.restore(store, out)
    files: dict[str, str | bytes] = {
        **pages,
        INDEX: _index(cached, sections, _archive_folders(store), mornings),
    }
    if mornings:
        write_plans(store, out)
        write_analysts_page(mornings, out)
        files |= morning_pages(mornings, link_plans=True)
    if by_district:
        files |= {WEEKLY: weekly_page(cached, by_district, WORKBOOK), WORKBOOK: workbook(cached, by_district)}
    _replace_current(store, out / "reports", files)
    log.info("Wrote %d report pages", len(files))
    return out / "reports" / INDEX


def _index(
    store: Store,
    sections: list[dict[str, Any]],
    earlier: list[dict[str, Any]],
    mornings: Mornings | None,
    *,
    kept: bool = False,
) -> str:
    unplaced = filter(None, (section["summary"]["unplaced"] for section in sections))
    warnings = [*plain_warnings(store), *dict.fromkeys(unplaced)]
    return render(
        "index.html.j2",
        trials=finished_trials(store),
        site=site(store),
        warnings=warnings,
        sections=sections,
        earlier=earlier,
        morning=mornings and mornings.of(None),
        is_kept=kept,
    )


def _archive_folders(store: Store) -> list[dict[str, Any]]:
    """A row for each folder of the archive, newest first, with links by label."""
    lists = {issued["list_id"]: issued for issued in store.records("hotspot_lists")}
    folders: dict[str, dict[str, Any]] = {}
    for kept in archive.kept_reports(store):
        folder, name = kept["path"].rsplit("/", 1)
        row = folders.setdefault(
            folder, kept | {"issued": lists.get(kept["list_id"]), "main": None, "districts": {}}
        )
        if kept["district"] is not None:
            row["districts"][kept["path"]] = district_title(kept["district"])
        elif kept["kind"] == "briefing" or name == INDEX:
            row["main"] = kept["path"]
    return list(folders.values())


def _replace_current(store: Store, folder: Path, pages: dict[str, str | bytes]) -> None:
    """Write the pages, and delete those of earlier runs that are no longer made.

    The store lists a name before its file is written and until it is deleted, so a crash leaves no stray
    page.
    """
    known = {row["name"] for row in store.records("private.current_pages")}
    store.append("private.current_pages", pa.table({"name": sorted(pages.keys() - known)}))
    write_pages(folder, pages.items())
    for stale in known - pages.keys():
        (folder / stale).unlink(missing_ok=True)
        store.delete("private.current_pages", name=stale)
