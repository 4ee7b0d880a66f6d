"""The current hotspot list, in the form that the planner needs.

Stored rows go in: the list with its forecast by shift, each district's other good places, tonight's rates and
the flare-ups. Out come the `Place`s that a given day's plans may choose from.
"""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta, tzinfo
from functools import cached_property

import numpy as np

from crimeforecast.config.shifts import Shifts
from crimeforecast.errors import InputError, suggest
from crimeforecast.patrol.clock import shift_day
from crimeforecast.patrol.hours import Hours
from crimeforecast.patrol.places import FLARE_UP, HOTSPOT, OTHER, Place, same_places

CURRENT_DAYS = 7  # for this many days from the as-of date, plans use the rates of `tonight` and the flare-ups
# The columns of `plan_stops` that are copied from a place's own row.
PLACE_COLUMNS = (
    "hotspot_id",
    "rank",
    "label",
    "bounds",
    "district",
    "lon",
    "lat",
    "wkt",
    "happens",
    "flare_up_id",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class ListInForce:
    """One forecast's current list, with all that was learnt about its places up to `as_of`."""

    issued: dict  # its row of `hotspot_lists`
    as_of: date
    # A row for each; `expected` and `harm` are lists, with an entry for each shift of the week.
    hotspots: list[dict]
    others: list[dict]  # rows of `district_places`: the best places off the list
    tonight: list[dict] = field(default_factory=list)  # rows of the view `tonight`
    flare_ups: list[dict] = field(default_factory=list)  # each with its `wkt`, and `words` for the officer
    shifts: Shifts
    zone: tzinfo
    basis: str  # what the incidents' times show: "places_differ", "places_alike" or "no_times"

    @property
    def districts(self) -> list[str]:
        """The names of the districts that have any place to patrol, sorted."""
        return sorted({row["district"] for row in self.hotspots + self.others + self.tonight} - {None})

    @cached_property
    def hours(self) -> Hours:
        """The busy hours of the places: first the hotspots, and then the `others`."""
        return Hours.of(
            np.array(
                [
                    np.multiply(row["hour_shares"] or np.zeros(7 * 24), row["timed_incidents"] or 0)
                    for row in self.hotspots + self.others
                ]
            )
        )

    def places_on(self, day: date) -> list[Place]:
        """The places that may get a stop on `day`.

        Within `CURRENT_DAYS` of the as-of date, hotspots have their current rates, and places in flare-ups
        are added. After that, the list counts as it was issued.
        """
        if not self._is_soon(day):
            return self._listed + self._others
        now = {row["hotspot_id"]: row for row in self.tonight}
        listed = [_at_current_rate(place, now.get(place.about["hotspot_id"])) for place in self._listed]
        flaring = [
            self._off_the_list(FLARE_UP, row, row["expected"], np.ones(24))
            for row in self.tonight
            if row["hotspot_id"] is None
        ]
        covered = same_places(_wkt(self._others), _wkt(flaring))
        return (
            listed
            + flaring
            + [place for place, by in zip(self._others, covered, strict=True) if not by.any()]
        )

    def with_flare_ups(self, places: list[Place], day: date) -> list[Place]:
        """The places, each with the text of any flare-up that it lies in, even one that draws no cars."""
        flare_ups = self.flare_ups if self._is_soon(day) else []
        inside = same_places(_wkt(places), [row["wkt"] for row in flare_ups])
        words = np.array([row["words"] for row in flare_ups], object)
        return [
            replace(place, about=place.about | {"flare_up": " ".join(words[own]) or None})
            for place, own in zip(places, inside, strict=True)
        ]

    def _is_soon(self, day: date) -> bool:
        return day < self.as_of + timedelta(CURRENT_DAYS)

    @cached_property
    def _listed(self) -> list[Place]:
        return [
            Place(
                kind=HOTSPOT,
                about={name: row.get(name) for name in PLACE_COLUMNS},
                expected=np.array(row["expected"]),
                harm=None if row["harm"][0] is None else np.array(row["harm"]),
                hours=hours,
            )
            for row, hours in zip(self.hotspots, self.hours.own, strict=False)
        ]

    @cached_property
    def _others(self) -> list[Place]:
        days = (self.issued["period_end"] - self.issued["period_start"]).days
        return [
            self._off_the_list(OTHER, row, row["expected"] / days, hours)
            for row, hours in zip(self.others, self.hours.own[len(self.hotspots) :], strict=True)
        ]

    @cached_property
    def _usual_week(self) -> np.ndarray:
        """The hotspots' mean shares by slot, unweighted, since other places are not like the busiest."""
        return np.mean([place.expected / (place.expected.sum() or 1) for place in self._listed], axis=0)

    @cached_property
    def _mean_harm(self) -> float | None:
        harm = [place.harm for place in self._listed if place.harm is not None]
        return np.sum(harm) / np.sum([place.expected for place in self._listed]) if harm else None

    def _off_the_list(self, kind: str, row: dict, a_day: float, hours: np.ndarray) -> Place:
        """A place that expects `a_day` incidents a day, but has no forecast by shift.

        It gets the hotspots' mean harm, and their mean week adjusted by its own `hours` (see `Hours.own`).
        """
        shifts = zip(self.shifts.starts, self.shifts.ends, strict=True)
        by_shift = [hours[np.arange(start, end) // 60 % 24].mean() for start, end in shifts]
        week = self._usual_week * np.tile(by_shift, 7) + 1e-12
        expected = 7 * a_day * week / week.sum()
        harm = None if self._mean_harm is None else expected * self._mean_harm
        about = {name: row.get(name) for name in PLACE_COLUMNS} | {"rank": None}
        return Place(kind=kind, about=about, expected=expected, harm=harm, hours=hours)

    def check_day(self, day: date) -> None:
        """Raises InputError unless the list's period includes `day`."""
        if not self.covers(day):
            start, last = self.issued["period_start"], self.issued["period_end"] - timedelta(1)
            raise InputError(
                f"{day} is outside the list in force, which runs from {start} to {last}. Choose a "
                f"date in that span{', or run again with newer incidents' * (day > last)}."
            )

    def covers(self, day: date) -> bool:
        return self.issued["period_start"] <= day < self.issued["period_end"]

    def district_named(self, name: str) -> str:
        """The district that a user means by `name`, as the data spells it. Raises InputError if none."""
        for spelt in (str, str.casefold):  # exactly, or else in any case
            if found := [known for known in self.districts if spelt(known) == spelt(name)]:
                return found[0]
        advice = suggest(name, self.districts) if self.districts else "No districts are known."
        raise InputError(f"There is no place to patrol in a district named {name!r}. {advice}")


def planning_time(issued: dict, as_of: date, shifts: Shifts, now: datetime) -> datetime:
    """The local time from which plans are made, for the list whose row of `hotspot_lists` is `issued`.

    It is normally `now`. For a replay, or if the next patrol day is outside the list's period, it is the
    minute before the as-of day's first shift, so that this day is planned.
    """
    # On a list's last evening its successor does not exist yet, so it serves one day more.
    if issued["period_start"] <= next_day(now, shifts) <= issued["period_end"] and not issued["replay"]:
        return now
    return shifts.span(as_of, 0)[0] - timedelta(minutes=1)


def next_day(now: datetime, shifts: Shifts) -> date:
    """The first patrol day whose first shift has not begun at the local time `now`."""
    return shift_day(np.datetime64(now), shifts).item() + timedelta(1)


def _at_current_rate(place: Place, tonight: dict | None) -> Place:
    if tonight is None:
        return place
    about = place.about | {"flare_up_id": tonight["flare_up_id"]}
    return replace(place.scaled(7 * tonight["expected"] / max(place.expected.sum(), 1e-12)), about=about)


def _wkt(places: list[Place]) -> list[str]:
    return [place.about["wkt"] for place in places]
