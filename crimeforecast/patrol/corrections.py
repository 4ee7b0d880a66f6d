"""Decides whether a stored plan still holds, and removes the stops that no longer do.

A plan may have been mailed or printed, so it is changed only if something has happened that its readers must
act on. A shift that has not begun is planned again. One that is under way can only lose stops.
"""

from datetime import datetime

from crimeforecast.patrol.places import Orders
from crimeforecast.patrol.shift_plan import IN_A_TRIAL, Plan

WITHDRAWN = "its list was withdrawn"
CLOSED = {"trial": "a trial gives some of its places a day off", "pin": "a pin keeps a place off"}


def out_of_date(plan: Plan, orders: Orders, follows: list[str]) -> str | None:
    """Why a plan must be made again, in words for its readers, or None if it still holds.

    `orders` are those now in force on its day, and `follows` is what `DayPlanner.follows` now returns.
    """
    if closed := next(filter(None, orders.closed_by([stop["wkt"] for stop in plan.stops])), None):
        return CLOSED[closed]
    before, now = set(plan.about["follows"] or ()), set(follows)
    if now != before:
        return f"{max(now - before)} is new" if now - before else f"{max(before - now)} has ended"
    return None


def cut_short(plan: Plan, now: datetime, because: str) -> Plan | None:
    """The plan without its stops from `now` on, and with `because` in a note. None if it has no such stop."""
    return _without(plan, [stop["arrive"] >= now for stop in plan.stops], because)


def without_closed_stops(plan: Plan, now: datetime, orders: Orders) -> Plan | None:
    """The plan without the stops from `now` on that `orders` forbid. None if it has no such stop."""
    closed_by = orders.closed_by([stop["wkt"] for stop in plan.stops])
    closed = [by if stop["arrive"] >= now else None for stop, by in zip(plan.stops, closed_by, strict=True)]
    because = " and ".join(CLOSED[by] for by in CLOSED if by in closed)
    # The car now has time to spare, which it must not spend at a hotspot on its day off.
    return _without(plan, list(map(bool, closed)), because, *[IN_A_TRIAL] * bool(orders.trial))


def _without(plan: Plan, removed: list[bool], because: str, *more_notes: str) -> Plan | None:
    if not any(removed):
        return None
    kept = [stop for stop, gone in zip(plan.stops, removed, strict=True) if not gone]
    note = f"{'Some stops are' if kept else 'This plan is'} called off, because {because}."
    notes = [note, *more_notes, *(plan.about["notes"] if kept else [])]
    return Plan(plan.about | {"notes": list(dict.fromkeys(notes))}, kept)
