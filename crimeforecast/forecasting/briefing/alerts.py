"""Alerts: the area, districts and neighbourhoods whose last four weeks are far from their forecast."""

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation import alerts, profiles
from crimeforecast.forecasting.briefing.blocks import block_behind
from crimeforecast.forecasting.briefing.context import BriefingContext
from crimeforecast.hotspots.labels import label_hotspots
from crimeforecast.incidents.history import Events
from crimeforecast.incidents.homes import NO_HOME, can_be_shown

MONTHLY_SHARE = 0.05  # with more rows than this dated by month alone, weeks cannot be counted


def alert_tables(context: BriefingContext) -> dict[str, pd.DataFrame]:
    """The tables `alerts` and `alert_checks`. Empty if the data does not allow the test."""
    question, grid = context.question, context.question.grid
    period = context.last_weeks
    if (context.rows["precision"] == "month").mean() > MONTHLY_SHARE and not period.is_whole_months:
        return {}
    district, districts = pd.factorize(question.districts, sort=True)
    squares = grid.blocks(alerts.NEIGHBOURHOOD_M)
    areas = {"area": np.zeros(len(grid), int), "district": district, "neighbourhood": squares}
    areas = {kind: area for kind, area in areas.items() if kind == "area" or area.max() > 0}
    found = alerts.find_alerts(context.history, period, areas)
    if found is None:
        return {}
    rows, events = [], context.history.events.during(period)
    for alert in found.sort_values("p_value", kind="stable").itertuples():
        cells = areas[alert.kind] == alert.area
        if alert.direction == "above" and _points_to_a_home(events[cells[events.cell]]):
            continue
        if alert.kind == "area":
            where: dict[str, object] = {"name": question.inputs.name}
        elif alert.kind == "district":
            where = {"name": districts[alert.area], "district": districts[alert.area]}
        else:
            behind = events if alert.direction == "above" else context.history.events
            weight = np.bincount(district[cells] + 1, behind.per_cell(len(grid))[cells])
            where = _neighbourhood(context, cells) | {"district": [None, *districts][weight.argmax()]}
        if alert.direction == "above":
            where |= block_behind(context, cells, period, excess=alert.incidents - alert.expected)
        shown = alert.incidents if alert.incidents >= profiles.FEWEST else np.nan
        figures = {name: getattr(alert, name) for name in ("kind", "direction", "expected", "p_value")}
        rows.append(figures | {"incidents": shown} | where)
    checked = {"areas": sum(area.max() + 1 for area in areas.values()), **period.as_row()}
    return {
        "alerts": pd.DataFrame(rows).assign(**period.as_row()),
        "alert_checks": pd.DataFrame([checked | {"false_alarm_rate": alerts.FALSE_ALARM_RATE}]),
    }


def _points_to_a_home(events: Events) -> bool:
    """Whether an alert about these events would reveal reports at one home."""
    place, homes = np.zeros(len(events.day), dtype=int), events.homes
    shown = can_be_shown(place, events.evidence, homes, 1, profiles.FEWEST)[0]
    return bool((homes != NO_HOME).any() and not shown)


def _neighbourhood(context: BriefingContext, cells: np.ndarray) -> dict[str, str]:
    """The `name` and `wkt` of a group of cells. It is named after its busiest block of three years."""
    grid, rows = context.question.grid, context.question.known.usable_rows_since(context.years.start)
    shape = np.array([shapely.simplify(shapely.union_all(grid.polygons[cells]), 0)])
    rows = rows[cells[rows["cell"]]]
    addresses = rows[~context.question.known.offences.sensitive(rows["offence"].array)].drop(columns="day")
    [label] = label_hotspots(shape, addresses, pd.DataFrame({"name": [], "geometry": []}), grid)
    return {"name": f"The neighbourhood around {label}", "wkt": grid.to_wkt(shape)[0]}
