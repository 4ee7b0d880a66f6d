"""Signs that a publisher has changed something: a column, its offence labels, or its geocoding."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crimeforecast.errors import DataWarning
from crimeforecast.incidents.coverage.days import data_end

STEP_DAYS = 30
RECENT_STEPS = (1, 3, 6)  # a change is looked for in each of these spans, against the year before it
YEAR_STEPS = 12
FEWEST_STEPS = 3  # a shorter past does not show which labels are steady
SPAN_DAYS = STEP_DAYS * (max(RECENT_STEPS) + YEAR_STEPS)  # all that is looked at


def check_feeds(rows: pd.DataFrame, known: np.ndarray) -> Iterator[DataWarning]:
    """Of each source. `rows` are as in `Incidents`, and `known` picks those to judge by."""
    sources, days = rows["source"].array, rows["day"].to_numpy()
    for name in sorted(sources.categories):
        own = known & (sources == name)
        if not own.any():
            continue
        last = days[own][0] + data_end(np.bincount(days[own] - days[own][0])) - 1
        span = slice(*np.searchsorted(days, np.array([last - SPAN_DAYS, last + 1], days.dtype)))
        recent = rows.iloc[span][own[span]]
        age = ((last - recent["day"]) // STEP_DAYS).rename("age")
        filled = recent[["offence", "address"]].notna()
        by_age = (
            filled.assign(rows=1, located=recent["cell"] >= 0, id=recent["id_hash"] != 0).groupby(age).sum()
        )
        labels = recent.groupby([age, "offence"]).size().rename("rows").reset_index()
        yield from _feed_warnings(name, by_age, labels.astype({"offence": "str"}))


def _feed_warnings(name: str, by_age: pd.DataFrame, labels: pd.DataFrame) -> Iterator[DataWarning]:
    """Ages are in steps back from the source's last real day.

    `by_age` has each step's `rows`, and how many of them are `located` or have an `offence`, `address` or
    `id`. `labels` has each `offence`'s `rows` by `age`.
    """
    if fall := falling_share(by_age, "located", drop=0.05):
        days, now, usual = fall
        message = (
            f"{name}: the geocoding rate has fallen. {now:.0%} of rows in its last {days} days have a "
            f"position in the area, against {usual:.0%} before. The data page says what forecasts allow for."
        )
        yield DataWarning(name, "geocoding", message)
    for key in ("offence", "address", "id"):
        if fall := falling_share(by_age, key, drop=0.5):
            message = (
                f"{name}: the `{key}` column is empty in {1 - fall[1]:.0%} of its last {fall[0]} days' rows. "
                "If the publisher has renamed it, put the new name in the configuration."
            )
            yield DataWarning(name, "renamed_column", message)
    if shift := shifted_labels(labels):
        days, gone, new = shift
        changes = {"All but gone": gone, "New": new}
        listed = " ".join(f"{change}: {', '.join(names)}." for change, names in changes.items() if names)
        message = (
            f"{name}: offence labels have shifted in its last {days} days. {listed} "
            "Check that each forecast's `offences` still match."
        )
        yield DataWarning(name, "offence_labels", message)


def _spans(by_age: pd.DataFrame) -> Iterator[tuple[int, pd.DataFrame, pd.DataFrame]]:
    for steps in RECENT_STEPS:
        yield steps * STEP_DAYS, by_age.loc[0 : steps - 1], by_age.loc[steps : steps + YEAR_STEPS - 1]


def falling_share(by_age: pd.DataFrame, column: str, drop: float) -> tuple[int, float, float] | None:
    """The days, recent share and usual share, if the share of `rows` counted in `column` has fallen.

    `by_age` has a row for each step back in time. The share must fall by `drop` or more,
    and by four standard errors.
    """
    for days, recent, before in _spans(by_age):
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

    A label that usually skips months, or was as rare at this time last year, is not missed.
    """
    by_age = counts.pivot_table(index="age", columns="offence", values="rows", aggfunc="sum", fill_value=0)
    for days, recent, before in _spans(by_age):
        now, earlier = recent.sum(), before.sum()
        if not now.sum() or earlier.sum() < 100 or len(before) < FEWEST_STEPS:
            continue
        expected = earlier / earlier.sum() * now.sum()
        last_year = by_age.loc[YEAR_STEPS : YEAR_STEPS + len(recent) - 1].sum()
        in_season = last_year / last_year.sum() * now.sum() if last_year.sum() >= 100 else expected
        steady = (np.minimum(earlier, expected) >= 20) & ((before > 0).mean() >= 0.8)
        gone = expected[steady & (now <= np.minimum(expected, in_season) / 10)]
        new = now[(now >= max(20, now.sum() / 100)) & (np.maximum(expected, in_season) <= now / 10)]
        if len(gone) or len(new):
            return days, list(gone.nlargest(5).index), list(new.nlargest(5).index)
    return None
