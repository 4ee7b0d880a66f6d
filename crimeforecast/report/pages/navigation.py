"""The file names of the pages, and the header and menu that every page shares."""

from dataclasses import dataclass, field
from typing import Any

from crimeforecast.report.formats import sentence_case, words
from crimeforecast.report.names import district_title, natural_sort, page_name
from crimeforecast.store.database import Store

INDEX, DATA, EFFECTS = "index.html", "data.html", "effects.html"
TRIALS, PUBLIC = "trials.html", "public.html"
MORNING = "morning.html"
WEEKLY, WORKBOOK = "weekly.html", "weekly.xlsx"


def districts(store: Store, forecast: str) -> list[str]:
    """The districts that get a briefing, in reading order."""
    names = [row["district"] for row in store.records("briefing_headlines", forecast=forecast)]
    return natural_sort(name for name in names if name is not None)


def district_links(store: Store, forecast: str) -> dict[str, str]:
    """The label of each district's briefing, by file name."""
    return {
        page_name("briefing", forecast, name): district_title(name) for name in districts(store, forecast)
    }


@dataclass(frozen=True)
class Site:
    """The header, menu and credits of a page, which `base.html.j2` takes as `site`."""

    area: dict[str, Any]
    replay: dict[str, Any] | None  # if the forecast is a replay, its row of `forecast_summary`
    links: dict[str, str]  # the menu: a file name for each label
    titles: dict[str, str | None] = field(default_factory=dict)  # as configured, by forecast
    credits: list[str] = field(default_factory=list)

    def versions(self, kind: str) -> dict[str, str]:
        """Each forecast's title, by the file name of its "briefing", "accuracy" or "models" page."""
        return {page_name(kind, forecast): self.title(forecast) for forecast in sorted(self.titles)}

    def title(self, forecast: str) -> str:
        """A forecast's configured title, or else its name in words."""
        return self.titles.get(forecast) or sentence_case(words(forecast))


def site(store: Store, forecast: str | None = None) -> Site:
    """The `Site` for a page about one forecast or, if that is None, about the whole area."""
    all_summaries = store.records("forecast_summary")
    summaries = [summary for summary in all_summaries if forecast in (None, summary["forecast"])]
    links = {"Overview": INDEX} | ({"Morning": MORNING} if all_summaries else {})
    # On a page about the whole area, the menu links to the first forecast's pages.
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
    if all_summaries:
        links["Public page"] = PUBLIC
    [area] = store.records("area") or [{"name": "", "simulated": False}]
    return Site(
        area=area,
        replay=next((summary for summary in summaries if summary["replay"]), None),
        links=links,
        titles={summary["forecast"]: summary["title"] for summary in all_summaries},
        credits=sorted({source["credit"] for source in store.records("sources") if source["credit"]}),
    )
