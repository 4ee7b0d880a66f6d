"""`plans/`: a page for each car, which reads on a phone and prints on one sheet, and an index of them."""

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
KEPT_DAYS = 35  # `plan_stops` keeps every plan; their pages are of no use for long
MAP_HEIGHTS = (240, 340)
WRITTEN = "newest plan with pages"  # a fingerprint


class PlanPages:
    """What the pages of one forecast's plans share is read once."""

    def __init__(self, store: Store, forecast: str) -> None:
        self.site = replace(site(store, forecast), links={})
        self._map = StreetMaps(store, forecast)

    def pages(self, plan: Row, stops: list[Row]) -> dict[str, str]:
        """By file name: a page for each car, and the sheet on which to note the stops that were made."""
        routes = groupby(stops, lambda stop: stop["car"])
        pages = {car_page(car): self._page(plan, list(route)) for car, route in routes}
        return pages | {sheet.FILE_NAME: sheet.blank_sheet(plan, stops)} if stops else {}

    def write(self, out: Path, plan: Row, stops: list[Row]) -> Path:
        """Returns the plan's folder."""
        folder, pages = out / FOLDER / plan_folder(plan), self.pages(plan, stops)
        write_pages(folder, pages.items())
        for page in (*folder.glob("car-*.html"), *folder.glob(sheet.FILE_NAME)):
            if page.name not in pages:  # of an earlier plan
                page.unlink()
        return folder

    def _page(self, plan: Row, stops: list[Row]) -> str:
        """A car with hours to spare drives its route again, so each place is a row, with a time a round."""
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
    where = f"{district_title(plan['district'])}, " if plan["district"] else ""
    return (
        f"{where}{plan['day']:%A} {day(plan['day'])}, {plan['shift']} shift "
        f"({plan['starts']:%H:%M} to {plan['ends']:%H:%M})"
    )


def plan_name(plan: Row) -> str:
    return "-".join(slug(part) for part in (plan["forecast"], plan["shift"], plan["district"]) if part)


def plan_folder(plan: Row) -> str:
    """Within `plans/`."""
    return f"{plan['day']}/{'nightly/' * plan['nightly']}{plan_name(plan)}"


def car_page(car: int) -> str:
    return f"car-{car}.html"


def current_plans(store: Store) -> list[Row]:
    """Each with its `stops`, and with `pages`: for each car, a path within `plans/`."""
    plans = store.query_records("patrol/current")
    return [
        plan
        | {"stops": stops, "pages": {s["car"]: f"{plan_folder(plan)}/{car_page(s['car'])}" for s in stops}}
        for plan, stops in zip(plans, stops_of(store, plans), strict=True)
    ]


def write_plans(store: Store, out: Path) -> None:
    """The pages of every current plan that is new, corrected or missing, and the index."""
    plans, written = current_plans(store), store.fingerprint(WRITTEN)
    writers = cache(lambda forecast: PlanPages(store, forecast))
    for plan in plans:
        is_missing = not all((out / FOLDER / page).exists() for page in plan["pages"].values())
        if plan["plan_id"] > int(written or 0) or is_missing:
            writers(plan["forecast"]).write(out, plan, plan["stops"])
    store.set_fingerprint(WRITTEN, str(newest_plan_id(store)))
    write_plan_index(store, out)
    if nightly := [plan["day"] for plan in plans if plan["nightly"]]:
        for folder in (out / FOLDER).glob("????-??-??/nightly"):
            if folder.parent.name < str(min(nightly[0], nightly[-1] - timedelta(KEPT_DAYS))):
                shutil.rmtree(folder)
                if not any(folder.parent.iterdir()):
                    folder.parent.rmdir()


def write_plan_index(store: Store, out: Path) -> Path:
    """A section for each day, with a row for each district."""
    days = []
    for planned, rows in groupby(current_plans(store), lambda plan: plan["day"]):
        plans = list(rows)
        names = [None, *natural_sort({plan["district"] for plan in plans} - {None})]
        by_district = {name: [plan for plan in plans if plan["district"] == name] for name in names}
        titled = {
            district_title(name) if name else "Whole area": own for name, own in by_district.items() if own
        }
        days.append((planned, titled))
    frame = replace(site(store), links={"Overview": f"../reports/{INDEX}"})
    write_pages(out / FOLDER, [(INDEX, render("plans.html.j2", site=frame, days=days))])
    return out / FOLDER / INDEX
