"""Withdraws the lists in force, and deletes the flare-ups, that rested on rows which `forget` has erased.

The incidents behind each are counted before the erasure and after it. No model is fitted again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import pandas as pd
import shapely

from crimeforecast.hotspots.overlay import containing
from crimeforecast.incidents.offences import Counted
from crimeforecast.report.text.places import flare_up_in_brief
from crimeforecast.store.database import Row, Store

# A hotspot or flare-up rested on the erased rows if they were at least this share of its incidents.
ERASED_SHARE = 1 / 3
WITHDRAWN_BECAUSE = "Incidents that put a place on it have since been erased."


@dataclass(frozen=True)
class Evidence:
    """What the lists in force and the flare-ups rest on."""

    hotspot_incidents: dict[tuple, int]  # by list, hotspot and span: the 1 or 3 years before the list
    hotspot_names: set[tuple]  # each hotspot's list, id, label and bounds
    recent_incidents: pd.Series  # by day, category and position, since the first flare-up began

    @classmethod
    def of(cls, store: Store) -> "Evidence":
        counts: dict[tuple, int] = {}
        names = set()
        for issued in store.query_records("forget/lists_in_force"):
            hotspots = store.read("hotspot_history", list_id=issued["list_id"])
            counts |= _hotspot_incidents(store, issued, hotspots)
            names |= set(hotspots[["list_id", "hotspot_id", "label", "bounds"]].fillna("").itertuples(False))
        recent = store.query("forget/flare_up_incidents").set_index(["day", "category", "lon", "lat"])
        return cls(counts, names, recent["incidents"])


def _hotspot_incidents(store: Store, issued: Row, hotspots: pd.DataFrame) -> dict[tuple, int]:
    """One list's part of `Evidence.hotspot_incidents`."""
    rows = store.query("forget/incidents_before", day=issued["period_start"])
    counted = Counted.from_json(issued["counts"]).mask(pd.Categorical(rows["offence"]))
    inside = containing(shapely.from_wkt(hotspots["wkt"].to_numpy()), rows["lon"], rows["lat"])
    rows = rows.assign(at=inside)[counted & (inside >= 0)]
    return {
        (issued["list_id"], hotspots["hotspot_id"].iloc[at], years): incidents
        for (at, years), incidents in rows.groupby(["at", "years"])["incidents"].sum().items()
    }


def withdraw(store: Store, before: Evidence, today: date) -> Iterator[str]:
    """Withdraws the lists and deletes the flare-ups that rested on erased rows, and yields what to say.

    `before` is the `Evidence` from before the erasure. The store changes only as the result is iterated. If
    anything that is in force goes, all current forecasts are cleared.
    """
    after, in_force = Evidence.of(store), {row["flare_up_id"] for row in store.records("flare_ups")}
    lists = _unsound_lists(before, after)
    flare_ups = _unsound_flare_ups(store, before.recent_incidents.sub(after.recent_incidents, fill_value=0))
    for list_id in lists:
        store.execute("forecast/withdraw", list_id=list_id, day=today, because=WITHDRAWN_BECAUSE)
        yield f"List {list_id} is withdrawn, since these rows put a place on it. The next run replaces it."
    for flare_up_id in flare_ups:
        for shown in store.records("flare_up_history", flare_up_id=flare_up_id):
            store.execute("forget/remove_flare_up_words", words=flare_up_in_brief(shown))
        store.delete("flare_up_history", flare_up_id=flare_up_id)
        yield f"Flare-up {flare_up_id} is deleted, since it rested on these rows."
    if lists or in_force.intersection(flare_ups):
        store.clear_forecasts()
        yield "There is no forecast until the next run."


def _unsound_lists(before: Evidence, after: Evidence) -> list[int]:
    """The ids of the lists with a hotspot that rested on the erased rows, or was named after them."""
    unsound = {list_id for list_id, *_ in before.hotspot_names - after.hotspot_names}
    for key, had in before.hotspot_incidents.items():
        list_id, _, years = key
        lost = had - after.hotspot_incidents.get(key, 0)
        # One incident makes no hotspot, unless it was all that there was.
        if lost >= max(2, ERASED_SHARE * had) or (lost == had and years > 1):
            unsound.add(list_id)
    return sorted(unsound)


def _unsound_flare_ups(store: Store, lost: pd.Series) -> list[int]:
    """The ids of the flare-ups that, on any morning, rested on the `lost` incidents."""
    erased, found = lost[lost > 0].reset_index(), set()
    for shown in store.read("flare_up_history").itertuples():
        own = erased[
            erased["day"].between(shown.first_day, shown.last_day) & (erased["category"] == shown.category)
        ]
        inside = shapely.intersects_xy(shapely.from_wkt(shown.wkt), own["lon"], own["lat"])
        if own["incidents"][inside].sum() >= ERASED_SHARE * shown.incidents:
            found.add(int(shown.flare_up_id))
    return sorted(found)
