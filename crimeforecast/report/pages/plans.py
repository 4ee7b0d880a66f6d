"""Writes `plans/`: a page for each car, which reads on a phone and prints on one sheet, and an index."""

import shutil
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import groupby
from pathlib import Path

from crimeforecast.patrol.visits import sheet
from crimeforecast.report.formats import day
from crimeforecast.report.maps.small import StreetMaps
from crimeforecast.report.names import district_title, natural_sort, slug
from crimeforecast.report.pages.navigation import INDEX, site
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.writing import write_pages
from crimeforecast.store.database import Row, Store
from crimeforecast.store.plans import newest_plan_id, stops_of

FOLDER = "plans"
TRAVEL_NOTE = (
    "Travel times are estimates from straight-line distance, at town speeds. Calls always come first."
)
KEPT_DAYS = 35  # older pages of nightly plans are deleted; the view `plan_stops` keeps every plan
MAP_HEIGHTS = (240, 340)
WRITTEN_FINGERPRINT = "newest plan with pages"


class PlanPages:
    """Renders and writes the pages of one forecast's plans, and reads what they share only once."""

    def __init__(self, store: Store, forecast: str) -> None:
        self.site = replace(site(store, forecast), links={})
        self._map = StreetMaps(store, forecast)

    def pages(self, plan: Row, stops: list[Row]) -> dict[str, str]:
        """A plan's files by name: a page for each car, and a CSV sheet for noting the stops made."""
        routes = groupby(stops, lambda stop: stop["car"])
        pages = {car_page(car): self._page(plan, list(route)) for car, route in routes}
        return pages | {sheet.FILE_NAME: sheet.blank_sheet(plan, stops)} if stops else {}

    def write(self, out: Path, plan: Row, stops: list[Row]) -> Path:
        """Write a plan's pages under the output folder `out`, and return the plan's folder."""
        folder, pages = out / FOLDER / plan_folder(plan), self.pages(plan, stops)
        write_pages(folder, pages.items())
        for page in (*folder.glob("car-*.html"), *folder.glob(sheet.FILE_NAME)):
            if page.name not in pages:  # of an earlier plan
                page.unlink()
        return folder

    def _page(self, plan: Row, stops: list[Row]) -> str:
        """One car's page. A car with time to spare repeats its route, so a place may have several times."""
        visits: dict[str, list[Row]] = {}
        for stop in stops:
            visits.setdefault(stop["wkt"], []).append(stop)
        route, numbers = [each[0] for each in visits.values()], {wkt: n for n, wkt in enumerate(visits, 1)}
        rounds = [
            [numbers[stop["wkt"]] for stop in each] for _, each in groupby(stops, lambda stop: stop["round"])
        ]
        return render(
            "plan.html.j2",
            site=self.site,
            plan=plan,
            heading=plan_heading(plan),
            car=stops[0]["car"],
            district=route[0]["district"] and district_title(route[0]["district"]),
            places=list(visits.values()),
            stops=stops,
            rounds=rounds,
            done=stops[-1]["arrive"] + timedelta(minutes=stops[-1]["minutes"]),
            free_minutes=plan["minutes"] - sum(stop["minutes"] + stop["travel_minutes"] for stop in stops),
            map=self._map.draw(route, MAP_HEIGHTS, route=len(rounds[0])),
            small_print=[TRAVEL_NOTE, self._map.credit],
        )


def plan_heading(plan: Row) -> str:
    """A plan's district, day, shift and hours, as one line."""
    where = f"{district_title(plan['district'])}, " if plan["district"] else ""
    return (
        f"{where}{plan['day']:%A} {day(plan['day'])}, {plan['shift']} shift "
        f"({plan['starts']:%H:%M} to {plan['ends']:%H:%M})"
    )


def plan_name(plan: Row) -> str:
    return "-".join(slug(part) for part in (plan["forecast"], plan["shift"], plan["district"]) if part)


def plan_folder(plan: Row) -> str:
    """A plan's folder, relative to `plans/`."""
    return f"{plan['day']}/{'nightly/' * plan['nightly']}{plan_name(plan)}"


def car_page(car: int) -> str:
    return f"car-{car}.html"


def current_plans(store: Store) -> list[Row]:
    """The current plans, each with its `stops` and its `pages`: each car's path relative to `plans/`."""
    plans = store.query_records("patrol/current")
    return [
        plan
        | {"stops": stops, "pages": {s["car"]: f"{plan_folder(plan)}/{car_page(s['car'])}" for s in stops}}
        for plan, stops in zip(plans, stops_of(store, plans), strict=True)
    ]


def write_plans(store: Store, out: Path) -> None:
    """Write the index, and the pages of each current plan that is new, corrected or missing.

    Nightly plans' pages that are more than `KEPT_DAYS` old are deleted.
    """
    plans, written = current_plans(store), store.fingerprint(WRITTEN_FINGERPRINT)
    writers = cache(lambda forecast: PlanPages(store, forecast))
    for plan in plans:
        is_missing = not all((out / FOLDER / page).exists() for page in plan["pages"].values())
        if plan["plan_id"] > int(written or 0) or is_missing:
            writers(plan["forecast"]).write(out, plan, plan["stops"])
    store.set_fingerprint(WRITTEN_FINGERPRINT, str(newest_plan_id(store)))
    write_plan_index(store, out)
    if nightly := [plan["day"] for plan in plans if plan["nightly"]]:
        for folder in (out / FOLDER).glob("????-??-??/nightly"):
            if folder.parent.name < str(min(nightly[0], nightly[-1] - timedelta(KEPT_DAYS))):
                shutil.rmtree(folder)
                if not any(folder.parent.iterdir()):
                    folder.parent.rmdir()


def write_plan_index(store: Store, out: Path) -> Path:
    """Write the index of the current plans, by day and district, and return its path."""
    days = []
    for planned, rows in groupby(current_plans(store), lambda plan: plan["day"]):
        plans = list(rows)
        names = [None, *natural_sort({plan["district"] for plan in plans} - {None})]
        by_district = {name: [plan for plan in plans if plan["district"] == name] for name in names}
        titled = {
            district_title(name) if name else "Whole area": own for name, own in by_district.items() if own
        }
        days.append((planned, titled))
    header = replace(site(store), links={"Overview": f"../reports/{INDEX}"})
    write_pages(out / FOLDER, [(INDEX, render("plans.html.j2", site=header, days=days))])
    return out / FOLDER / INDEX
