"""Falls in the count of some offences that are too long to be an outage.

In go the rows and the findings so far; out come more findings. A fall that has ended was a spell in which the
feed ran thin. One that goes on is the new level, to which earlier counts are scaled.
"""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.days import LASTING_DAYS, OUTAGE_SHARE, SEASON_DAYS
from crimeforecast.incidents.coverage.dips import VERY_LOW_SHARE, YEAR, Dip, Series, rounded
from crimeforecast.incidents.coverage.findings import Finding, Kind, daily_shares

NEW_LEVEL_SHARE = 0.55  # the forecast's own averages follow a smaller fall well enough


def level_findings(rows: DailyRows, exposure: np.ndarray, earlier: list[Finding]) -> Iterator[Finding]:
    """The thin spells and new levels that the `earlier` findings do not explain."""
    series = level_series(rows, exposure, earlier)
    dips = [dip for dip in series.dips() if dip.days > LASTING_DAYS]
    falls = sorted(dip for dip in dips if dip.ongoing)
    # If the count is low at both ends, it is the time between them that was unusual.
    thin = [dip for dip in dips if _is_thin(dip) and not (dip.at_start and falls)]
    yield from (Finding(Kind.THIN, rows.period(dip.start, dip.end), rounded(dip.share)) for dip in thin)

    # Where the count has fallen more than once, each fall is measured up to the next.
    series = series.without(thin)
    for fall, following in zip_longest(falls, falls[1:]):
        share = series.relative_level(fall.start, following.start if following else fall.end)
        if share and is_new_level(fall, share):
            finding = Finding(Kind.NEW_LEVEL, rows.period(fall.start, fall.end), rounded(share))
            series = Series(series.rows, series.exposure * daily_shares([finding], rows.days))
            yield finding


def _is_thin(dip: Dip) -> bool:
    """Whether a dip that has ended was too long and too deep to be a real lull."""
    limit = VERY_LOW_SHARE if dip.at_start and dip.days > YEAR else OUTAGE_SHARE
    return not dip.ongoing and dip.days > SEASON_DAYS and dip.share <= limit


def is_new_level(fall: Dip, share: float) -> bool:
    """Whether a fall that goes on, to a `share` of the year before, is taken as the new level."""
    if fall.start < YEAR and fall.days < YEAR:  # it may be only a season
        return fall.days > SEASON_DAYS and share <= VERY_LOW_SHARE
    return share <= NEW_LEVEL_SHARE


def level_series(rows: DailyRows, exposure: np.ndarray, earlier: list[Finding]) -> Series:
    """The chosen offences' rows that have a position, with an exposure that allows for `earlier` findings."""
    shares = daily_shares(earlier, rows.days).round(6)  # or parts that add up to all could leave a trace
    return Series(rows.per_day(rows.chosen & rows.located), exposure * shares)
