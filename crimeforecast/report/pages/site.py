"""The names of the pages, and what the head of every page says."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from crimeforecast.report.formats import sentence_case, words
from crimeforecast.store.database import Store

INDEX, DATA, EFFECTS = "index.html", "data.html", "effects.html"
TRIALS, PUBLIC = "trials.html", "public.html"
MORNING = "morning.html"
WEEKLY, WORKBOOK = "weekly.html", "weekly.xlsx"


def slug(name: str) -> str:
    """A name as part of a file name on any system. Names that differ, if only in case, stay different."""
    safe = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:32]
    return (
        safe
        if safe and safe == name
        else f"{safe}.{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip(".")
    )


def page_name(kind: str, forecast: str, district: str | None = None) -> str:
    """`kind` is briefing, accuracy or models."""
    return f"{kind}-{slug(forecast)}{'' if district is None else '-' + slug(district)}.html"


def district_title(district: str) -> str:
    """A bare code such as "4" or "B2" needs the word; "Northeast" does not."""
    return f"District {district}" if len(district) <= 3 or district.isdigit() else district


def districts(store: Store, forecast: str) -> list[str]:
    """Those that get a briefing."""
    names = [row["district"] for row in store.records("briefing_headlines", forecast=forecast)]
    return in_reading_order(name for name in names if name is not None)


def in_reading_order(names: Iterable[str]) -> list[str]:
    """With 2 before 10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name))


def district_links(store: Store, forecast: str) -> dict[str, str]:
    """The label of each district's briefing, by file name."""
    return {
        page_name("briefing", forecast, name): district_title(name) for name in districts(store, forecast)
    }


@dataclass(frozen=True)
class Site:
    """What `base.html.j2` needs as `site`."""

    area: dict[str, Any]
    replay: dict[str, Any] | None  # the summary of a forecast that was replayed
    links: dict[str, str]  # the navigation: a file name for each label
    titles: dict[str, str | None] = field(default_factory=dict)  # as configured, by forecast
    credits: list[str] = field(default_factory=list)

    def versions(self, kind: str) -> dict[str, str]:
        """The title of each forecast's briefing, accuracy or models page, by file name."""
        return {page_name(kind, forecast): self.title(forecast) for forecast in sorted(self.titles)}

    def title(self, forecast: str) -> str:
        """What readers know a forecast by, even one that is no longer made."""
        return self.titles.get(forecast) or sentence_case(words(forecast))


def site(store: Store, forecast: str | None = None) -> Site:
    """For a page about one forecast, or about the whole area."""
    every = store.records("forecast_summary")
    summaries = [summary for summary in every if forecast in (None, summary["forecast"])]
    links = {"Overview": INDEX} | ({"Morning": MORNING} if every else {})
    # Every page has the same menu. From one about the whole area, it leads to the first forecast.
    linked = min((summary["forecast"] for summary in summaries), default=None)
    if linked:
        links["Briefing"] = page_name("briefing", linked)
    if store.records("weekly_sheet", district=None, span="year so far"):
        links["Weekly sheet"] = WEEKLY
    if store.records("trial_designs"):
        links["Trials"] = TRIALS
    if linked:
        links |= {kind.title(): page_name(kind, linked) for kind in ("accuracy", "models")}
    if store.records("effects") or store.records("impacts"):
        links["Effects"] = EFFECTS
    links["Data"] = DATA
    if every:
        links["Public page"] = PUBLIC
    [area] = store.records("area") or [{"name": "", "simulated": False}]
    return Site(
        area=area,
        replay=next((summary for summary in summaries if summary["replay"]), None),
        links=links,
        titles={summary["forecast"]: summary["title"] for summary in every},
        credits=sorted({source["credit"] for source in store.records("sources") if source["credit"]}),
    )
