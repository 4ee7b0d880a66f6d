"""Compares the newest day and week with their usual counts, by category and district, for the morning page.

The usual count comes from the eight weeks before, adjusted for the day of the week. It is reduced to what the
feed should hold by now, so that late reports and gaps are not mistaken for a quiet day.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from crimeforecast.config.offences import ALL_CRIME
from crimeforecast.evaluation import changes
from crimeforecast.evaluation.profiles import FEWEST
from crimeforecast.incidents.counts import COMPARABLE_SHARE, DailyCounts
from crimeforecast.periods import Period

SPANS = (1, 7)  # days
USUAL_DAYS, FEWEST_DAYS = 56, 14  # the days before a span that give its usual, and how many must be covered
WEEKDAY_DAYS = 364
WEEKDAY_PRIOR = 50  # pseudo-incidents that shrink each weekday's factor, so that sparse series stay smooth


def recent_days(counts: DailyCounts) -> pd.DataFrame:
    """The rows of the table `recent_days`. There are none if incidents give only their month."""
    if counts.monthly:
        return pd.DataFrame()
    incidents, exposure = (
        days[..., -WEEKDAY_DAYS:] for days in (counts.covered_incidents.clip(0), counts.exposure)
    )
    weighted = exposure * _weekday_factors(incidents, exposure)
    spans = []
    for days in SPANS:
        now = Period(counts.days.end - timedelta(days), counts.days.end)
        before = Period(now.start - timedelta(USUAL_DAYS), now.start)
        seen, then = counts.seen_where_covered(now), counts.seen_where_covered(before)
        exposed, exposed_then = (
            weighted[..., -days:].sum(-1),
            weighted[..., -days - USUAL_DAYS : -days].sum(-1),
        )
        covered = counts.total(counts.covered, now)
        comparable = (covered >= COMPARABLE_SHARE * days) & (
            counts.total(counts.covered, before) >= FEWEST_DAYS
        )
        comparable &= counts.same_ground(before, now)
        chance = exposed / np.maximum(exposed + exposed_then, 1e-9)
        p = changes.p_values(seen, then, chance, changes.dispersions(incidents, exposure, days))
        usual = then * exposed / np.maximum(exposed_then, 1e-9)
        columns = {
            "incidents": np.where(covered > 0, seen, np.nan),
            "usual": np.where(comparable, usual, np.nan),
            "covered_share": covered / days,
            "reported_share": counts.total(counts.exposure, now) / np.maximum(covered, 1e-9),
            "p": np.where(comparable, p, np.nan),
        }
        rows = pd.DataFrame({name: values.ravel() for name, values in columns.items()}).assign(
            category=np.repeat(counts.categories, len(counts.districts)),
            district=counts.districts * len(counts.categories),
            days=days,
            **now.as_row(),
        )
        spans.append(rows[(rows["category"] == ALL_CRIME) | (rows["incidents"] > 0) | (rows["usual"] > 0)])
    table = pd.concat(spans, ignore_index=True)
    p, marked = table.pop("p").to_numpy(), np.zeros(len(table), bool)
    # A reader sees one district's figures, so the correction for multiple tests is made within each.
    for own in table.groupby("district", dropna=False).indices.values():
        marked[own] = changes.significant_changes(p[own])
    above = table["incidents"] > table["usual"]
    marked &= ~above | (table["incidents"] >= FEWEST)  # fewer may be the rows of a single event
    verdict = np.where(marked, np.where(above, "above", "below"), "usual")
    return table.assign(verdict=pd.Series(verdict).where(~np.isnan(p)))


def _weekday_factors(incidents: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """For each series and day, its weekday's rate over the mean rate.

    The whole area's factors are shrunk towards 1, and a district's towards the whole area's.
    """
    weekday = np.eye(7)[np.arange(incidents.shape[-1]) % 7]
    seen, exposed = incidents @ weekday, exposure @ weekday
    even = exposed * seen.sum(-1, keepdims=True) / np.maximum(exposed.sum(-1, keepdims=True), 1e-9)
    area = (seen[:, :1] + WEEKDAY_PRIOR) / (even[:, :1] + WEEKDAY_PRIOR)
    return ((seen + WEEKDAY_PRIOR * area) / (even + WEEKDAY_PRIOR)) @ weekday.T
