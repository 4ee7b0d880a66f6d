"""Stores an alert for each area whose recent count is far off its forecast."""

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation import alerts, profiles
from crimeforecast.hotspots.labels import label_hotspots
from crimeforecast.pipeline.forecast.briefing.context import Context, out_of_sample

MONTHLY_SHARE = 0.05  # with more rows than this dated by month alone, weeks cannot be counted


def store_alerts(context: Context) -> None:
    store, grid, dating = context.store, context.grid, context.dating
    if not (recent := out_of_sample(context, "private.recent_forecast")):
        return
    period, expected, actual = recent
    by_month = dating["incidents"][dating["precision"] == "month"].sum()
    if by_month > MONTHLY_SHARE * dating["incidents"].sum() and not period.start.day == period.end.day == 1:
        return
    district, districts = pd.factorize(store.query("briefing/cell_districts")["district"], sort=True)
    squares = grid.blocks(alerts.NEIGHBOURHOOD_M)
    areas = {"area": np.zeros(len(grid), int), "district": district, "neighbourhood": squares}
    areas = {kind: area for kind, area in areas.items() if kind == "area" or area.max() > 0}
    found = alerts.find_alerts(context.history, period, expected, actual, areas)
    if found is None:
        return
    span = {"forecast": context.forecast, "period_start": period.start, "period_end": period.end}
    looked_at = int(sum(area.max() + 1 for area in areas.values()))
    store.insert("alert_checks", areas=looked_at, false_alarm_rate=alerts.FALSE_ALARM_RATE, **span)
    for alert in found.sort_values("p_value", kind="stable").itertuples():
        cells = areas[alert.kind] == alert.area
        if alert.kind == "area":
            where = {"name": store.records("area")[0]["name"]}
        elif alert.kind == "district":
            where = {"name": districts[alert.area], "district": districts[alert.area]}
        else:
            weight = np.bincount(district[cells] + 1, (actual + expected)[cells])
            where = _neighbourhood(context, cells) | {"district": [None, *districts][weight.argmax()]}
        store.insert(
            "alerts",
            kind=alert.kind,
            direction=alert.direction,
            incidents=alert.incidents if alert.incidents >= profiles.FEWEST else None,
            expected=alert.expected,
            p_value=alert.p_value,
            **where,
            **span,
        )


def _neighbourhood(context: Context, cells: np.ndarray) -> dict[str, str]:
    """Named after its busiest block of the last three years."""
    grid = context.grid
    shape = np.array([shapely.simplify(shapely.union_all(grid.polygons[cells]), 0)])
    cell_ids = grid.cell_ids[cells].tolist()
    addresses = context.store.query("briefing/addresses", cell_ids=cell_ids, **context.window)
    [label] = label_hotspots(shape, addresses, pd.DataFrame({"name": [], "geometry": []}), grid)
    return {"name": f"The neighbourhood around {label}", "wkt": grid.to_wkt(shape)[0]}
