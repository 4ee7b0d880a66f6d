"""Saves patrol plans and their stops, and reads the stops back."""

import json

from crimeforecast.store.database import Row, Store

KEY = ("forecast", "day", "shift", "district", "nightly")


def newest_plan_id(store: Store) -> int:
    """The highest plan id, or 0 if there is none. It rises whenever a plan is made or corrected."""
    return store.execute("patrol/newest_plan_id").fetchall()[0][0]


def save_plan(store: Store, about: Row, stops: list[Row]) -> None:
    """Saves a plan's row of `plans` (`about`) and its stops, in place of any plan with the same `KEY`."""
    with store.transaction():
        plan_id = newest_plan_id(store) + 1
        for earlier in store.records("plans", **{name: about[name] for name in KEY}):
            store.delete("plan_visits", plan_id=earlier["plan_id"])
            store.delete("plans", plan_id=earlier["plan_id"])
        store.insert("plans", **about | {"plan_id": plan_id})
        store.execute("patrol/add_visits", plan_id=plan_id, stops=json.dumps(stops, default=str))


def stops_of(store: Store, plans: list[Row]) -> list[list[Row]]:
    """For each plan, its stops by car and in order."""
    stops: dict[int, list[Row]] = {plan["plan_id"]: [] for plan in plans}
    for stop in store.query_records("patrol/stops", plan_ids=tuple(stops)) if plans else ():
        stops[stop["plan_id"]].append(stop)
    return list(stops.values())
