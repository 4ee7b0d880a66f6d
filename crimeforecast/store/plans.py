"""Keeps patrol plans."""

import json

from crimeforecast.store.database import Row, Store

KEY = ("forecast", "day", "shift", "district", "nightly")


def save_plan(store: Store, about: Row, stops: list[Row]) -> None:
    """In place of an earlier plan for the same shift."""
    with store.transaction():
        [(plan_id,)] = store.execute("patrol/next_plan_id").fetchall()
        drop_plans(store, **{name: about[name] for name in KEY})
        store.insert("plans", plan_id=plan_id, **about)
        store.execute("patrol/add_visits", plan_id=plan_id, stops=json.dumps(stops, default=str))


def plan_stands(store: Store, closed: set[str], **equal: object) -> bool:
    """Whether there is such a plan, from a list that is not withdrawn, with no stop in a closed shape."""
    return any(
        store.records("hotspot_lists", list_id=plan["list_id"], withdrawn_on=None)
        and not any(stop["wkt"] in closed for stop in store.records("plan_visits", plan_id=plan["plan_id"]))
        for plan in store.records("plans", **equal)
    )


def drop_plans(store: Store, **equal: object) -> None:
    for plan in store.records("plans", **equal):
        store.delete("plan_visits", plan_id=plan["plan_id"])
    store.delete("plans", **equal)
