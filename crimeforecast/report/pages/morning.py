"""The morning page of the area and of each district, and the analyst's private page of the cases."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

from crimeforecast.report.names import district_title, natural_sort, slug
from crimeforecast.report.pages.navigation import MORNING, districts
from crimeforecast.report.pages.render import render
from crimeforecast.report.text.morning import Mornings
from crimeforecast.report.text.places import flare_up_facts
from crimeforecast.store.internal_pages import write_internal_page


def morning_name(district: str | None) -> str:
    return MORNING if district is None else f"morning-{slug(district)}.html"


def morning_pages(mornings: Mornings, *, link_plans: bool) -> dict[str, str]:
    """The pages by file name. An archived copy must not `link_plans`, whose pages are soon deleted."""
    names = districts(mornings.store, mornings.summary["forecast"])
    all_mornings = [mornings.of(district) for district in (None, *names)]
    others = {
        morning_name(each.district): (each.place, len(each.in_full + each.in_brief)) for each in all_mornings
    }
    return {
        morning_name(each.district): render(
            "morning.html.j2", site=mornings.site, morning=each, others=others, link_plans=link_plans
        )
        for each in all_mornings
    }


def write_analysts_page(mornings: Mornings, out: Path) -> Path:
    """Write `internal/morning.html`. It shows single cases and addresses, so no page links to it."""
    store = mornings.store
    cases = store.query_records("morning/cases")
    by_flare_up = {key: list(rows) for key, rows in groupby(cases, lambda case: case["flare_up_id"])}
    chronic = sorted(store.records("private.chronic_addresses"), key=lambda row: row["rank"])
    by_district = {
        district_title(name): [row for row in chronic if row["district"] == name]
        for name in natural_sort({row["district"] for row in chronic} - {None})
    }
    page = render(
        "internal_morning.html.j2",
        site=replace(mornings.site, links={"Morning page": f"../reports/{MORNING}"}),
        day=mornings.day,
        flare_ups=[
            row | {"facts": flare_up_facts(row), "cases": by_flare_up.get(row["flare_up_id"], [])}
            for row in store.records("flare_ups")
        ],
        looked=bool(store.records("flare_up_checks")),
        chronic=chronic,
        district_title=district_title,
        by_district=by_district,
    )
    return write_internal_page(out, MORNING, page)
