"""Judges a feed's coverage of some offences by day, district and offence. The user has the last word."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from crimeforecast.config.coverage import Ruling
from crimeforecast.errors import InputError, suggest
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.days import reporting_days
from crimeforecast.incidents.coverage.dips import STRAY_SHARE, Dip, Series, rounded
from crimeforecast.incidents.coverage.findings import Finding, Kind, daily_shares
from crimeforecast.incidents.coverage.shortfalls import geocoding_findings, level_findings, level_series
from crimeforecast.incidents.coverage.silent_ground import ground_findings
from crimeforecast.incidents.coverage.silent_parts import district_findings, district_ground, offence_findings
from crimeforecast.incidents.offences import labels_of, matches
from crimeforecast.periods import Period

EDGE = timedelta(14)  # the day on which a fall was seen to begin can be this far from the user's
FEWEST_DAYS_OF_A_LEVEL = 7


def judge_coverage(
    rows: DailyRows,
    covered: np.ndarray,
    *,
    reported: np.ndarray,
    categories: Mapping[str, np.ndarray],
    rulings: Sequence[Ruling] = (),
) -> tuple[np.ndarray, list[Finding]]:
    """The days on which anything is known of the chosen offences, and every conclusion, oldest first.

    `covered` says of each of `rows.days` whether the feed as a whole seemed to cover it, and `reported` is
    the share of its incidents that should have been reported. `categories` says which labels each holds.
    """
    rulings = [ruling for ruling in rulings if ruling.period(rows.days.end).days]
    covered = _ruled_days(rows, covered, rulings)
    weight = covered * reported

    def standing(found: Iterable[Finding]) -> list[Finding]:
        return [one for one in found if not any(_overrules(ruling, one, rows) for ruling in rulings)]

    findings = list(_ruled_missing(rows, rulings))
    districts = list(district_findings(rows, weight))
    findings += standing([*districts, *ground_findings(rows, weight, [*findings, *districts])])
    findings += standing(offence_findings(rows, weight, categories))
    findings += standing(geocoding_findings(rows, weight, findings))
    for ruling in sorted(rulings, key=lambda ruling: ruling.first_day):
        if ruling.treat_as == "new_level":
            findings += _ruled_level(rows, weight, findings, ruling)
    findings += standing(level_findings(rows, weight, findings))
    findings += _outages(rows, covered, rulings)
    return known_days(covered, findings, rows.days), sorted(findings, key=lambda finding: finding.period)


def known_days(covered: np.ndarray, findings: Sequence[Finding], days: Period) -> np.ndarray:
    return covered & (daily_shares(findings, days) > STRAY_SHARE / 2)


def check_rulings(rulings: Sequence[Ruling], districts: Sequence[str], labels: Sequence[str]) -> None:
    for number, ruling in enumerate(rulings, 1):
        if ruling.district and ruling.district.casefold() not in {name.casefold() for name in districts}:
            advice = suggest(ruling.district, districts) if len(districts) else "The incidents have none."
            raise InputError(f"coverage[{number}]: no district is named {ruling.district!r}. {advice}")
        for glob in ruling.offences or ():
            if not any(matches(label, glob) for label in labels):
                raise InputError(f"coverage[{number}]: no offence matches {glob!r}. {suggest(glob, labels)}")


def ruled_out(rows: DailyRows, rulings: Sequence[Ruling]) -> np.ndarray:
    """The rows of a district or offence that is said to be missing, which is allowed for in full."""
    out = np.zeros(len(rows.day), dtype=bool)
    for ruling in rulings:
        if ruling.treat_as == "missing" and (ruling.district or ruling.offences):
            during = rows.between(*rows.offsets(ruling.period(rows.days.end)))
            out[during] |= _in_part(rows, ruling)[during]
    return out


def _ruled_days(rows: DailyRows, covered: np.ndarray, rulings: Sequence[Ruling]) -> np.ndarray:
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
            # A word about the days to come cannot vouch for a feed that later falls silent.
            covered[start:] |= reporting_days(rows.per_day())[start:]
    return covered


def _outages(rows: DailyRows, covered: np.ndarray, rulings: Sequence[Ruling]) -> Iterator[Finding]:
    missing = [r.first_day for r in rulings if r.treat_as == "missing" and not (r.district or r.offences)]
    for start, end in np.flatnonzero(np.diff(covered, prepend=True, append=True)).reshape(-1, 2):
        period = rows.period(start, end)
        configured = any(period.start <= day < period.end for day in missing)
        if start or configured:
            yield Finding(Kind.OUTAGE, period, configured=configured)


def _ruled_missing(rows: DailyRows, rulings: Sequence[Ruling]) -> Iterator[Finding]:
    for ruling in rulings:
        if ruling.treat_as != "missing" or not (ruling.district or ruling.offences):
            continue
        kind = Kind.SILENT_DISTRICT if ruling.district else Kind.SILENT_OFFENCE
        finding = _about_part(Finding(kind, ruling.period(rows.days.end), configured=True), rows, ruling)
        if finding.part:
            yield finding


def _ruled_level(
    rows: DailyRows, weight: np.ndarray, earlier: list[Finding], ruling: Ruling
) -> Iterator[Finding]:
    """The size of the change is measured, so a ruling does no harm to offences that it did not touch."""
    finding = Finding(Kind.NEW_LEVEL, ruling.period(rows.days.end), configured=True)
    series = level_series(rows, weight, earlier)
    if ruling.district:
        finding = _about_part(finding, rows, ruling)
        series = Series(rows.per_day(rows.located & _in_part(rows, ruling)), weight)
    elif ruling.offences and not (rows.chosen & _in_part(rows, ruling)).any():
        return
    start, end = rows.offsets(finding.period)
    share = series.relative_level(start, end)
    if share is not None and np.count_nonzero(series.weight[start:]) >= FEWEST_DAYS_OF_A_LEVEL:
        yield replace(finding, share=rounded(max(share, STRAY_SHARE)))


def _in_part(rows: DailyRows, ruling: Ruling) -> np.ndarray:
    """Which rows are of a ruling's district or offences."""
    if ruling.district:
        named = [str(name).casefold() == ruling.district.casefold() for name in rows.district.categories]
        return np.array([*named, False])[rows.district.codes]
    globs = ruling.offences or ()
    named = [any(matches(label, glob) for glob in globs) for label in labels_of(rows.offence)]
    return np.array(named)[rows.offence.codes]


def _about_part(finding: Finding, rows: DailyRows, ruling: Ruling) -> Finding:
    start, end = rows.offsets(finding.period)
    dip = Dip(start, end, due=0, share=0, first=start < EDGE.days, last=end == rows.days.days)
    cells, part = district_ground(rows, _in_part(rows, ruling), dip)
    name = ruling.district or ", ".join(ruling.offences or ())
    return replace(finding, name=name, part=part, cells=cells if ruling.district else None)


def _overrules(ruling: Ruling, finding: Finding, rows: DailyRows) -> bool:
    """Whether the user has spoken of the same district or offences, and of most of the same days."""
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
