"""Makes one day's patrol plans, for one shift and district at a time.

The list in force, the day's pins and any trial go in. Out comes a `Plan`: the rows to store, with notes that
tell its readers what was left out and why. This module decides which places are open or required, and `plans`
turns those into timed stops.
"""

import calendar
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from crimeforecast.config.shifts import Shifts
from crimeforecast.patrol.list_in_force import PLACE_COLUMNS, ListInForce
from crimeforecast.patrol.places import HOTSPOT, OTHER, Orders, Place, metres_in_a_degree, under_orders
from crimeforecast.patrol.plans import Duty, PlannedPlaces, Stop, plan_stops, resting
from crimeforecast.patrol.week import slot_minutes

BEST_SHIFTS, MOST_NAMED = 5, 5  # how many shifts, and how many places, one note names
BELOW_THE_LIST = "This district has no hotspot on the list, so the stops are at its own best places."
IN_A_TRIAL = (
    "A trial is running: make no extra stops at hotspots that are not on this plan. Calls are answered "
    "everywhere, always."
)


@dataclass(frozen=True)
class Plan:
    """The stops of all the cars on one shift, in one district or in the whole area."""

    about: dict  # its row of `plans`
    stops: list[dict]  # its rows of `plan_stops`


@dataclass(frozen=True, eq=False)
class DayPlanner:
    """Makes the plans for the day of `orders`."""

    listed: ListInForce
    orders: Orders
    # The share of each place's recent stops that were not made, which raises its worth by as much. The key is
    # the hotspot id or, for a place off the list, the WKT.
    missed: Mapping[int | str, float] = field(default_factory=dict)

    @cached_property
    def places(self) -> list[Place]:
        listed, day = self.listed, self.orders.day
        return listed.with_flare_ups(
            under_orders(listed.places_on(day), self.orders, 7 * len(listed.shifts)), day
        )

    def follows(self, district: str | None) -> list[str]:
        """The trials and pins that a plan of this district has to obey, as text such as "pin 3"."""
        trials = {f"trial {place['trial_id']}" for place in self.orders.trial}
        pins = {f"pin {pin['pin_id']}" for pin in self.orders.pins if district in (None, pin["district"])}
        return sorted(trials | pins)

    def flare_ups(self, district: str | None) -> list[int]:
        """The ids of the flare-ups that draw cars to this district, or with None to the whole area."""
        own = [place.about for place in self.places if district in (None, place.about["district"])]
        return sorted({about["flare_up_id"] for about in own if about.get("flare_up_id")})

    def plan(
        self, shift: int, district: str | None, *, cars: int, minutes: int, visited: Collection[str] = ()
    ) -> Plan:
        """The plan for `cars` cars that each have `minutes` free, in a district or with None anywhere.

        `shift` is the shift's position in the day, from 0. `visited` has the WKT of places with a stop
        earlier that day: a trial requires one stop a day at each of its places, so these are no longer
        required.
        """
        listed, day, shifts = self.listed, self.orders.day, self.listed.shifts
        duty = Duty(*shifts.span(day, shift), cars, minutes, listed.zone)
        slot = day.weekday() * len(shifts) + shift
        # The whole area's cars have the whole list to choose from, and need no district's other places.
        places = [
            place
            for place in self.places
            if (place.about["district"] == district if district else place.kind != OTHER or place.pinned)
        ]
        resting_today, stops = self._resting(places), []
        if places:
            stops = plan_stops(
                self._choices(places, slot, visited),
                duty,
                closed=[at for at, place in enumerate(places) if place.closed_by or at in resting_today],
                by_hour=listed.hours.usual,
                secret=f"{listed.issued['settings']} {district}",
            )
        chosen = {stop.place_id for stop in stops}
        has_hotspots = any(place.kind == HOTSPOT for place in places)
        notes = [BELOW_THE_LIST] * bool(stops and not has_hotspots) + [IN_A_TRIAL] * bool(self.orders.trial)
        notes += _left_out(places, chosen, resting_today, slot) + _notes(duty, stops, listed.basis)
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
            worth=np.array([place.worth[slot] for place in places]) * (1 + missed),
            districts=np.array([place.about["district"] for place in places], dtype=object),
            hours=np.array([place.hours for place in places]),
            required=np.array([place.pinned for place in places]) | due,
        )

    def _resting(self, places: list[Place]) -> set[int]:
        """The positions in `places` of the hotspots that have their regular day without patrols.

        None rests in a trial, which has its own days off: a further one would weaken its patrol days. Nor
        does one that is pinned, or that has a `flare_up` text because it lies in a flare-up of any kind.
        """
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
    about = dict.fromkeys((*PLACE_COLUMNS, "flare_up", "note")) | place.about
    return (
        timed
        | about
        | {"kind": place.kind, "pinned": place.pinned, "expected": float(place.expected[slot]), "harm": harm}
    )


def _left_out(places: list[Place], chosen: set[int], resting_today: set[int], slot: int) -> list[str]:
    """Notes that name the places that a reader would expect on the plan, and say why they are missing."""
    least = min((places[at].worth[slot] for at in chosen), default=0)
    others = [(at, place) for at, place in enumerate(places) if at not in chosen]
    reasons = {
        "Resting today, so that no place is visited without end": [
            place for at, place in others if at in resting_today and place.worth[slot] > least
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
        f"{reason}: {'; '.join(place.about['label'] for place in named[:MOST_NAMED])}"
        + (f"; and {len(named) - MOST_NAMED} more." if len(named) > MOST_NAMED else ".")
        for reason, named in reasons.items()
        if named
    ]


def _notes(duty: Duty, stops: list[Stop], basis: str) -> list[str]:
    """Notes that say if places are not chosen by shift, and if some cars have no stops."""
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
    """A sentence that ranks the week's shifts, and says where `slot` comes among them.

    `weeks` has each place's worth by slot. A shift is ranked by the hourly worth of its best `places` places.
    """
    lengths = slot_minutes(shifts)
    hourly = np.sort(weeks, axis=0)[-max(places, 1) :].sum(axis=0) / lengths
    ratios = hourly / max(np.average(hourly, weights=lengths), 1e-300)
    order = np.argsort(-hourly, kind="stable")
    best = ", ".join(
        f"{calendar.day_abbr[each // len(shifts)]} {shifts.names[each % len(shifts)]} ({ratios[each]:.1f})"
        for each in order[:BEST_SHIFTS]
    )
    return (
        f"The shifts that most deserve these hours, with their worth against the week's mean: {best}. "
        f"This one is number {order.tolist().index(slot) + 1} of {len(order)} ({ratios[slot]:.1f})."
    )
