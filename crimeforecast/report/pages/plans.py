"""A plan's page for each car: it reads on a phone, and prints on one sheet."""

import shutil
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

from crimeforecast.report.data_warnings import plain_warnings
from crimeforecast.report.formats import day
from crimeforecast.report.maps.route import PlanMap
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.site import district_title, site, slug
from crimeforecast.report.pages.writing import write_pages
from crimeforecast.store.database import Row, Store

TRAVEL_NOTE = (
    "Travel times are estimates from straight-line distance, at town speeds. Calls always come first."
)
KEPT_DAYS = 35  # `plan_stops` keeps every plan; their pages are of no use for long


class PlanPages:
    """What the pages of one forecast's plans share is read once."""

    def __init__(self, store: Store, forecast: str) -> None:
        self.site, self.warnings = replace(site(store, forecast), links={}), plain_warnings(store)
        self._map = PlanMap(store, forecast)

    def pages(self, plan: Row, stops: list[Row]) -> dict[str, str]:
        """By file name."""
        return {
            f"car-{car}.html": self._page(plan, list(route))
            for car, route in groupby(stops, lambda stop: stop["car"])
        }

    def _page(self, plan: Row, stops: list[Row]) -> str:
        """A car with hours to spare drives its route again, so each place is a row, with a time a round."""
        visits: dict[str, list[Row]] = {}
        for stop in stops:
            visits.setdefault(stop["wkt"], []).append(stop)
        route = [each[0] for each in visits.values()]
        return render(
            "plan.html.j2",
            site=self.site,
            plan=plan,
            heading=plan_heading(plan),
            car=stops[0]["car"],
            district=route[0]["district"] and district_title(route[0]["district"]),
            places=list(visits.values()),
            stops=stops,
            done=stops[-1]["arrive"] + timedelta(minutes=stops[-1]["minutes"]),
            map=self._map.draw(route),
            warnings=self.warnings,
            small_print=[TRAVEL_NOTE, self._map.credit],
        )


def plan_heading(plan: Row) -> str:
    where = f"{district_title(plan['district'])}, " if plan["district"] else ""
    return (
        f"{where}{plan['day']:%A} {day(plan['day'])}, {plan['shift']} shift "
        f"({plan['starts']:%H:%M} to {plan['ends']:%H:%M})"
    )


def plan_name(plan: Row) -> str:
    return "-".join(slug(part) for part in (plan["forecast"], plan["shift"], plan["district"]) if part)


def write_plan_pages(out: Path, plan: Row, pages: dict[str, str]) -> Path:
    folder = out / "plans" / str(plan["day"]) / ("nightly" if plan.get("nightly") else "") / plan_name(plan)
    write_pages(folder, pages.items())
    for page in folder.glob("car-*.html"):
        if page.name not in pages:  # of a car that an earlier plan had
            page.unlink()
    return folder


def write_nightly_pages(store: Store, out: Path, planned: date) -> None:
    for folder in out.glob("plans/????-??-??/nightly"):
        if folder.parent.name == str(planned) or folder.parent.name < str(planned - timedelta(KEPT_DAYS)):
            shutil.rmtree(folder)
            if not any(folder.parent.iterdir()):
                folder.parent.rmdir()
    if plans := store.records("plans", day=planned, nightly=True):
        writer = PlanPages(store, plans[0]["forecast"])
        for plan in plans:
            write_plan_pages(
                out, plan, writer.pages(plan, store.records("plan_stops", plan_id=plan["plan_id"]))
            )
