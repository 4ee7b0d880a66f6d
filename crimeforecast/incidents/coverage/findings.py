"""The conclusions about a feed's coverage, and their meaning in numbers and in words.

A `Finding` says that some incidents were recorded at a share of their usual rate during a period. From a list
of them comes the share of each day's incidents that the feed holds, which the models use as exposure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

import numpy as np

from crimeforecast.periods import Period


class Kind(StrEnum):
    OUTAGE = "outage"  # of the whole feed
    SILENT_DISTRICT = "silent_district"
    SILENT_OFFENCE = "silent_offence"
    GEOCODING = "geocoding"
    THIN = "thin"  # the feed held only some of its rows, and has recovered
    NEW_LEVEL = "new_level"


@dataclass(frozen=True, eq=False)
class Finding:
    """In `period`, some or all of the incidents were recorded at `share` times their earlier rate."""

    kind: Kind
    period: Period
    share: float = 0.0
    name: str | None = None  # of the district or offence, if it concerns only one
    part: float = 1.0  # that district's or offence's usual share of the incidents
    cells: np.ndarray | None = None  # whether each cell is in that district
    labels: tuple[str, ...] = ()  # that offence's labels, since it may be a whole category
    configured: bool = False

    @property
    def area_share(self) -> float:
        """The share that is left of the whole area's incidents."""
        return 1 - self.part * (1 - self.share)

    def bears_on(self, period: Period) -> bool:
        """Whether it changes the exposure of a period. A new level changes that of the days before it."""
        if self.kind == Kind.NEW_LEVEL:
            return period.start < self.period.start
        return period.start < self.period.end and self.period.start < period.end

    def message(self, until: date, subject: str) -> str:
        """The finding in words. `until` is the day after the data's end; `subject` names the offences."""
        start, last = self.period.start, self.period.end - timedelta(1)
        when = f"since {start}" if self.period.end >= until else f"from {start} to {last}"
        name, share = self.name or "", f"{self.share:.0%}"
        district = f"District {name}" if len(name) <= 3 or name.isdigit() else name
        unknown = "Those days count as unknown, not as free of crime."
        allowed = "The forecast allows for the rest." if self.share else unknown
        fallen = district if name else f"The count of “{subject}”"
        text = {
            Kind.OUTAGE: f"The data does not cover {start} to {last}. {unknown}",
            Kind.SILENT_DISTRICT: f"{district} is missing from the data {when}. {unknown}",
            Kind.SILENT_OFFENCE: f"“{name or subject}” is missing from the data {when}. {unknown}",
            Kind.GEOCODING: f"Fewer incidents of “{subject}” have a position {when}: {share} of the usual "
            f"share. {allowed}",
            Kind.THIN: f"The data holds about {share} of the usual count of “{subject}” {when}. {allowed}",
            Kind.NEW_LEVEL: f"{fallen} has run at about {share} of its earlier level {when}. That is taken "
            "as the new level, and earlier counts are scaled to it.",
        }[self.kind]
        return f"{text} The configuration says so." if self.configured else text


def daily_shares(findings: Sequence[Finding], days: Period, cell: int | None = None) -> np.ndarray:
    """The exposure of each day, in the whole area or else in one cell.

    It is 1 for a complete day at the newest level, less where rows are missing, and more before a fall.
    """
    shares = np.ones(days.days)
    lost = {kind: np.zeros(days.days) for kind in {finding.kind for finding in findings}}
    for finding in findings:
        share = finding.area_share
        if cell is not None and finding.cells is not None:
            share = finding.share if finding.cells[cell] else 1.0
        during = finding.period.slice_from(days.start)
        if finding.kind == Kind.NEW_LEVEL:
            shares[: during.start] /= share
        else:
            # Two silent districts lose the sum of their parts; losses of different kinds multiply.
            lost[finding.kind][during] += 1 - share
    for kind in sorted(lost):
        shares *= np.maximum(1 - lost[kind], 0)
    return shares


def cell_shares(findings: Sequence[Finding], period: Period, weights: np.ndarray) -> np.ndarray:
    """Each cell's mean exposure in a period: the mean of `daily_shares` times the days' `weights`.

    If no finding is about a district, all cells are alike, and the result has only one entry.
    """
    findings = [finding for finding in findings if finding.bears_on(period)]
    districts = [finding.cells for finding in findings if finding.cells is not None]
    if not districts:
        return np.mean(weights * daily_shares(findings, period), keepdims=True)
    alike = np.zeros(len(districts[0]), int)
    for cells in districts:
        _, examples, alike = np.unique(2 * alike + cells, return_index=True, return_inverse=True)
    return np.array([np.mean(weights * daily_shares(findings, period, cell)) for cell in examples])[alike]
