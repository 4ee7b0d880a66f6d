"""Loads the list in force for a patrol plan, and makes each night's plans."""

import logging
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from crimeforecast.config import Config
from crimeforecast.config.shifts import Shifts
from crimeforecast.errors import CrimeForecastError, InputError, suggest
from crimeforecast.patrol.clock import shift_day
from crimeforecast.patrol.shift_plan import ListInForce, Plan, make_plan
from crimeforecast.periods import Period
from crimeforecast.pipeline.commands import publish_results
from crimeforecast.report.plan_pages import PlanPages, write_nightly_pages, write_plan_pages
from crimeforecast.report.rota import rest_days
from crimeforecast.store import open_published, open_state
from crimeforecast.store.database import Store
from crimeforecast.store.plans import drop_plans, save_plan

log = logging.getLogger(__name__)


def list_in_force(config: Config, store: Store, forecast: str | None) -> ListInForce:
    summaries = {row["forecast"]: row for row in store.records("forecast_summary")}
    forecast = (
        forecast
        or (config.patrol and config.patrol.forecast)
        or (len(summaries) == 1 and min(summaries))
        or ""
    )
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
    by_hour = np.ravel(store.execute("patrol/by_hour", forecast=forecast).fetchall())
    return ListInForce(
        issued=issued,
        hotspots=hotspots,
        shifts=config.shifts,
        basis=shifts[0]["basis"],
        by_hour=by_hour if by_hour.size else None,
    )


def closed_hotspots(store: Store, listed: ListInForce, day: date) -> list[int] | None:
    """Those that a trial keeps free of extra patrols on that day; None if no trial runs then."""
    one_day = Period(day, day + timedelta(1))
    if not store.query_records("trials/overlapping", start=one_day.start, end=one_day.end):
        return None
    return [hotspot for hotspot, days in rest_days(store, listed.hotspots, one_day).items() if days]


def plan_shift(
    config: Config,
    forecast: str | None,
    *,
    day: date,
    shift: str,
    cars: int,
    minutes: int,
    district: str | None,
) -> tuple[Plan, Path | None, list[str]]:
    """The plan, the folder of its pages, and warnings. A sergeant gets a plan even while a run is working."""
    with open_published(config.out) as published:
        listed = list_in_force(config, published, forecast)
        listed.check_day(day)
        plan = make_plan(
            listed,
            day=day,
            shift=config.shifts.index(shift),
            cars=cars,
            minutes=minutes,
            district=district and listed.district_named(district),
            closed=closed_hotspots(published, listed, day),
        )
        writer, folder = PlanPages(published, listed.issued["forecast"]), None
        pages, warnings = writer.pages(plan.about, plan.stops), writer.warnings
    try:
        folder = write_plan_pages(config.out, plan.about, pages)
        with open_state(config.out, wait_seconds=0.2, create=False) as store:
            save_plan(store, plan.about | {"nightly": False}, plan.stops)
            publish_results(config, store)
    except (CrimeForecastError, OSError) as error:
        warnings.append(f"This plan is not stored in `plan_stops`. {error}")
    return plan, folder, warnings


def plan_next_day(config: Config, store: Store) -> None:
    """Plans the first day that has not begun. Plans that are made already stand."""
    assert config.patrol
    patrol, shifts = config.patrol, config.shifts
    try:
        listed = list_in_force(config, store, None)
    except InputError as error:
        log.warning("No plans are made. %s", error)
        return
    issued, now = listed.issued, datetime.now(ZoneInfo(config.area.timezone)).replace(tzinfo=None)
    day = shift_day(np.datetime64(now), shifts).item() + timedelta(1)
    # On a list's last evening its successor does not exist yet, so it serves one day more.
    if issued["replay"] or not issued["period_start"] <= day <= issued["period_end"]:
        day = issued["period_start"]  # a rehearsal, which is never mailed
    for name in {name.casefold() for name in patrol.districts} - {
        name.casefold() for name in listed.districts
    }:
        log.warning("patrol.districts: no hotspot is in %r. %s", name, suggest(name, listed.districts))
    closed = closed_hotspots(store, listed, day)
    for district in listed.districts or [None]:
        for shift, name in enumerate(shifts.names):
            cars = patrol.cars_on(name, district)
            key = {
                "forecast": issued["forecast"],
                "day": day,
                "shift": name,
                "district": district,
                "nightly": True,
            }
            if not cars:
                drop_plans(store, **key)
            elif not _stands(store, key | {"cars": cars, "minutes": patrol.minutes}, closed):
                plan = make_plan(
                    listed,
                    day=day,
                    shift=shift,
                    cars=cars,
                    minutes=patrol.minutes,
                    district=district,
                    closed=closed,
                )
                save_plan(store, plan.about | key, plan.stops)
    write_nightly_pages(store, config.out, day)


def _stands(store: Store, wanted: dict, closed: list[int] | None) -> bool:
    return any(
        store.records("hotspot_lists", list_id=plan["list_id"], withdrawn_on=None)
        and not any(
            stop["hotspot_id"] in (closed or ())
            for stop in store.records("plan_visits", plan_id=plan["plan_id"])
        )
        for plan in store.records("plans", **wanted)
    )
