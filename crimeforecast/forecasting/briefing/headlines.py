"""A briefing's opening figures, for the whole area and each district."""

import numpy as np
import pandas as pd

from crimeforecast.forecasting.inputs import EarlierRuns, HotspotList
from crimeforecast.forecasting.question import Question


def headlines(
    question: Question, expected: np.ndarray, hotspots: HotspotList, earlier: EarlierRuns
) -> pd.DataFrame:
    """The rows of `briefing_headlines`. `expected` is the published forecast of each cell."""
    listed, figures = hotspots.rows, hotspots.figures
    previous = listed[:0] if earlier.previous is None else earlier.previous
    whole = {key: figures[key] for key in ("area_share", "expected", "lower", "upper", "area_expected")}
    rows = [{"district": None, **_changes(listed, previous), **whole}]
    named = pd.Series([*question.districts, *listed.district])  # not `previous`: its districts may be gone
    for district in sorted(named.dropna().unique()):
        own, cells = listed[listed.district == district], question.districts == district
        area_m2, share = own.area_m2.sum(), expected[cells].sum() / max(expected.sum(), 1e-300)
        rows.append(
            {
                "district": district,
                **_changes(own, previous[previous.district == district]),
                "area_share": area_m2 / max(question.grid.area_m2[cells].sum(), area_m2, 1),
                "expected": own.expected.sum(),
                # A hotspot belongs to one district, yet may reach into the next.
                "area_expected": max(figures["area_expected"] * share, own.expected.sum()),
            }
        )
    return pd.DataFrame(rows).assign(**hotspots.period.as_row(), first_list=earlier.previous is None)


def _changes(listed: pd.DataFrame, previous: pd.DataFrame) -> dict[str, int]:
    """How many hotspots are new, staying and dropped. One that changes district counts in both."""
    staying = int(listed.hotspot_id.isin(previous.hotspot_id).sum())
    new, dropped = len(listed) - staying, len(previous) - staying
    return {"hotspots": len(listed), "new": new, "staying": staying, "dropped": dropped}
