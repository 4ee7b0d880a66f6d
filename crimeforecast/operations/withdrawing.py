"""Withdraws the lists and flare-ups that rest on rows which `forget` has erased.

The incidents behind each are counted before the erasure and after it. Nothing is fitted again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import pandas as pd
import shapely

from crimeforecast.store.database import Store

# Erased rows put a place on a list, or made a flare-up, if they were this share of its incidents.
TELLING_SHARE = 1 / 3
WITHDRAWN_BECAUSE = "Incidents that put a place on it have since been erased."


@dataclass(frozen=True)
class Evidence:
    """Counts of incidents."""

    hotspots: dict[tuple, int]  # by list, hotspot and number of years before the list
    places: pd.Series  # by day, category and position, on the days of any flare-up

    @classmethod
    def of(cls, store: Store) -> "Evidence":
        hotspots = {tuple(key): count for *key, count in store.execute("log/hotspot_incidents").fetchall()}
        places = store.query("log/flare_up_incidents").set_index(["day", "category", "lon", "lat"])
        return cls(hotspots, places["incidents"])


def withdraw(store: Store, before: Evidence, today: date) -> Iterator[str]:
    """Yields what to tell the user. If anything in force is withdrawn, no forecast is left."""
    after, in_force = Evidence.of(store), {row["flare_up_id"] for row in store.records("flare_ups")}
    lists = _lists(before.hotspots, after.hotspots)
    flare_ups = _flare_ups(store, before.places.sub(after.places, fill_value=0))
    for list_id in lists:
        store.execute("forecast/withdraw", list_id=list_id, day=today, because=WITHDRAWN_BECAUSE)
        yield f"List {list_id} is withdrawn, since these rows put a place on it. The next run replaces it."
    for flare_up_id in flare_ups:
        store.delete("flare_up_history", flare_up_id=flare_up_id)
        yield f"Flare-up {flare_up_id} is deleted, since it rested on these rows."
    if lists or in_force.intersection(flare_ups):
        store.clear_forecasts()
        yield "There is no forecast until the next run. Issued lists, plans and pins keep their block names."


def _lists(before: dict[tuple, int], after: dict[tuple, int]) -> list[int]:
    withdrawn = set()
    for (list_id, hotspot_id, years), had in before.items():
        lost = had - after.get((list_id, hotspot_id, years), 0)
        # One incident makes no hotspot, unless it was all that there was.
        if lost >= max(2, TELLING_SHARE * had) or (lost == had and years > 1):
            withdrawn.add(list_id)
    return sorted(withdrawn)


def _flare_ups(store: Store, lost: pd.Series) -> list[int]:
    """Those that on some morning rested on the `lost` incidents."""
    erased, found = lost[lost > 0].reset_index(), set()
    for shown in store.read("flare_up_history").itertuples():
        own = erased[
            erased["day"].between(shown.first_day, shown.last_day) & (erased["category"] == shown.category)
        ]
        inside = shapely.intersects_xy(shapely.from_wkt(shown.wkt), own["lon"], own["lat"])
        if own["incidents"][inside].sum() >= TELLING_SHARE * shown.incidents:
            found.add(int(shown.flare_up_id))
    return sorted(found)
