"""Describes an intervention as the user gave it, and makes the tables that say whether it worked.

This is the entry point of the `impact` command. It checks the user's options, calls `estimate_impact`, and
adds notes on anything that weakens the result.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crimeforecast.config.values import Length
from crimeforecast.effects.impact import ImpactResult, estimate_impact
from crimeforecast.effects.zones import divide
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.incidents.coverage.findings import Kind
from crimeforecast.incidents.history import History
from crimeforecast.periods import Period

EARLIEST, LATEST = date(1900, 1, 1), date(2200, 1, 1)
FEW_TESTS = 5
ERRATIC_SHARE = 0.25  # warn if more of the self-tests give a false verdict; one in twenty is expected


@dataclass(frozen=True, kw_only=True)
class Intervention:
    """Where and when something was done, as the options of the `impact` command give it.

    The treated places are the areas in a file or, without one, a list's hotspots: by default the list in
    force.
    """

    areas: Path | None = None
    list_id: int | None = None
    top: int | None = None  # only the list's first hotspots
    start: date | None = None  # for a list, the default is its own period
    end: date | None = None  # the day after the last
    forecast: str | None = None
    name: str | None = None
    ring: Length = Length(150, "m")  # noqa: RUF009 (a Length cannot change)
    textbook: bool = False  # whether to add Wheeler and Ratcliffe's published test

    def __post_init__(self) -> None:
        if self.areas and (self.list_id is not None or self.top is not None):
            raise InputError(
                "--list and --top choose hotspots, so they cannot go with --areas. Give one or the other."
            )
        if self.areas and not (self.start and self.end):
            raise InputError(
                "With --areas, give --start and --end: the first day, and the day after the last."
            )
        if self.start and self.end and not EARLIEST <= self.start < self.end <= LATEST:
            raise InputError(f"{self.start} up to {self.end} is no period. Check --start and --end.")

    def of_list(self, issued: Mapping[str, Any]) -> "Intervention":
        """A copy whose missing dates, forecast and name are taken from a row of `hotspot_lists`."""
        if self.start and self.start < issued["period_start"]:
            raise InputError(
                f"List {issued['list_id']} was chosen from the incidents before {issued['period_start']}, so "
                "it cannot be judged on them. Give a later --start, or an earlier list with --list."
            )
        return replace(
            self,
            start=self.start or issued["period_start"],
            end=self.end or issued["period_end"],
            forecast=self.forecast or issued["forecast"],
            name=self.name or f"list {issued['list_id']}" + (f", top {self.top}" if self.top else ""),
        )

    def measure(
        self, areas: np.ndarray, grid: Grid, history: History, monthly: bool
    ) -> dict[str, pd.DataFrame]:
        """The rows of `impacts`, `impact_tests` and `impact_areas`, by table.

        `areas` are the treated shapes, in the grid's CRS. `monthly` says that incidents give only their
        month.
        """
        assert self.start and self.end
        period = Period(self.start, self.end)
        if monthly and not period.is_whole_months:
            raise InputError(
                "The incidents give only their month, so --start and --end must be the 1st of a month."
            )
        zones = divide(grid, areas, self.ring.metres)
        result = estimate_impact(zones, _evenly_covered(history), period, self.textbook)
        changes = pd.DataFrame(change.as_row() for change in result.changes.values())
        changes = changes.assign(
            **period.as_row(),
            areas=zones.areas,
            ring_m=self.ring.metres,
            covered_days=result.days,
            baseline_start=result.baseline.start,
            baseline_days=result.baseline_days,
            picked_on_months=result.picked_on_months,
            notes=[_notes(result, period, len(areas), zones.areas)] * len(changes),
        )
        shapes = [
            pd.DataFrame({"zone": zone, "wkt": grid.to_wkt(each)}) for zone, each in result.shapes.items()
        ]
        return {"impacts": changes, "impact_tests": result.test_rows(), "impact_areas": pd.concat(shapes)}


def _evenly_covered(history: History) -> History:
    """The history without the days on which a district is missing, since all shares are wrong then."""
    covered = history.covered.copy()
    for finding in history.findings:
        if finding.cells is not None and finding.kind != Kind.NEW_LEVEL:
            covered[finding.period.slice_from(history.start)] = False
    return History.of(history.events, history.start, covered)


def _notes(result: ImpactResult, period: Period, given: int, inside: int) -> list[str]:
    treated, notes = result.changes["treated"], []
    tests, false = treated.tests or 0, treated.test_false_verdicts or 0
    if inside < given:
        notes.append(f"{given - inside} of {given} areas lie outside the boundary and are left out.")
    if result.days < period.days:
        notes.append(
            f"The data covers {result.days} of the period's {period.days} days; only those are counted."
        )
    if tests < FEW_TESTS:
        notes.append(f"The history has room for only {tests} self-tests, so the interval is itself unsure.")
    elif false > ERRATIC_SHARE * tests:
        notes.append(
            f"In {false} of {tests} self-tests the method saw an effect where nothing was done. "
            "Distrust its verdict."
        )
    return notes
