"""One day's plans from the list in force, a shift and district at a time, with what readers must be told."""

import calendar
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from crimeforecast.config.shifts import Shifts
from crimeforecast.patrol.list_in_force import DESCRIBED, ListInForce
from crimeforecast.patrol.places import HOTSPOT, OTHER, Orders, Place, metres_in_a_degree, under_orders
from crimeforecast.patrol.plans import Duty, PlannedPlaces, Stop, plan_stops, resting

BEST_SHIFTS, MOST_NAMED = 5, 5
MISSED_WORTH = 1.0  # what a place gains if none of its recent stops was made: it then counts double
BELOW_THE_LIST = "This district has no hotspot on the list, so the stops are at its own best places."
IN_A_TRIAL = (
    "A trial is running: make no extra stops at hotspots that are not on this plan. Calls are answered "
    "everywhere, always."
)


@dataclass(frozen=True)
class Plan:
    about: dict  # its row of `plans`
    stops: list[dict]  # as in `plan_stops`


@dataclass(frozen=True, eq=False)
class DayPlanner:
    listed: ListInForce
    orders: Orders
    # By hotspot id, or off the list by shape: the share of its recent stops that were not made.
    missed: Mapping[int | str, float] = field(default_factory=dict)

    @cached_property
    def places(self) -> list[Place]:
        listed, day = self.listed, self.orders.day
        return listed.with_flare_ups(
            under_orders(listed.places_on(day), self.orders, 7 * len(listed.shifts)), day
        )

    def follows(self, district: str | None) -> list[str]:
        """The trial and pins that a plan of this district has to obey."""
        trials = {f"trial {place['trial_id']}" for place in self.orders.trial}
        pins = {f"pin {pin['pin_id']}" for pin in self.orders.pins if district in (None, pin["district"])}
        return sorted(trials | pins)

    def flare_ups(self, district: str | None) -> list[int]:
        """Those that draw cars to this district."""
        own = [place.about for place in self.places if district in (None, place.about["district"])]
        return sorted({about["flare_up_id"] for about in own if about.get("flare_up_id")})

    def plan(
        self, shift: int, district: str | None, *, cars: int, minutes: int, visited: Collection[str] = ()
    ) -> Plan:
        """`visited` has the shapes with a stop earlier that day, which a trial needs no more."""
        listed, day, shifts = self.listed, self.orders.day, self.listed.shifts
        duty = Duty(*shifts.span(day, shift), cars, minutes, listed.zone)
        slot = day.weekday() * len(shifts) + shift
        # The whole area's cars have the whole list to choose from, and need no district's other places.
        places = [
            place
            for place in self.places
            if (place.about["district"] == district if district else place.kind != OTHER or place.pinned)
        ]
        at_rest, stops = self._resting(places), []
        if places:
            stops = plan_stops(
                self._choices(places, slot, visited),
                duty,
                closed=[at for at, place in enumerate(places) if place.closed_by or at in at_rest],
                by_hour=listed.hours.usual,
                secret=f"{listed.issued['settings']} {district}",
            )
        chosen = {stop.place_id for stop in stops}
        has_hotspots = any(place.kind == HOTSPOT for place in places)
        notes = [BELOW_THE_LIST] * bool(stops and not has_hotspots) + [IN_A_TRIAL] * bool(self.orders.trial)
        notes += _left_out(places, chosen, at_rest, slot) + _notes(duty, stops, listed.basis)
        weeks = np.array([place.worth for place in places])
        has_week = listed.basis != "no_times" and has_hotspots
        about = {
            "forecast": listed.issued["forecast"],
            "list_id": listed.issued["list_id"],
            "day": day,
            "shift": shifts.names[shift],
            "district": district,
            "starts": duty.start,
            "ends": duty.end,
            "cars": cars,
            "minutes": minutes,
            "notes": notes,
            "best_shifts": _best_shifts(weeks, len(chosen), shifts, slot) if has_week else None,
            "follows": self.follows(district),
            "flare_up_ids": self.flare_ups(district),
        }
        return Plan(about, [_stop_row(stop, places[stop.place_id], slot) for stop in stops])

    def _choices(self, places: list[Place], slot: int, visited: Collection[str]) -> PlannedPlaces:
        positions = np.array([[place.about["lon"], place.about["lat"]] for place in places])
        missed = np.array(
            [self.missed.get(place.about.get("hotspot_id") or place.about["wkt"], 0) for place in places]
        )
        due = [place.assigned and place.about["wkt"] not in visited for place in places]
        return PlannedPlaces(
            ids=np.arange(len(places)),
            xy_m=positions * metres_in_a_degree(positions[0, 1]),
            worth=np.array([place.worth[slot] for place in places]) * (1 + MISSED_WORTH * missed),
            districts=np.array([place.about["district"] for place in places], dtype=object),
            hours=np.array([place.hours for place in places]),
            required=np.array([place.pinned for place in places]) | due,
        )

    def _resting(self, places: list[Place]) -> set[int]:
        """A trial's days off are rest enough, and a further one would water down its patrol days."""
        if self.orders.trial:
            return set()
        hotspots = np.array([at for at, place in enumerate(places) if place.kind == HOTSPOT], int)
        due = resting(np.array([places[at].about["hotspot_id"] for at in hotspots], int), self.orders.day)
        return {
            at for at in hotspots[due].tolist() if not (places[at].pinned or places[at].about.get("flare_up"))
        }


def _stop_row(stop: Stop, place: Place, slot: int) -> dict:
    timed = {name: value for name, value in asdict(stop).items() if name != "place_id"}
    harm = None if place.harm is None else float(place.harm[slot])
    about = dict.fromkeys((*DESCRIBED, "flare_up", "note")) | place.about
    return (
        timed
        | about
        | {"kind": place.kind, "pinned": place.pinned, "expected": float(place.expected[slot]), "harm": harm}
    )


def _left_out(places: list[Place], chosen: set[int], at_rest: set[int], slot: int) -> list[str]:
    """Notes on the places that a reader would expect to find."""
    least = min((places[at].worth[slot] for at in chosen), default=0)
    others = [(at, place) for at, place in enumerate(places) if at not in chosen]
    reasons = {
        "Resting today, so that no place is visited without end": [
            place for at, place in others if at in at_rest and place.worth[slot] > least
        ],
        "Kept off by a pin": [place for _, place in others if place.closed_by == "pin"],
        "Pinned, but in or near a trial's hotspot on its day off": [
            place for _, place in others if place.pinned and place.closed_by == "trial"
        ],
        "Pinned, but there is no time left to get there": [
            place for _, place in others if place.pinned and not place.closed_by
        ],
    }
    return [
        f"{reason}: {'; '.join(place.about['label'] for place in named[:MOST_NAMED])}."
        for reason, named in reasons.items()
        if named
    ]


def _notes(duty: Duty, stops: list[Stop], basis: str) -> list[str]:
    notes = []
    if basis != "places_differ":
        untimed = basis == "no_times"
        why = "Too few incidents have a time of day" if untimed else "The hotspots' times do not differ"
        notes.append(f"{why}, so places are chosen alike on every shift.")
    if not (used := len({stop.car for stop in stops})):
        notes.append("No place is open to extra patrols, so there are no stops.")
    elif used < duty.cars:
        notes.append(f"There are places for only {used} of the {duty.cars} cars.")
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
