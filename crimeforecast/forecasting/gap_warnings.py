"""Warnings about what a forecast could not see."""

from collections.abc import Iterator
from datetime import timedelta

from crimeforecast.errors import DataWarning
from crimeforecast.forecasting.question import Question
from crimeforecast.incidents.feeds import STALE_DAYS
from crimeforecast.incidents.offences import matches
from crimeforecast.periods import YEAR

NOTABLE_GAP_DAYS = 7


def gap_warnings(question: Question) -> Iterator[DataWarning]:
    spec, as_of = question.spec, question.as_of
    labels = question.inputs.incidents.rows["offence"].array.categories
    for pattern in spec.offences or ():
        if not any(matches(label, pattern) for label in (*labels, None)):
            message = f"The offence pattern {pattern!r} of {spec.name} matches nothing."
            yield DataWarning(None, "unmatched_offence", message)
    recent = [gap for gap in question.known.history.gaps(as_of) if gap.end > YEAR.shift(as_of, -3)]
    # Many portals run a week or so behind, which needs no warning.
    gaps = [gap for gap in recent if gap.days > (STALE_DAYS if gap.end == as_of else NOTABLE_GAP_DAYS)]
    if gaps:
        spans = "; ".join(f"{gap.start} to {gap.end - timedelta(1)}" for gap in gaps[-4:])
        more = f", and {len(gaps) - 4} earlier gaps" if len(gaps) > 4 else ""
        meaning = "Those days count as unknown, not as free of crime."
        yield DataWarning(None, "missing_days", f"The data does not cover {spans}{more}. {meaning}")
