"""What some offences' rows lack on the days that their feed has covered.

Each kind of loss is looked for in what the kinds before it leave unexplained, so none is counted twice.
"""

from collections.abc import Iterator

import numpy as np

from crimeforecast.arrays import group_sums, looked_up
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.days import LASTING_DAYS, OUTAGE_SHARE
from crimeforecast.incidents.coverage.dips import STRAY_SHARE, Series, rounded
from crimeforecast.incidents.coverage.findings import Finding, Kind, daily_shares
from crimeforecast.incidents.coverage.geocoding import geocoding_losses

NEW_LEVEL_SHARE = 0.55  # the level's own averages follow a smaller fall well enough
EARLIER_THIN_SHARE = 0.4  # the same for a rise
MASKED_SHARE = 0.2  # a label with fewer of its rows placed is withheld on purpose
FEWEST_LOCATED = 0.1  # of the usual share; with fewer, the days are better taken as unknown


def geocoding_findings(rows: DailyRows, weight: np.ndarray, earlier: list[Finding]) -> Iterator[Finding]:
    label, labels = rows.offence.codes, len(rows.offence.categories) + 1
    # Rows with no label have the code -1, and so come last.
    every, lost = (np.roll(group_sums(own + 1, None, labels), -1) for own in (label, label[~rows.located]))
    judged = rows.chosen & looked_up(every - lost >= MASKED_SHARE * every, label)
    # A district may be silent because its rows have lost their positions, and that is allowed for already.
    silent = [finding for finding in earlier if finding.kind == Kind.SILENT_DISTRICT]
    days = (weight > 0) & (daily_shares(silent, rows.days) == 1)
    located, every = rows.per_day(judged & rows.located) * days, rows.per_day(judged) * days
    for start, end, share in geocoding_losses(located, every):
        yield Finding(Kind.GEOCODING, rows.period(start, end), share if share >= FEWEST_LOCATED else 0.0)


def level_findings(rows: DailyRows, weight: np.ndarray, earlier: list[Finding]) -> Iterator[Finding]:
    """Falls that have lasted, and long thin spells that have ended."""
    series = level_series(rows, weight, earlier)
    for dip in series.thin_spells(1.0, longer_than=LASTING_DAYS):
        period = rows.period(dip.start, dip.end)
        if dip.last:
            share = series.relative_level(dip.start, dip.end)
            if share and share <= NEW_LEVEL_SHARE:
                yield Finding(Kind.NEW_LEVEL, period, rounded(share))
        elif dip.share <= (EARLIER_THIN_SHARE if dip.first else OUTAGE_SHARE):
            yield Finding(Kind.THIN, period, rounded(max(dip.share, STRAY_SHARE)))


def level_series(rows: DailyRows, weight: np.ndarray, earlier: list[Finding]) -> Series:
    return Series(rows.per_day(rows.chosen & rows.located), weight * daily_shares(earlier, rows.days))
