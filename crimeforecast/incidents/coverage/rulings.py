"""What the user says of coverage in `[[coverage]]`, which goes before what the counts suggest.

In go the rows and the rulings. Out come the covered days and the findings that the rulings call for, and
whether a ruling overrules a finding that was drawn from the counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from crimeforecast.config.coverage import Ruling
from crimeforecast.errors import InputError, suggest
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.days import reporting_days
from crimeforecast.incidents.coverage.dips import Dip, Series, rounded
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.coverage.levels import level_series
from crimeforecast.incidents.coverage.silent_parts import district_ground
from crimeforecast.incidents.offences import labels_of, matches
from crimeforecast.periods import Period

EDGE = timedelta(14)  # the day on which a fall was seen to begin can be this far from the user's
FEWEST_DAYS_OF_A_LEVEL = 7  # fewer cannot show how large it is


def check_rulings(rulings: Sequence[Ruling], districts: Sequence[str], labels: Sequence[str]) -> None:
    """Raises `InputError` if a ruling names a district or an offence that the incidents do not have."""
    for number, ruling in enumerate(rulings, 1):
        if ruling.district and ruling.district.casefold() not in {name.casefold() for name in districts}:
            advice = suggest(ruling.district, districts) if len(districts) else "The incidents have none."
            raise InputError(f"coverage[{number}]: no district is named {ruling.district!r}. {advice}")
        for glob in ruling.offences or ():
            if not any(matches(label, glob) for label in labels):
                raise InputError(f"coverage[{number}]: no offence matches {glob!r}. {suggest(glob, labels)}")


def ruled_out(rows: DailyRows, rulings: Sequence[Ruling]) -> np.ndarray:
    """Whether each row is of a district or offence that is ruled missing on its day.

    Such rows are left out, because the forecast already allows for all of that part's incidents.
    """
    out = np.zeros(len(rows.day), dtype=bool)
    for ruling in rulings:
        if ruling.treat_as == "missing" and (ruling.district or ruling.offences):
            during = rows.between(*rows.offsets(ruling.period(rows.days.end)))
            out[during] |= _in_part(rows, ruling)[during]
    return out


def ruled_days(rows: DailyRows, covered: np.ndarray, rulings: Sequence[Ruling]) -> np.ndarray:
    """Whether each day is covered, after the rulings that concern the whole feed."""
    covered = covered.copy()
    for ruling in rulings:
        start, end = rows.offsets(ruling.period(rows.days.end))
        if ruling.district or ruling.offences:
            continue
        if ruling.treat_as == "missing":
            covered[start:end] = False
        elif ruling.last_day:
            covered[start:end] = True
        else:
            # A ruling with no last day must not hide a feed that stops later on.
            covered[start:] |= reporting_days(rows.per_day())[start:]
    return covered


def ruled_missing(rows: DailyRows, rulings: Sequence[Ruling]) -> Iterator[Finding]:
    """A finding for each district or offence that is ruled missing."""
    for ruling in rulings:
        if ruling.treat_as != "missing" or not (ruling.district or ruling.offences):
            continue
        kind = Kind.SILENT_DISTRICT if ruling.district else Kind.SILENT_OFFENCE
        finding = _about_part(Finding(kind, ruling.period(rows.days.end), configured=True), rows, ruling)
        if finding.part:
            yield finding


def ruled_level(
    rows: DailyRows, exposure: np.ndarray, earlier: list[Finding], ruling: Ruling
) -> Iterator[Finding]:
    """The finding for a ruled new level. Its size is measured, so offences that did not change stay as is."""
    finding = Finding(Kind.NEW_LEVEL, ruling.period(rows.days.end), configured=True)
    series = level_series(rows, exposure, earlier)
    if ruling.district:
        finding = _about_part(finding, rows, ruling)
        series = Series(rows.per_day(rows.located & _in_part(rows, ruling)), exposure)
    elif ruling.offences and not (rows.chosen & _in_part(rows, ruling)).any():
        return
    start, end = rows.offsets(finding.period)
    share = series.relative_level(start, end)
    if share is not None and np.count_nonzero(series.exposure[start:]) >= FEWEST_DAYS_OF_A_LEVEL:
        yield replace(finding, share=rounded(share))


def _in_part(rows: DailyRows, ruling: Ruling) -> np.ndarray:
    """Which rows are of a ruling's district or offences."""
    if ruling.district:
        named = [str(name).casefold() == ruling.district.casefold() for name in rows.district.categories]
        return np.array([*named, False])[rows.district.codes]
    globs = ruling.offences or ()
    named = [any(matches(label, glob) for glob in globs) for label in labels_of(rows.offence)]
    return np.array(named)[rows.offence.codes]


def _about_part(finding: Finding, rows: DailyRows, ruling: Ruling) -> Finding:
    """The finding, with the name, the share of the rows and the cells of the ruling's part."""
    start, end = rows.offsets(finding.period)
    dip = Dip(
        start,
        end,
        end - start,
        expected=0,
        share=0,
        at_start=start < EDGE.days,
        ongoing=end == rows.days.days,
    )
    cells, part = district_ground(rows, _in_part(rows, ruling), dip)
    name = ruling.district or ", ".join(ruling.offences or ())
    return replace(finding, name=name, part=part, cells=cells if ruling.district else None)


def overrules(ruling: Ruling, finding: Finding, rows: DailyRows) -> bool:
    """Whether a ruling is about the same district or offences as a finding, and most of the same days."""
    about_district = finding.cells is not None
    if ruling.district:
        same_part = about_district and str(finding.name).casefold() == ruling.district.casefold()
    elif ruling.offences:
        about_offences = finding.kind in (Kind.SILENT_OFFENCE, Kind.NEW_LEVEL, Kind.THIN)
        same_part = about_offences and not about_district and (rows.chosen & _in_part(rows, ruling)).any()
    else:
        same_part = ruling.treat_as == "complete" or (finding.kind == Kind.NEW_LEVEL and not about_district)
    ruled, found = ruling.period(rows.days.end), finding.period
    if finding.kind == Kind.NEW_LEVEL:
        end = ruled.start if ruling.treat_as == "new_level" else ruled.end
        return same_part and ruled.start - EDGE <= found.start < end + EDGE
    shared = Period(max(ruled.start, found.start), min(ruled.end, found.end))
    return same_part and shared.days > found.days / 2
