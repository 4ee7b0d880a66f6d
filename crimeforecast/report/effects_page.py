"""The page of causal estimates: from the store, or from one table."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from crimeforecast.report.render import render
from crimeforecast.report.site import Site, site
from crimeforecast.store.database import Store

Row = dict[str, Any]
ZONES = ("treated", "ring", "wdd", "textbook_wdd")


def effects_page(store: Store) -> str | None:
    """None if nothing is stored."""
    effects = _grouped(store.records("effects"), itemgetter("forecast", "treatment", "past_crime"))
    impacts = _grouped(store.records("impacts"), lambda row: -row["impact_id"])
    if not effects and not impacts:
        return None
    return render(
        "effects.html.j2",
        site=replace(site(store), replay=None),  # each result states its own dates
        effects=[sorted(rows, key=itemgetter("position")) for rows in effects],
        impacts=[
            {row["zone"]: row for row in sorted(rows, key=lambda row: ZONES.index(row["zone"]))}
            for rows in impacts
        ],
    )


def table_effect_page(name: str, estimates: list[Row], **described: Any) -> str:
    """`described` has the other names that the template uses."""
    frame = Site({"name": name, "simulated": False}, None, {})
    return render("effects/table.html.j2", site=frame, estimates=estimates, **described)


def _grouped(rows: list[Row], key: Callable[[Row], Any]) -> list[list[Row]]:
    return [list(group) for _, group in groupby(sorted(rows, key=key), key)]
