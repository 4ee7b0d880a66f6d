"""Builds the weekly sheet: recent counts by category and district, against the period before and last year.

Rows with no position count too. The counts are as recorded, but the changes allow for reports still to come
and for gaps in the feed.
"""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import pandas as pd

from crimeforecast.config.offences import ALL_CRIME
from crimeforecast.dispersion import Dispersion
from crimeforecast.evaluation import changes
from crimeforecast.incidents.counts import DailyCounts
from crimeforecast.periods import MONTH, YEAR, Duration, Period

YEARS = 3  # of daily counts: two for the comparisons, and a third to estimate dispersion
NOISE_DAYS = 28  # the longest window for estimating dispersion; three years hold too few longer ones
NEGLIGIBLE = 0.005  # an estimate within this share of the recorded count is not shown separately
COMPARISONS = ("before", "last_year")


def weekly_sheet(counts: DailyCounts) -> pd.DataFrame:
    """The rows of the table `weekly_sheet`, up to the last day that the feed has covered."""
    sheet = pd.concat(
        [_span_rows(counts, *span) for span in _spans(counts.days.end, counts.monthly)], ignore_index=True
    )
    total = sheet["category"] == ALL_CRIME
    used = sheet.groupby(["category", "district"], dropna=False)["any"].transform("any")
    sheet = sheet[used | (total & sheet.groupby("district", dropna=False)["any"].transform("any"))]
    p = sheet[[f"p_{comparison}" for comparison in COMPARISONS]].to_numpy()
    marked = np.zeros(p.shape, dtype=bool)
    # A reader sees one district's figures, so the correction for multiple tests is made within each.
    for rows in sheet.groupby("district", dropna=False).indices.values():
        marked[rows] = changes.significant_changes(p[rows])
    for column, comparison in enumerate(COMPARISONS):
        fell = sheet[f"change_on_{comparison}"] < 0
        verdict = pd.Series(np.where(marked[:, column], np.where(fell, "down", "up"), "steady"), sheet.index)
        sheet[f"watch_on_{comparison}"] = (p[:, column] <= changes.FALSE_WATCH_RATE) & ~marked[:, column]
        sheet[f"verdict_on_{comparison}"] = verdict.where(sheet.pop(f"p_{comparison}").notna())
    return sheet.drop(columns="any")


def _spans(end: date, monthly: bool) -> Iterator[tuple[str, Period, dict[str, Period]]]:
    """Each span's name and days, and the days that it is compared with."""
    year_ago = YEAR.shift(end, -1)
    lengths = {"month": MONTH} if monthly else {f"{days} days": Duration(days=days) for days in (7, 28)}
    for name, length in lengths.items():
        before, now = length.before(end, 2)
        yield name, now, {"before": before, "last_year": length.before(year_ago, 1)[0]}
    new_year = date((end - timedelta(1)).year, 1, 1)
    yield "year so far", Period(new_year, end), {"last_year": Period(YEAR.shift(new_year, -1), year_ago)}


def _estimate(seen: np.ndarray, complete: np.ndarray) -> np.ndarray:
    """The estimated `complete` count, rounded so that a reader can check each change from the figures.

    It is never below the recorded count, `seen`.
    """
    return np.where(complete - seen < NEGLIGIBLE * seen, seen, complete.round())


def _span_rows(counts: DailyCounts, name: str, now: Period, others: dict[str, Period]) -> pd.DataFrame:
    """A row for each category and district, which compares the period `now` with each of the `others`.

    The column `any` says whether any of those periods has an incident, and `p_*` are the changes' p-values.
    """
    seen, rate, exposure = counts.seen(now), counts.rate(now), counts.total(counts.exposure, now)
    window = min(now.days, NOISE_DAYS)
    # The districts' dispersions are estimated together. The whole area varies more, so has its own.
    parts = [
        changes.dispersions(counts.covered_incidents[:, part], counts.exposure[:, part], window)
        for part in np.s_[:1, 1:]
    ]
    dispersion = Dispersion(*np.concatenate(parts, axis=-1))
    estimate = _estimate(seen, rate * now.days)
    columns = {"incidents": seen, "estimate": estimate, "any": seen > 0}
    dates = {"period_start": now.start, "period_end": now.end}
    for comparison in COMPARISONS:
        # A comparison that the span lacks gets a day long before the data, so its figures are all NaN.
        then = others.get(comparison, Period(date.min, date.min + timedelta(1)))
        earlier, earlier_rate = counts.seen(then), counts.rate(then)
        # With no change, this is the chance that an incident of either period falls in the newer one.
        chance = exposure / np.maximum(exposure + counts.total(counts.exposure, then), 1e-9)
        p = changes.p_values(
            counts.seen_where_covered(now), counts.seen_where_covered(then), chance, dispersion
        )
        earlier_estimate = _estimate(earlier, earlier_rate * then.days)
        # A short month can have fewer incidents at a higher rate, which is nothing to mark.
        p = np.where((rate > earlier_rate) == (estimate > earlier_estimate), p, 1)
        change = estimate / np.where(earlier > 0, earlier_estimate, np.nan) - 1
        comparable = counts.same_ground(then, now) & ~np.isnan(rate + earlier_rate)
        columns |= {
            comparison: earlier,
            f"{comparison}_estimate": earlier_estimate,
            f"change_on_{comparison}": np.where(comparable, change, np.nan),
            f"p_{comparison}": np.where(comparable, p, np.nan),
            "any": columns["any"] | (earlier > 0),
        }
        if comparison in others:
            dates |= {f"{comparison}_start": then.start, f"{comparison}_end": then.end}
    return pd.DataFrame({column: values.ravel() for column, values in columns.items()}).assign(
        category=np.repeat(counts.categories, len(counts.districts)),
        district=counts.districts * len(counts.categories),
        span=name,
        **{column: np.datetime64(day) for column, day in dates.items()},
    )
