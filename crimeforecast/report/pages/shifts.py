"""The part of a briefing that goes by shift: each hotspot's week as a heat map, and each shift's best."""

import calendar
from functools import cached_property
from typing import Any

import numpy as np

from crimeforecast.report.formats import change, counted, join_with_and, number
from crimeforecast.store.database import Row, Store

DAYS = list(calendar.day_abbr)
SHADES = 7  # .w0 to .w6 in the style sheet
SHOWN_A_SHIFT = 5
CAVEATS: dict[str | None, str] = {
    "places_alike": "The hotspots' times do not differ by more than chance, so they all have the whole "
    "area's week, and every shift keeps the list's own order.",
    "no_times": "Too few incidents have a time of day, so every shift keeps the list's own order.",
}


class HotspotWeeks:
    """What each hotspot expects on each shift of the week: incidents, or harm if the list is ranked by harm.

    Arrays have a row for each hotspot and a column for each shift of the week, from Monday's first.
    """

    def __init__(self, store: Store, forecast: str) -> None:
        self.shifts = sorted(store.records("shifts", forecast=forecast), key=lambda row: row["position"])
        self._rows = store.query_records("patrol/hotspots", forecast=forecast)
        self._index = {row["hotspot_id"]: index for index, row in enumerate(self._rows)}
        self._scores = store.records("shift_scores", forecast=forecast)
        basis = self.shifts[0]["basis"] if self._rows else None  # a store from an older release has none
        self.caveat, self.timed = CAVEATS.get(basis, ""), basis not in (None, "no_times")
        self.by_harm = bool(self._rows) and self._rows[0]["harm"][0] is not None
        self.slots = [f"{day}, {shift['shift']}" for day in DAYS for shift in self.shifts]
        self._expected = np.array([row["harm" if self.by_harm else "expected"] for row in self._rows])

    @cached_property
    def breaks(self) -> list[float]:
        """The rates at which the shade changes, evenly spaced on a log scale."""
        low, high = np.quantile(self._rates, [0.08, 0.995]).clip(1e-9)
        return np.geomspace(low, high, SHADES - 1).tolist()

    def card(self, hotspot_id: int) -> dict[str, Any] | None:
        """A hotspot's heat map and its best shifts in words. None if too few incidents have a time."""
        if not self.timed:
            return None
        index = self._index[hotspot_id]
        shades = np.searchsorted(self.breaks, self._rates[index], side="right").reshape(7, -1).T
        best = np.reshape(self._rows[index]["stands_out"], (7, -1)).T
        names = [shift["shift"] for shift in self.shifts]
        return {"rows": list(zip(names, shades.tolist(), strict=True)), "words": worth_a_visit(names, best)}

    def best_of_each(self, hotspots: list[Row]) -> list[list[dict[str, Any]]]:
        """A list for each weekday, with a dict for each of its shifts.

        In it, `best` holds the few `hotspots` that expect most on that shift, and `times` is the rate of all
        the `hotspots` on that shift, divided by their mean rate over the week's shifts.
        """
        rows = [self._index[hotspot["hotspot_id"]] for hotspot in hotspots]
        order = np.argsort(-self._expected[rows], axis=0, kind="stable")
        totals = self._rates[rows].sum(axis=0)
        slots = [
            {"best": [hotspots[row] for row in order[:SHOWN_A_SHIFT, slot]], "times": total / totals.mean()}
            for slot, total in enumerate(totals)
        ]
        return [slots[start : start + len(self.shifts)] for start in range(0, len(slots), len(self.shifts))]

    def script_data(self, hotspots: list[Row]) -> dict[int, list[float]]:
        """For shifts.js: what each hotspot expects on each shift, by hotspot id."""
        ids = [hotspot["hotspot_id"] for hotspot in hotspots]
        return {each: [float(f"{value:.3g}") for value in self._expected[self._index[each]]] for each in ids}

    @property
    def record(self) -> str:
        """A sentence on what ranking by shift gained in the backtest. Empty if it was not tested."""
        caught, same = (sum(row[name] for row in self._scores) for name in ("caught", "same_list_caught"))
        if same < 1:
            return ""
        posts = number(self._scores[-1]["posts"])
        return (
            f"In a test on {counted(len(self._scores), 'past period')}, {counted(round(caught), 'incident')} "
            f"fell in the best {posts} hotspots of each shift, and {number(same)} in the best {posts} of the "
            f"whole week: a difference of {change(caught / same - 1)}."
        )

    @cached_property
    def _rates(self) -> np.ndarray:
        """What is expected in each minute, so that shifts of different lengths can be compared."""
        return self._expected / np.tile([shift["minutes"] for shift in self.shifts], 7)


def worth_a_visit(shifts: list[str], best: np.ndarray) -> str:
    """A sentence that names the `best` times, given a mask with a row a shift and a column a weekday."""
    parts = [
        f"the {shift} shift, {_days(days)}" for shift, days in zip(shifts, best, strict=True) if days.any()
    ]
    return (
        f"Most worth a visit on {'; and '.join(parts)}."
        if parts
        else "As worth a visit on one shift as on another."
    )


def _days(chosen: np.ndarray) -> str:
    """Such as "Mon to Wed and Sat"."""
    if chosen.all():
        return "every day"
    days = np.flatnonzero(chosen)
    names: list[str] = []
    for run in np.split(days, np.flatnonzero(np.diff(days) > 1) + 1):
        names += [f"{DAYS[run[0]]} to {DAYS[run[-1]]}"] if len(run) > 2 else [DAYS[day] for day in run]
    return join_with_and(names)
