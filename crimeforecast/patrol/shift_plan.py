"""One shift's plan from the list in force, with what its readers must be told."""

import calendar
import math
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta

import numpy as np

from crimeforecast.config.shifts import Shifts
from crimeforecast.errors import InputError, suggest
from crimeforecast.patrol.clock import shift_day
from crimeforecast.patrol.plans import Duty, PlannedPlaces, Stop, plan_stops, resting

DEGREE_M = 111_195  # of latitude
BEST_SHIFTS, MOST_NAMED = 5, 5
SPARE_MINUTES = 10  # fewer unused minutes are not worth a mention
BELOW_THE_LIST = "This district has no hotspot on the list, so the stops are at its own best places."


@dataclass(frozen=True, eq=False, kw_only=True)
class ListInForce:
    issued: dict  # of `hotspot_lists`
    hotspots: list[dict]  # with `expected` and `harm` as lists: an entry for each shift of the week
    below: list[dict]  # alike: the best places of districts with no hotspot. Ids are negative, and ranks None
    shifts: Shifts
    basis: str  # as in the view `shifts`
    by_hour: np.ndarray | None

    @property
    def places(self) -> list[dict]:
        return self.hotspots + self.below

    @property
    def districts(self) -> list[str]:
        return sorted({row["district"] for row in self.places} - {None})

    def places_in(self, district: str | None) -> list[dict]:
        """The whole area's cars keep to the list."""
        return (
            self.hotspots if district is None else [row for row in self.places if row["district"] == district]
        )

    def check_day(self, day: date) -> None:
        start, last = self.issued["period_start"], self.issued["period_end"] - timedelta(1)
        if not start <= day <= last:
            raise InputError(
                f"{day} is outside the list in force, which runs from {start} to {last}. Choose a "
                f"date in that span{', or run again with newer incidents' * (day > last)}."
            )

    def next_day(self, now: datetime) -> date:
        """The first day that has not begun. A replay or an old list rehearses its own first day instead."""
        day, issued = shift_day(np.datetime64(now), self.shifts).item() + timedelta(1), self.issued
        # On a list's last evening its successor does not exist yet, so it serves one day more.
        current = issued["period_start"] <= day <= issued["period_end"] and not issued["replay"]
        return day if current else issued["period_start"]

    def district_named(self, name: str) -> str:
        for spelt in (str, str.casefold):  # exactly, or else in any case
            if found := [known for known in self.districts if spelt(known) == spelt(name)]:
                return found[0]
        advice = suggest(name, self.districts) if self.districts else "No districts are known."
        raise InputError(f"There is no place to patrol in a district named {name!r}. {advice}")


@dataclass(frozen=True)
class Plan:
    about: dict  # its row of `plans`
    stops: list[dict]  # as in `plan_stops`


def make_plan(
    listed: ListInForce,
    *,
    day: date,
    shift: int,
    cars: int,
    minutes: int,
    district: str | None = None,
    closed: Collection[int] | None = None,
) -> Plan:
    """`closed` has the ids of the hotspots that a running trial keeps free of extra patrols on that day."""
    shifts, issued = listed.shifts, listed.issued
    duty, slot = Duty(*shifts.span(day, shift), cars, minutes), day.weekday() * len(shifts) + shift
    rows = {row["hotspot_id"]: row for row in listed.places_in(district)}
    weeks = np.array([row["expected"] if row["harm"][0] is None else row["harm"] for row in rows.values()])
    east = math.cos(math.radians(listed.hotspots[0]["lat"]))
    places = PlannedPlaces(
        ids=np.array(list(rows)),
        xy_m=np.array([[row["lon"] * east, row["lat"]] for row in rows.values()]) * DEGREE_M,
        worth=weeks[:, slot],
        districts=np.array([row["district"] for row in rows.values()], dtype=object),
    )
    # A trial's days off are rest enough, and a further one would water down its patrol days.
    left_out = places.ids[resting(places.ids, day) if closed is None else np.isin(places.ids, list(closed))]
    secret = f"{issued['settings']} {district}"
    stops = plan_stops(places, duty, closed=left_out.tolist(), by_hour=listed.by_hour, secret=secret)
    visited = {stop.hotspot_id for stop in stops}
    worth = dict(zip(rows, places.worth, strict=True))
    least = min((worth[each] for each in visited), default=0)
    missed = [rows[each]["label"] for each in left_out if worth[each] > least][:MOST_NAMED]
    below = bool(places.ids[0] < 0)
    notes = [BELOW_THE_LIST] * below + _notes(duty, stops, listed.basis, missed, trial=closed is not None)
    has_week = listed.basis != "no_times" and not below
    about = {
        "forecast": issued["forecast"],
        "list_id": issued["list_id"],
        "day": day,
        "shift": shifts.names[shift],
        "district": district,
        "starts": duty.start,
        "ends": duty.end,
        "cars": cars,
        "minutes": minutes,
        "notes": notes,
        "best_shifts": _best_shifts(weeks, len(visited), shifts, slot) if has_week else None,
    }
    planned = []
    for stop in stops:
        row = rows[stop.hotspot_id]
        on_shift = {name: row[name][slot] for name in ("expected", "harm")}
        planned.append(row | asdict(stop) | on_shift | ({"hotspot_id": None} if below else {}))
    return Plan(about, planned)


def _notes(duty: Duty, stops: list[Stop], basis: str, missed: list[str], trial: bool) -> list[str]:
    notes = []
    if trial:
        notes.append(
            "A trial is running: make no extra stops at hotspots that are not on this plan. Calls are "
            "answered everywhere, always."
        )
    elif missed:
        notes.append(f"Resting today, so that no place is visited without end: {'; '.join(missed)}.")
    if basis != "places_differ":
        untimed = basis == "no_times"
        why = "Too few incidents have a time of day" if untimed else "The hotspots' times do not differ"
        notes.append(f"{why}, so places are chosen in the list's own order on every shift.")
    used = len({stop.car for stop in stops})
    spare = used * duty.minutes - sum(stop.minutes + stop.travel_minutes for stop in stops)
    if not used:
        notes.append("No hotspot is open to extra patrols, so there are no stops.")
    elif used < duty.cars:
        notes.append(f"There are hotspots for only {used} of the {duty.cars} cars.")
    elif spare >= SPARE_MINUTES * used * duty.laps:
        notes.append(f"No further hotspot is within reach, so {spare} minutes in all are left free.")
    return notes


def _best_shifts(weeks: np.ndarray, places: int, shifts: Shifts, slot: int) -> str:
    """Each shift of the week is worth what as many places as the plan's offer in an hour of it."""
    lengths = np.tile(np.subtract(shifts.ends, shifts.starts), 7)
    hourly = np.sort(weeks, axis=0)[-max(places, 1) :].sum(axis=0) / lengths
    times = hourly / max(np.average(hourly, weights=lengths), 1e-300)
    order = np.argsort(-hourly, kind="stable")
    best = ", ".join(
        f"{calendar.day_abbr[each // len(shifts)]} {shifts.names[each % len(shifts)]} ({times[each]:.1f})"
        for each in order[:BEST_SHIFTS]
    )
    return (
        f"The shifts that most deserve these hours, with their worth against the week's mean: {best}. "
        f"This one is number {order.tolist().index(slot) + 1} of {len(order)} ({times[slot]:.1f})."
    )
