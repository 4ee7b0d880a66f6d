"""Warnings about what a forecast could not see."""

from datetime import date, timedelta

import pandas as pd

from crimeforecast.config import Config
from crimeforecast.periods import YEAR
from crimeforecast.pipeline.feed_days import Feeds
from crimeforecast.pipeline.forecast.subject import Subject, unmatched_patterns
from crimeforecast.pipeline.records import Records

STALE_DAYS = 14
NOTABLE_GAP_DAYS = 7


def gap_warnings(config: Config, feeds: Feeds, records: Records, subjects: list[Subject]) -> pd.DataFrame:
    rows = _stale_feeds(config, feeds, subjects[0].as_of) + [
        row for subject in subjects for row in _warnings(subject, records)
    ]
    return pd.DataFrame(rows, columns=["source", "kind", "message"]).drop_duplicates()


def _stale_feeds(config: Config, feeds: Feeds, as_of: date) -> list[tuple[str | None, str, str]]:
    """A source that another has taken over from, a layer a year, is not stale."""
    rows = []
    for source in config.incidents:
        end = feeds.ends.get(source.name)
        if (
            end
            and source.url
            and end >= feeds.end
            and (as_of - end).days > STALE_DAYS + 62 * feeds.monthly([source.name])
        ):
            message = (
                f"{source.name} has nothing newer than {end - timedelta(1)}, {(as_of - end).days + 1} days "
                "ago. The days since count as unknown, not as free of crime."
            )
            rows.append((source.name, "stale_feed", message))
    return rows


def _warnings(subject: Subject, records: Records) -> list[tuple[str | None, str, str]]:
    rows: list[tuple[str | None, str, str]] = [
        (
            None,
            "unmatched_offence",
            f"The offence pattern {pattern!r} of {subject.spec.name} matches no incident.",
        )
        for pattern in unmatched_patterns(subject.spec, records)
    ]
    recent = [gap for gap in subject.history.gaps(subject.as_of) if gap.end > YEAR.shift(subject.as_of, -3)]
    # Many portals run a week or so behind, which needs no warning.
    gaps = [
        gap for gap in recent if gap.days > (STALE_DAYS if gap.end == subject.as_of else NOTABLE_GAP_DAYS)
    ]
    if gaps:
        spans = "; ".join(f"{gap.start} to {gap.end - timedelta(1)}" for gap in gaps[-4:])
        more = f", and {len(gaps) - 4} earlier gaps" if len(gaps) > 4 else ""
        rows.append(
            (
                None,
                "missing_days",
                f"The data does not cover {spans}{more}. Those days count as unknown, not as free of crime.",
            )
        )
    return rows
