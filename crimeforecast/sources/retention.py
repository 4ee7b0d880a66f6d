"""Which stored rows a new pull replaces, and which are history that the feed no longer serves.

Rows are told apart by date alone, since ids repeat or are missing. Times are `datetime64`, NaT if unknown.
"""

from dataclasses import dataclass

import numpy as np

# A stretch of time has been dropped from the feed when under a tenth of its stored rows still come.
DROPPED_RATIO = 10
# Fewer rows than this, gone from amid others, were deleted one by one.
MIN_DROPPED_ROWS = 20
# So large a share of a rolling feed may be dated before its start: old offences that were reported late.
STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Replacement:
    delete: np.ndarray  # a mask of the stored rows
    insert: np.ndarray  # a mask of the fresh rows
    missing_months: list[str]  # amid those that the feed serves; their stored rows stay


def plan_replacement(
    stored: np.ndarray, fresh: np.ndarray, since: np.datetime64 | None, may_roll: bool, now: np.datetime64
) -> Replacement:
    """Replace the rows from `since` on, or all of them, but keep the stretches that the feed has dropped.

    `may_roll` says that the feed's first rows may be among them.
    """
    delete = np.ones(len(stored), bool) if since is None else stored >= since
    insert = np.ones(len(fresh), bool) if since is None else fresh >= since
    kept = np.zeros(len(stored), bool)
    if may_roll and (last := _last_rolled_off(stored[delete], fresh[insert])) is not None:
        kept = stored <= last
        insert &= ~((fresh <= last) & np.isin(fresh, stored[kept]))
    stored_months, fresh_months = stored.astype("datetime64[M]"), fresh.astype("datetime64[M]")
    months, had, has = _tally(stored_months[delete & ~kept & (stored <= now)], fresh_months[insert])
    missing = months[(had >= MIN_DROPPED_ROWS) & (had > DROPPED_RATIO * has)]
    in_missing = np.isin(stored_months, missing)
    insert &= ~np.isin(fresh, stored[in_missing])
    return Replacement(delete & ~kept & ~in_missing, insert, [str(month) for month in missing])


def _last_rolled_off(stored: np.ndarray, fresh: np.ndarray) -> np.datetime64 | None:
    """The end of the early stretch that has lost the most, if there is one."""
    moments, had, has = _tally(stored, fresh)
    loss = np.cumsum(had - DROPPED_RATIO * has)
    loss_after_strays = loss - np.minimum.accumulate(np.minimum(loss, 0))
    is_early = np.cumsum(has) <= STRAY_SHARE * has.sum()
    score = np.where(is_early & (loss_after_strays >= MIN_DROPPED_ROWS), loss_after_strays, loss)
    return moments[score.argmax()] if len(score) and score.max() > 0 else None


def _tally(stored: np.ndarray, fresh: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times in order, and how many stored and fresh rows each has."""
    stored, fresh = stored[~np.isnat(stored)], fresh[~np.isnat(fresh)]
    moments, index = np.unique(np.concatenate([stored, fresh]), return_inverse=True)
    had, has = (np.bincount(part, minlength=len(moments)) for part in np.split(index, [len(stored)]))
    return moments, had, has
