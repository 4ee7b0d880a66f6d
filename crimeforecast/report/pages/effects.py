"""The page of causal estimates, for an area's stored estimates or for one table of the user's."""

from functools import partial
from operator import itemgetter
from typing import Any

from crimeforecast.report.grouping import grouped
from crimeforecast.report.pages.navigation import Site, site
from crimeforecast.report.pages.predictors import one_more
from crimeforecast.report.pages.render import render
from crimeforecast.report.text.visits import impact_words
from crimeforecast.store.database import Row, Store

ZONES = ("treated", "ring", "wdd", "textbook_wdd")


def effects_page(store: Store) -> str | None:
    """The page of the stored effects and impacts. None if there are none."""
    effects = grouped(store.records("effects"), "forecast", "treatment", "past_crime")
    impacts = grouped(store.records("impacts"), "impact_id")
    if not effects and not impacts:
        return None
    return render(
        "effects.html.j2",
        site=site(store),
        patrol_words=impact_words,
        step=partial(one_more, demographics=set(store.query("report/demographic_predictors")["name"])),
        effects=[sorted(rows, key=itemgetter("position")) for _, rows in sorted(effects.items())],
        tests=grouped(
            sorted(store.records("impact_tests", zone="treated"), key=itemgetter("period_start")), "impact_id"
        ),
        impacts=[
            {row["zone"]: row for row in sorted(rows, key=lambda row: ZONES.index(row["zone"]))}
            for _, rows in sorted(impacts.items(), reverse=True)
        ],
    )


def table_effect_page(name: str, estimates: list[Row], **described: Any) -> str:
    """The page for `effect TABLE --html`. `described` holds the template's other variables."""
    header = Site({"name": name, "simulated": False}, None, {})
    return render("effects/table.html.j2", site=header, estimates=estimates, **described)
