"""Reads from the store what patrol plans are made from: the current list, pins, trials and missed stops."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from crimeforecast.config import Config
from crimeforecast.config.shifts import Shifts
from crimeforecast.errors import InputError, suggest
from crimeforecast.patrol.list_in_force import ListInForce, planning_time
from crimeforecast.patrol.places import Orders
from crimeforecast.patrol.shift_plan import DayPlanner
from crimeforecast.report.text.places import flare_up_in_brief, what_happens
from crimeforecast.store.database import Store


def list_in_force(config: Config, store: Store, forecast: str | None) -> ListInForce:
    """A forecast's current list, ready for planning. Raises `InputError` if there is none to plan for.

    If `forecast` is None, it is the one that `[patrol]` names, or the only one.
    """
    summaries = {row["forecast"]: row for row in store.records("forecast_summary")}
    forecast = forecast or (config.patrol.forecast if config.patrol else None)
    forecast = forecast or (min(summaries) if len(summaries) == 1 else "")
    if summaries and forecast not in summaries:
        raise InputError(f"Name a published forecast with --forecast. {suggest(forecast, summaries)}")
    shifts = store.records("shifts", forecast=forecast)
    if not shifts or Shifts.parse({row["shift"]: row["starts"] for row in shifts}) != config.shifts:
        raise InputError("No forecast for these shifts is published yet. Use `crimeforecast run` first.")
    [issued] = store.records("hotspot_lists", list_id=summaries[forecast]["list_id"])
    if issued["withdrawn_on"]:
        raise InputError(
            f"The list is withdrawn. {issued['withdrawn_because']} Use `crimeforecast run` for a new one."
        )
    if not (hotspots := store.query_records("patrol/hotspots", forecast=forecast)):
        raise InputError(f"The list of {forecast!r} has no hotspots to plan for. {issued['note']}")
    others = store.query_records("patrol/other_places", forecast=forecast)
    return ListInForce(
        issued=issued,
        as_of=summaries[forecast]["as_of"],
        hotspots=[row | {"happens": what_happens(row)} for row in hotspots],
        others=[row | {"happens": what_happens(row)} for row in others],
        tonight=store.records("tonight", forecast=forecast),
        flare_ups=[row | {"words": flare_up_in_brief(row)} for row in store.records("flare_ups")],
        shifts=config.shifts,
        zone=ZoneInfo(config.area.timezone),
        basis=shifts[0]["basis"],
    )


def day_planner(store: Store, listed: ListInForce, day: date) -> DayPlanner:
    """The planner for one day, which knows that day's pins and trial, and the stops lately missed."""
    missed = store.execute("patrol/missed", forecast=listed.issued["forecast"], day=day).fetchall()
    return DayPlanner(
        listed, orders_on(store, day), {hotspot_id or wkt: share for hotspot_id, wkt, share in missed}
    )


def orders_on(store: Store, day: date) -> Orders:
    """The pins and the trial's places that apply on a day."""
    pins, trial = (store.query_records(f"patrol/{name}", day=day) for name in ("pins", "trial_places"))
    return Orders(day=day, pins=pins, trial=trial)


def time_now(config: Config, store: Store, forecast: str) -> datetime:
    """The local time from which a forecast's plans are made. For a replay, it is on the as-of day."""
    now = datetime.now(ZoneInfo(config.area.timezone)).replace(tzinfo=None)
    for summary in store.records("forecast_summary", forecast=forecast):
        [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
        return planning_time(issued, summary["as_of"], config.shifts, now)
    return now
