"""Makes and stores patrol plans, and corrects stored plans that have become wrong.

`patrol/` does the planning. This module decides which plans are needed, and reads and writes the store.
"""

import logging
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.patrol import corrections
from crimeforecast.patrol.list_in_force import ListInForce, next_day
from crimeforecast.patrol.shift_plan import DayPlanner, Plan
from crimeforecast.pipeline.plan_inputs import day_planner, list_in_force, orders_on, time_now
from crimeforecast.store.database import Row, Store
from crimeforecast.store.plans import save_plan, stops_of

log = logging.getLogger(__name__)


class PlanRequest(NamedTuple):
    """What one plan is for. `shift` is the shift's position in the day, and `minutes` are each car's."""

    shift: int
    district: str | None
    cars: int
    minutes: int


def update_plans(config: Config, store: Store) -> None:
    """The stage of a run: correct the stored plans, and make the next day's that `[patrol]` asks for.

    A plan that exists is not made again, since it may have been mailed.
    """
    correct_plans(config, store)
    if not config.patrol:
        return
    try:
        listed = list_in_force(config, store, None)
    except InputError as error:
        log.warning("No plans are made. %s", error)
        return
    for name in config.patrol.districts:
        try:
            listed.district_named(name)
        except InputError as error:
            log.warning("patrol.districts: %s", error)
    forecast = listed.issued["forecast"]
    day = next_day(time_now(config, store, forecast), config.shifts)
    made = {
        (row["shift"], row["district"])
        for row in store.records("plans", forecast=forecast, day=day, nightly=True)
    }
    wanted = [
        each
        for each in plan_requests(config, listed)
        if (config.shifts.names[each.shift], each.district) not in made
    ]
    for plan in plan_day(store, listed, day, wanted, nightly=True):
        save_plan(store, plan.about, plan.stops)


def plan_requests(
    config: Config,
    listed: ListInForce,
    *,
    shift: str | None = None,
    district: str | None = None,
    cars: int | None = None,
    minutes: int | None = None,
) -> list[PlanRequest]:
    """The plans to make for a day, in the order of the shifts.

    Without `shift` or `district` there is one for each, and without `cars` or `minutes` those come from
    `[patrol]`. But if `cars` is given without a `district`, they patrol the whole area.
    """
    shifts = range(len(config.shifts)) if shift is None else [config.shifts.index(shift)]
    named = None if district is None else listed.district_named(district)
    patrol = config.patrol
    minutes = patrol.minutes if patrol and minutes is None else minutes
    if cars is not None and minutes is not None:
        return [PlanRequest(each, named, cars, minutes) for each in shifts]
    if not patrol or minutes is None:
        raise InputError("Give --cars and --minutes, or add a [patrol] table to the configuration.")
    districts: list[str | None] = [named] if named else [*listed.districts] or [None]
    wanted = [
        PlanRequest(each, part, patrol.cars_on(config.shifts.names[each], part), minutes)
        for each, part in product(shifts, districts)
    ]
    if (shift or district) and not any(each.cars for each in wanted):
        raise InputError("[patrol] gives no car for that. Give --cars.")
    return [each for each in wanted if each.cars]


def plan_day(
    store: Store, listed: ListInForce, day: date, wanted: Sequence[PlanRequest], *, nightly: bool
) -> Iterator[Plan]:
    """Yield the plan for each request in `wanted`, which is in the order of the shifts. Nothing is stored."""
    planner = day_planner(store, listed, day)
    visited: set[str] = set()
    for each in wanted:
        plan = _make_plan(store, planner, each, nightly, visited)
        visited |= {stop["wkt"] for stop in plan.stops}
        yield plan


def correct_plans(config: Config, store: Store) -> int:
    """Correct the stored plans whose shifts are not over, and return how many changed.

    A plan for a shift that has not begun is made again if need be. One that is under way only loses stops.
    """
    changed = 0
    for (forecast,) in store.execute("patrol/planned_forecasts").fetchall():
        now = time_now(config, store, forecast)
        if not (rows := store.query_records("patrol/not_over", forecast=forecast, now=now)):
            continue
        try:
            planner_of = cache(partial(day_planner, store, list_in_force(config, store, forecast)))
        except InputError:
            planner_of = None
        for row, stops in zip(rows, stops_of(store, rows), strict=True):
            can_remake = planner_of and row["starts"] > now and row["shift"] in config.shifts.names
            plan = Plan(row, stops)
            if planner_of and can_remake:
                corrected = _replan(config, store, plan, planner_of(row["day"]), now)
            elif _list_is_withdrawn(store, row):
                corrected = corrections.cut_short(plan, now, corrections.WITHDRAWN)
            else:
                corrected = corrections.without_closed_stops(plan, now, orders_on(store, row["day"]))
            if corrected:
                save_plan(store, corrected.about, corrected.stops)
                changed += 1
    if changed:
        log.info("Patrol plans corrected: %d", changed)
    return changed


def _replan(config: Config, store: Store, plan: Plan, planner: DayPlanner, now: datetime) -> Plan | None:
    """The plan made again, or None if nothing calls for a change."""
    row = plan.about
    cars, minutes = row["cars"], row["minutes"]
    if row["nightly"] and config.patrol:
        is_planned_forecast = config.patrol.forecast in (None, row["forecast"])
        cars, minutes = (
            config.patrol.cars_on(row["shift"], row["district"]) * is_planned_forecast,
            config.patrol.minutes,
        )
    if not cars:
        called_off = corrections.cut_short(plan, now, "it no longer has a car")
        return called_off and Plan(called_off.about | {"cars": 0}, [])
    because = corrections.out_of_date(plan, planner.orders, planner.follows(row["district"]))
    if (cars, minutes) != (row["cars"], row["minutes"]):
        because = "its cars or minutes have changed"
    if _list_is_withdrawn(store, row):
        because = corrections.WITHDRAWN
    elif _flare_up_is_deleted(store, plan):
        because = "a flare-up on it no longer stands"
    # Only nightly plans are remade for a new flare-up: no mail would tell the holder of any other.
    new_flare_ups = (
        set(planner.flare_ups(row["district"])) - set(row["flare_up_ids"] or ()) if row["nightly"] else set()
    )
    if not (because or new_flare_ups):
        return None
    wanted = PlanRequest(config.shifts.index(row["shift"]), row["district"], cars, minutes)
    made = _make_plan(store, planner, wanted, row["nightly"], visited=set())
    if not (because or any(stop["flare_up_id"] in new_flare_ups for stop in made.stops)):
        return None
    because = because or "a new flare-up gets a stop"
    notes = [f"This plan replaces an earlier one, because {because}.", *made.about["notes"]]
    return Plan(made.about | {"notes": notes}, made.stops)


def _make_plan(
    store: Store, planner: DayPlanner, wanted: PlanRequest, nightly: bool, visited: set[str]
) -> Plan:
    day = planner.orders.day
    if planner.orders.trial:
        starts, _ = planner.listed.shifts.span(day, wanted.shift)
        earlier = store.execute("patrol/visited_earlier", day=day, starts=starts, nightly=nightly).fetchall()
        visited = visited | {wkt for (wkt,) in earlier}
    plan = planner.plan(
        wanted.shift, wanted.district, cars=wanted.cars, minutes=wanted.minutes, visited=visited
    )
    return Plan(plan.about | {"nightly": nightly}, plan.stops)


def _flare_up_is_deleted(store: Store, plan: Plan) -> bool:
    """Whether a stop is for a flare-up whose rows have been erased or undone. One that has ended is kept."""
    ids = {stop["flare_up_id"] for stop in plan.stops} - {None}
    return any(not store.records("flare_up_history", flare_up_id=own) for own in ids)


def _list_is_withdrawn(store: Store, plan: Row) -> bool:
    return not store.records("hotspot_lists", list_id=plan["list_id"], withdrawn_on=None)
