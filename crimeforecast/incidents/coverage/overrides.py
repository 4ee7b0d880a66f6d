"""Applies the user's `[[coverage]]` entries, which take precedence over what the counts suggest.

In go the rows and the overrides. Out come the covered days and the findings that the overrides call for, and
whether an override overrules a finding that was drawn from the counts.

An override is about the whole feed or about a "part" of it, which is one district or some offences. `rows`
has every offence, and `rows.chosen` marks those whose coverage is being judged.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from crimeforecast.config.coverage import Override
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


def check_overrides(overrides: Sequence[Override], districts: Sequence[str], labels: Sequence[str]) -> None:
    """Raises `InputError` if an override names a district or an offence that the incidents do not have."""
    for number, override in enumerate(overrides, 1):
        if override.district and override.district.casefold() not in {name.casefold() for name in districts}:
            advice = suggest(override.district, districts) if len(districts) else "The incidents have none."
            raise InputError(f"coverage[{number}]: no district is named {override.district!r}. {advice}")
        for glob in override.offences or ():
            if not any(matches(label, glob) for label in labels):
                raise InputError(f"coverage[{number}]: no offence matches {glob!r}. {suggest(glob, labels)}")


def rows_declared_missing(rows: DailyRows, overrides: Sequence[Override]) -> np.ndarray:
    """Whether each row is of a district or offence that is declared missing on its day.

    Such rows are left out, because the forecast already allows for all of that part's incidents.
    """
    out = np.zeros(len(rows.day), dtype=bool)
    for override in overrides:
        if override.treat_as == "missing" and (override.district or override.offences):
            during = rows.between(*rows.offsets(override.period(rows.days.end)))
            out[during] |= _in_part(rows, override)[during]
    return out


def days_after_overrides(rows: DailyRows, covered: np.ndarray, overrides: Sequence[Override]) -> np.ndarray:
    """Whether each day is covered, after the overrides that concern the whole feed."""
    covered = covered.copy()
    for override in overrides:
        start, end = rows.offsets(override.period(rows.days.end))
        if override.district or override.offences:
            continue
        if override.treat_as == "missing":
            covered[start:end] = False
        elif override.last_day:
            covered[start:end] = True
        else:
            # An override with no last day must not hide a feed that stops later on.
            covered[start:] |= reporting_days(rows.per_day())[start:]
    return covered


def declared_gaps(rows: DailyRows, overrides: Sequence[Override]) -> Iterator[Finding]:
    """A finding for each part that is declared missing, if it has cells or any share of the chosen rows."""
    for override in overrides:
        if override.treat_as != "missing" or not (override.district or override.offences):
            continue
        kind = Kind.SILENT_DISTRICT if override.district else Kind.SILENT_OFFENCE
        finding = _with_part(Finding(kind, override.period(rows.days.end), configured=True), rows, override)
        if finding.part or (finding.cells is not None and finding.cells.any()):
            yield finding


def declared_level(
    rows: DailyRows, exposure: np.ndarray, earlier: list[Finding], override: Override
) -> Iterator[Finding]:
    """The finding for a declared new level, if there are enough days to measure its size.

    For a district, the size is measured on its rows of every offence. Otherwise it is measured on all the
    chosen rows, allowing for the `earlier` findings. `exposure` is the share of each day's rows that the
    feed should hold.
    """
    finding = Finding(Kind.NEW_LEVEL, override.period(rows.days.end), configured=True)
    series = level_series(rows, exposure, earlier)
    if override.district:
        finding = _with_part(finding, rows, override)
        series = Series(rows.per_day(rows.located & _in_part(rows, override)), exposure)
    elif override.offences and not (rows.chosen & _in_part(rows, override)).any():
        return
    start, end = rows.offsets(finding.period)
    share = series.relative_level(start, end)
    if share is not None and np.count_nonzero(series.exposure[start:]) >= FEWEST_DAYS_OF_A_LEVEL:
        yield replace(finding, share=rounded(share))


def _in_part(rows: DailyRows, override: Override) -> np.ndarray:
    """Which rows are of an override's district or offences."""
    if override.district:
        named = [str(name).casefold() == override.district.casefold() for name in rows.district.categories]
        return np.array([*named, False])[rows.district.codes]
    globs = override.offences or ()
    named = [any(matches(label, glob) for glob in globs) for label in labels_of(rows.offence)]
    return np.array(named)[rows.offence.codes]


def _with_part(finding: Finding, rows: DailyRows, override: Override) -> Finding:
    """The finding, with the name, the share of the rows and the cells of the override's part."""
    start, end = rows.offsets(finding.period)
    # `district_ground` uses only the dip's dates and `at_start`, to pick a normal year to measure.
    dip = Dip(
        start,
        end,
        end - start,
        expected=0,
        share=0,
        at_start=start < EDGE.days,
        ongoing=end == rows.days.days,
    )
    cells, part = district_ground(rows, _in_part(rows, override), dip)
    name = override.district or ", ".join(override.offences or ())
    return replace(finding, name=name, part=part, cells=cells if override.district else None)


def overrules(override: Override, finding: Finding, rows: DailyRows) -> bool:
    """Whether a finding that was drawn from the counts is dropped because of an override.

    A district's override applies to findings about that district. One for some offences applies to their own
    silence, and to a silence, thin spell or new level of all the chosen offences if they are among those.
    One for the whole feed applies to every finding if it says "complete", and otherwise to new levels of the
    whole area.

    The override must also cover most of the finding's days. A new level need only begin within `EDGE` of the
    override's days, or of its first day if the override is a new level too.
    """
    about_district = finding.cells is not None
    if override.district:
        applies = about_district and str(finding.name).casefold() == override.district.casefold()
    elif override.offences and finding.labels:
        applies = any(matches(label, glob) for label in finding.labels for glob in override.offences)
    elif override.offences:
        about_offences = finding.kind in (Kind.SILENT_OFFENCE, Kind.NEW_LEVEL, Kind.THIN)
        applies = about_offences and not about_district and (rows.chosen & _in_part(rows, override)).any()
    else:
        applies = override.treat_as == "complete" or (finding.kind == Kind.NEW_LEVEL and not about_district)
    declared, found = override.period(rows.days.end), finding.period
    if finding.kind == Kind.NEW_LEVEL:
        end = declared.start if override.treat_as == "new_level" else declared.end
        return applies and declared.start - EDGE <= found.start < end + EDGE
    shared = Period(max(declared.start, found.start), min(declared.end, found.end))
    return applies and shared.days > found.days / 2
