"""The names of the pages, and what the head of every page says."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from crimeforecast.store.database import Store

INDEX, DATA, EFFECTS = "index.html", "data.html", "effects.html"


def slug(name: str) -> str:
    """A name as part of a file name on any system. Names that differ, if only in case, stay different."""
    safe = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:32]
    return safe if safe == name else f"{safe}.{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip(".")


def page_name(kind: str, forecast: str, district: str | None = None) -> str:
    """`kind` is briefing, accuracy or models."""
    return f"{kind}-{slug(forecast)}{'' if district is None else '-' + slug(district)}.html"


@dataclass(frozen=True)
class Site:
    """What `base.html.j2` needs as `site`."""

    area: dict[str, Any]
    replay: dict[str, Any] | None  # the summary of a forecast that was replayed
    links: dict[str, str]  # the navigation: a file name for each label


def site(store: Store, forecast: str | None = None) -> Site:
    """For a page about one forecast, or about the whole area."""
    summaries = store.records("forecast_summary", **({} if forecast is None else {"forecast": forecast}))
    links = {"Overview": INDEX}
    if len(summaries) == 1:
        for kind in ("briefing", "accuracy", "models"):
            links[kind.title()] = page_name(kind, summaries[0]["forecast"])
    links["Data"] = DATA
    [area] = store.records("area") or [{"name": "", "simulated": False}]
    return Site(area, next((summary for summary in summaries if summary["replay"]), None), links)
