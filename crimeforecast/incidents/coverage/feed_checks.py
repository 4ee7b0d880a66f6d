"""Signs that a publisher has lately changed something: a column, its offence labels, or its geocoding.

In go the rows of every source; out come warnings for the analyst. They change no forecast.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crimeforecast.errors import DataWarning
from crimeforecast.incidents.coverage.change_points import change_points, penalty_for
from crimeforecast.incidents.coverage.days import LASTING_DAYS, data_end
from crimeforecast.incidents.coverage.dips import NEARBY_DAYS, YEAR
from crimeforecast.incidents.coverage.geocoding import NOTABLE_LOSS
from crimeforecast.incidents.coverage.silent_parts import (
    FEWEST_ROWS,
    OFFENCE_DAYS,
    silences,
    total_as_exposure,
)

RECENT_DAYS = 180  # an older change is no longer news


def check_feeds(rows: pd.DataFrame, known: np.ndarray) -> Iterator[DataWarning]:
    """The warnings about each source. `rows` are as in `Incidents`, and `known` picks those to judge by."""
    sources, days = rows["source"].array, rows["day"].to_numpy()
    for name in sorted(sources.categories):
        own = known & (sources == name)
        if own.any():
            end = days[own][0] + data_end(np.bincount(days[own] - days[own][0]))
            span = slice(*np.searchsorted(days, np.array([end - 2 * YEAR, end], days.dtype)))
            recent = rows.iloc[span][["day", "cell", "offence", "address", "id_hash"]][own[span]]
            yield from _warnings(name, recent)


def _warnings(name: str, rows: pd.DataFrame) -> Iterator[DataWarning]:
    day = rows["day"].to_numpy() - rows["day"].iloc[0]
    if fall := _fall_in_share(day, rows["cell"] >= 0, by=NOTABLE_LOSS):
        days, now, usual = fall
        message = (
            f"{name}: the geocoding rate has fallen. {now:.0%} of rows in its last {days} days have a "
            f"position in the area, against {usual:.0%} before. The data page says what forecasts allow for."
        )
        yield DataWarning(name, "geocoding", message)
    filled = {
        "offence": rows["offence"].notna(),
        "address": rows["address"].notna(),
        "id": rows["id_hash"] != 0,
    }
    for key, has_value in filled.items():
        if fall := _fall_in_share(day, has_value, by=0.5):
            message = (
                f"{name}: the `{key}` column is empty in {1 - fall[1]:.0%} of its last {fall[0]} days' rows. "
                "If the publisher has renamed it, put the new name in the configuration."
            )
            yield DataWarning(name, "renamed_column", message)
    labelled = filled["offence"].to_numpy()
    gone, new = _changed_labels(day[labelled], rows["offence"].array[labelled])
    if gone or new:
        changes = {"All but gone": list(gone)[:5], "New": list(new)[:5]}
        listed = " ".join(f"{change}: {', '.join(names)}." for change, names in changes.items() if names)
        message = (
            f"{name}: offence labels have shifted in its last {max((gone | new).values())} days. {listed} "
            "Check that each forecast's `offences` still match."
        )
        yield DataWarning(name, "offence_labels", message)


def _fall_in_share(day: np.ndarray, has_value: pd.Series, by: float) -> tuple[int, float, float] | None:
    """Finds a recent fall of at least `by` in the share of rows that have a value, or returns None.

    The result is the number of days since the fall, the share since then, and the share before.
    """
    every, lacking = np.bincount(day).astype(float), np.bincount(day, ~has_value)
    for change in reversed(change_points(lacking, every, penalty_for(lacking, every))[1:-1]):
        # The newest few days often wait for their values, so at least some weeks are judged.
        start = min(change, len(every) - NEARBY_DAYS)
        if start > 0 and len(every) - start <= RECENT_DAYS:
            now, before = has_value[day >= start].mean(), has_value[day < start].mean()
            if before - now >= by:
                return len(every) - start, now, before
    return None


def _changed_labels(day: np.ndarray, offence: pd.Categorical) -> tuple[dict[str, int], dict[str, int]]:
    """The labels that lately stopped, and those that began, commonest first, each with its days since."""
    gone, new, every = {}, {}, np.bincount(day)
    exposure = total_as_exposure(every, np.ones(len(every)))
    sizes = np.bincount(offence.codes, minlength=len(offence.categories))
    days_by_label = np.split(day[np.argsort(offence.codes, kind="stable")], np.cumsum(sizes))
    for code in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= FEWEST_ROWS)]:
        label, own = offence.categories[code], np.bincount(days_by_label[code], minlength=len(every))
        for dip in silences(own, exposure, OFFENCE_DAYS):
            change = dip.start if dip.ongoing else dip.end
            # A short past does not show which labels are usual.
            if change <= LASTING_DAYS or len(every) - change > RECENT_DAYS:
                continue
            if dip.ongoing and _is_steady(own[max(change - YEAR, 0) : change]):
                gone[str(label)] = len(every) - change
            elif dip.at_start and own[change:].sum() >= max(own[:change].sum(), every[change:].sum() / 100):
                new[str(label)] = len(every) - change
    return gone, new


def _is_steady(rows: np.ndarray) -> bool:
    """Whether a label had rows in most months. One that comes with police operations does not."""
    return bool(np.mean(np.add.reduceat(rows, range(0, len(rows), 30)) > 0) >= 0.8)
