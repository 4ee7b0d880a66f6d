"""All the conclusions about how well a feed covers some offences.

In go the rows, the days that the feed as a whole has covered, and the user's overrides. Out come the
findings. Each kind of loss is looked for in what the kinds before it leave unexplained, so none is counted
twice.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from crimeforecast.config.coverage import Override
from crimeforecast.incidents.coverage.daily import DailyRows
from crimeforecast.incidents.coverage.dips import STRAY_SHARE
from crimeforecast.incidents.coverage.findings import Finding, Kind, daily_shares
from crimeforecast.incidents.coverage.geocoding import geocoding_findings
from crimeforecast.incidents.coverage.levels import level_findings
from crimeforecast.incidents.coverage.overrides import (
    days_after_overrides,
    declared_gaps,
    declared_level,
    overrules,
)
from crimeforecast.incidents.coverage.silent_ground import ground_findings
from crimeforecast.incidents.coverage.silent_parts import district_findings, offence_findings
from crimeforecast.periods import Period


def judge_coverage(
    rows: DailyRows,
    covered: np.ndarray,
    *,
    reported: np.ndarray,
    categories: Mapping[str, np.ndarray],
    overrides: Sequence[Override] = (),
) -> tuple[np.ndarray, list[Finding]]:
    """The days on which anything is known of the chosen offences, and every conclusion, oldest first.

    `covered` says of each of `rows.days` whether the feed as a whole seemed to cover it, and `reported` is
    the share of its incidents that should have been reported. `categories` says which labels each holds.
    """
    overrides = [override for override in overrides if override.period(rows.days.end).days]
    covered = days_after_overrides(rows, covered, overrides)
    exposure = covered * reported

    def not_overruled(found: Iterable[Finding]) -> list[Finding]:
        return [one for one in found if not any(overrules(override, one, rows) for override in overrides)]

    findings = list(declared_gaps(rows, overrides))
    findings += not_overruled(_area_findings(rows, exposure, findings))
    findings += not_overruled(offence_findings(rows, exposure, categories))
    findings += not_overruled(geocoding_findings(rows, exposure, findings))
    for override in sorted(overrides, key=lambda override: override.first_day):
        if override.treat_as == "new_level":
            findings += declared_level(rows, exposure, findings, override)
    findings += not_overruled(level_findings(rows, exposure, findings))
    findings += _outages(rows, covered, overrides)
    return known_days(covered, findings, rows.days), sorted(findings, key=lambda finding: finding.period)


def known_days(covered: np.ndarray, findings: Sequence[Finding], days: Period) -> np.ndarray:
    """Whether each day is covered, and the findings leave any of its incidents known."""
    return covered & (daily_shares(findings, days) > STRAY_SHARE / 2)


def _area_findings(rows: DailyRows, exposure: np.ndarray, declared: list[Finding]) -> list[Finding]:
    """About districts and other parts of town. A district has not fallen if most of it is merely silent."""
    districts = list(district_findings(rows, exposure))
    silent = [finding for finding in districts if finding.share <= STRAY_SHARE]
    ground = list(ground_findings(rows, exposure, [*declared, *silent]))

    def is_explained(fall: Finding) -> bool:
        cells = [part.cells for part in ground if part.period.end >= fall.period.end]
        return bool(cells) and np.any(np.array(cells), axis=0)[fall.cells].mean() > 0.5

    return [one for one in districts if one in silent or not is_explained(one)] + ground


def _outages(rows: DailyRows, covered: np.ndarray, overrides: Sequence[Override]) -> Iterator[Finding]:
    """A finding for each run of days that is not covered, except the one before the feed began."""
    missing = [r.first_day for r in overrides if r.treat_as == "missing" and not (r.district or r.offences)]
    for start, end in np.flatnonzero(np.diff(covered, prepend=True, append=True)).reshape(-1, 2):
        period = rows.period(start, end)
        configured = any(period.start <= day < period.end for day in missing)
        if start or configured:
            yield Finding(Kind.OUTAGE, period, configured=configured)
