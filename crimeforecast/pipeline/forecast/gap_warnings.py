"""Warnings about what a forecast could not see."""

from collections.abc import Iterator
from datetime import timedelta

import pandas as pd

from crimeforecast.periods import YEAR
from crimeforecast.pipeline.feed_days import STALE_DAYS
from crimeforecast.pipeline.forecast.subject import Subject, unmatched_patterns
from crimeforecast.pipeline.records import Records

NOTABLE_GAP_DAYS = 7


def gap_warnings(records: Records, subjects: list[Subject]) -> pd.DataFrame:
    rows = [row for subject in subjects for row in _warnings(subject, records)]
    return pd.DataFrame(rows, columns=["kind", "message"]).drop_duplicates()


def _warnings(subject: Subject, records: Records) -> Iterator[tuple[str, str]]:
    for pattern in unmatched_patterns(subject.spec, records):
        yield "unmatched_offence", f"The offence pattern {pattern!r} of {subject.spec.name} matches nothing."
    recent = [gap for gap in subject.history.gaps(subject.as_of) if gap.end > YEAR.shift(subject.as_of, -3)]
    # Many portals run a week or so behind, which needs no warning.
    gaps = [
        gap for gap in recent if gap.days > (STALE_DAYS if gap.end == subject.as_of else NOTABLE_GAP_DAYS)
    ]
    if gaps:
        spans = "; ".join(f"{gap.start} to {gap.end - timedelta(1)}" for gap in gaps[-4:])
        more = f", and {len(gaps) - 4} earlier gaps" if len(gaps) > 4 else ""
        meaning = "Those days count as unknown, not as free of crime."
        yield "missing_days", f"The data does not cover {spans}{more}. {meaning}"
