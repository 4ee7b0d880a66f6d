"""Signs that a publisher has changed something: a column, its offence labels, or its geocoding."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

STEP_DAYS = 30
RECENT_STEPS = (1, 3, 6)  # a change is looked for in each of these spans, against the year before it
YEAR_STEPS = 12


def last_real_day(daily: pd.DataFrame) -> pd.Timestamp:
    """The last `day` with `rows`, passing over a few stray dates far beyond the rest."""
    rows = daily.groupby("day")["rows"].sum()
    bulk_end = rows.index[np.searchsorted(rows.cumsum(), 0.99 * rows.sum())]
    later = rows.index[rows.index >= bulk_end]
    breaks = np.flatnonzero(np.diff(later) > np.timedelta64(62, "D"))
    return later[breaks[0] if len(breaks) else -1]


def _spans(by_age: pd.DataFrame) -> Iterator[tuple[int, pd.DataFrame, pd.DataFrame]]:
    for steps in RECENT_STEPS:
        yield steps * STEP_DAYS, by_age.loc[0 : steps - 1], by_age.loc[steps : steps + YEAR_STEPS - 1]


def falling_share(daily: pd.DataFrame, column: str, drop: float) -> tuple[int, float, float] | None:
    """The days, recent share and usual share, if the share of `rows` counted in `column` has fallen.

    It must fall by `drop` or more, and by four standard errors.
    """
    age = (last_real_day(daily) - daily["day"]).dt.days // STEP_DAYS
    for days, recent, before in _spans(daily[["rows", column]].groupby(age).sum()):
        rows, earlier_rows = recent["rows"].sum(), before["rows"].sum()
        if rows < 20 or earlier_rows < 50:
            continue
        now, usual = recent[column].sum() / rows, before[column].sum() / earlier_rows
        pooled = (now * rows + usual * earlier_rows) / (rows + earlier_rows)
        if usual - now >= max(drop, 4 * np.sqrt(pooled * (1 - pooled) * (1 / rows + 1 / earlier_rows))):
            return days, now, usual
    return None


def shifted_labels(counts: pd.DataFrame) -> tuple[int, list[str], list[str]] | None:
    """The days, the labels that have all but vanished and those that are new, from offence, age and rows.

    A label that usually skips months, as a seasonal one does, is not missed.
    """
    by_age = counts.pivot_table(index="age", columns="offence", values="rows", aggfunc="sum", fill_value=0)
    for days, recent, before in _spans(by_age):
        now, earlier = recent.sum(), before.sum()
        if not now.sum() or earlier.sum() < 100:
            continue
        expected = earlier / earlier.sum() * now.sum()
        gone = expected[(expected >= 20) & (now <= expected / 10) & ((before > 0).mean() >= 0.8)]
        new = now[(now >= max(20, now.sum() / 100)) & (expected <= now / 10)]
        if len(gone) or len(new):
            return days, list(gone.nlargest(5).index), list(new.nlargest(5).index)
    return None
