"""The exposure audit: each demographic group's share of the residents where the list sends patrols."""

import numpy as np
import pandas as pd

from crimeforecast.errors import InputError
from crimeforecast.evaluation import exposure
from crimeforecast.forecasting.briefing.context import BriefingContext, OutOfSample
from crimeforecast.forecasting.inputs import HotspotList
from crimeforecast.hotspots.overlay import cell_shares


def exposure_audit(
    context: BriefingContext, hotspots: HotspotList, tested: OutOfSample | None
) -> pd.DataFrame:
    """A row for each group. With `tested`, it also says if the group's cells were over-forecast."""
    inputs, grid = context.question.inputs, context.question.grid
    groups, population = inputs.groups, inputs.population
    if groups.empty:
        return pd.DataFrame()
    if population is None:
        raise InputError(
            "[[demographics]] has `groups` but no `population`. Add the column of all residents."
        )
    groups, population = groups.reset_index(drop=True), population.to_numpy()
    inside = {
        "hotspot_share": cell_shares(grid, hotspots.selection.shapes).sum(axis=0),
        "baseline_share": cell_shares(grid, hotspots.baseline).sum(axis=0),
        "area_share": np.ones(len(grid)),
    }
    shares = {key: exposure.share_of_residents(groups, population, inside[key]) for key in inside}
    incidents = context.history.events.during(context.last_year).per_cell(len(grid))
    audit = pd.DataFrame(
        shares | {"incident_share": exposure.share_at_incidents(groups, population, incidents)}
    )
    if tested:
        ratios = exposure.forecast_over_actual(groups, population, tested.expected, tested.actual)
        audit = audit.assign(forecast_over_actual=ratios, **tested.period.as_row())
    return audit.reset_index(names="group_name")
