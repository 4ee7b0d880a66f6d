"""Warnings about what a forecast could not see: gaps in the data, and offences that match nothing."""

from collections.abc import Iterator
from datetime import date, timedelta

from crimeforecast.errors import DataWarning
from crimeforecast.forecasting.question import Question
from crimeforecast.incidents.counted import unexplained_notice
from crimeforecast.incidents.coverage.feeds import STALE_DAYS
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.offences import matches
from crimeforecast.periods import YEAR

NOTABLE_GAP_DAYS = 7
NEW_LEVEL_YEARS = 2  # a change of level is warned of this long, while it still distorts yearly comparisons


def gap_warnings(question: Question) -> Iterator[DataWarning]:
    """One forecast's warnings: first about its offences, then about its coverage, then its missing days."""
    spec, as_of = question.spec, question.as_of
    labels = question.inputs.incidents.rows["offence"].array.categories
    for pattern in spec.offences or ():
        if not any(matches(label, pattern) for label in (*labels, None)):
            message = f"The offence pattern {pattern!r} of {spec.name} matches nothing."
            yield DataWarning(None, "unmatched_offence", message)
    history = question.known.history
    rows, _ = question.known.rows_by_label(start=YEAR.shift(history.until, -1))
    if notice := unexplained_notice(rows, question.known.offences):
        yield DataWarning(None, "unexplained_labels", notice)
    for finding in history.findings:
        if _matters(finding, history.until):
            message = finding.message(history.until, subject=spec.title or spec.name)
            yield DataWarning(None, finding.kind.value, message)
    explained = [f.period for f in history.findings if f.kind != Kind.OUTAGE and not f.area_share]
    recent = [gap for gap in history.gaps(as_of) if gap.end > YEAR.shift(as_of, -3) and gap not in explained]
    # Many portals run a week or so behind, which needs no warning.
    gaps = [gap for gap in recent if gap.days > (STALE_DAYS if gap.end == as_of else NOTABLE_GAP_DAYS)]
    if gaps:
        spans = "; ".join(f"{gap.start} to {gap.end - timedelta(1)}" for gap in gaps[-4:])
        more = f", and {len(gaps) - 4} earlier gaps" if len(gaps) > 4 else ""
        meaning = "Those days count as unknown, not as free of crime."
        yield DataWarning(None, "missing_days", f"The data does not cover {spans}{more}. {meaning}")


def _matters(finding: Finding, until: date) -> bool:
    """Whether a finding deserves a warning. The data page lists all of them anyway."""
    # Outages share one warning, and a falling geocoding rate has its own from ingest.
    if finding.kind == Kind.OUTAGE or (finding.kind == Kind.GEOCODING and finding.share):
        return False
    if finding.kind == Kind.NEW_LEVEL:
        return not finding.configured and finding.period.start > YEAR.shift(until, -NEW_LEVEL_YEARS)
    days = (finding.period.end - max(finding.period.start, YEAR.shift(until, -1))).days
    lost = days * (1 - (finding.area_share if finding.cells is None else finding.share))
    return lost > (NOTABLE_GAP_DAYS / 2 if finding.period.end >= until else NOTABLE_GAP_DAYS)
