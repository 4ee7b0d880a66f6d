"""Warns when a source relies on its addresses, and too few of them could be placed."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from crimeforecast.addresses.gazetteer import Miss
from crimeforecast.errors import FEW_PLACED, DataWarning
from crimeforecast.incidents.coverage.feeds import ordinals
from crimeforecast.incidents.reading.by_address import labels_of_parts
from crimeforecast.incidents.reading.screening import Screened

RELIABLE_SHARE = 0.85  # the least that gives a reliable map (Ratcliffe, 2004)


def with_placing_warnings(screened: Screened) -> Screened:
    """A copy whose warnings begin with one for each source of which too few rows have a position.

    Only sources with at least one row placed by its address are judged. The new warning replaces the advice
    to check that source's coordinates.
    """
    placing = {
        name
        for name, part in screened.parts
        if "placed_by" in part.column_names and part["placed_by"].null_count < len(part)
    }
    warnings = [
        DataWarning(source, FEW_PLACED, message)
        for source in sorted(placing)
        if (
            message := _too_few(
                source, [part for name, part in screened.parts if name == source and len(part)]
            )
        )
    ]
    replaced = {(warning.source, "no_position") for warning in warnings}
    others = [own for own in screened.warnings if (own.source, own.kind) not in replaced]
    return replace(screened, warnings=warnings + others)


def _too_few(source: str, parts: list[pa.Table]) -> str | None:
    """The warning for one source, or None. Rows that are withheld or in another town are not counted."""
    reason, miss = labels_of_parts(parts, "reason"), labels_of_parts(parts, "unplaced")
    wanted = ~reason.isin(["filtered", "no_date", "duplicate"]) & ~miss.isin(
        [str(Miss.WITHHELD), str(Miss.OTHER_TOWN)]
    )
    day = np.concatenate([ordinals(part["occurred_at"].to_numpy()) for part in parts])[wanted]
    placed = miss[wanted].isna()
    if not len(day):
        return None
    newest = np.quantile(day, 0.999)  # a few dates are mistyped
    for rows, when in ((placed, ""), (placed[day > newest - 365], " of the last year")):
        if rows.mean() < RELIABLE_SHARE:
            return (
                f"Only {int(100 * rows.mean())}% of the rows{when} in {source} could be put on the map. A "
                f"reliable map needs {RELIABLE_SHARE:.0%}, so some hotspots may be missing. The data page "
                "lists the commonest misses. Add a file that has those addresses under [[addresses]]."
            )
    return None
