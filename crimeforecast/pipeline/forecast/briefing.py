"""Works out what a briefing says, from the stored forecast and list, and stores it for the reports."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import shapely

from crimeforecast.errors import InputError
from crimeforecast.evaluation import alerts, exposure, profiles, times
from crimeforecast.features.grid import Grid
from crimeforecast.features.history import Events, History
from crimeforecast.hotspots.labels import label_hotspots
from crimeforecast.hotspots.overlay import cell_shares
from crimeforecast.periods import YEAR, Period
from crimeforecast.store.database import Store

NEARBY_M = 250.0
MONTHLY_SHARE = 0.05  # with more rows than this dated by month alone, weeks cannot be counted


@dataclass(frozen=True)
class _Context:
    store: Store
    forecast: str
    grid: Grid
    as_of: date
    quarters: list[Period]  # the three years that a briefing looks back on
    history: History  # of those years
    dating: pd.DataFrame  # their incidents by precision and minute of the day

    @property
    def window(self) -> dict[str, date]:
        return {"since": self.quarters[0].start, "until": self.quarters[-1].end}

    @property
    def last_year(self) -> Period:
        return YEAR.before(self.quarters[-1].end, 1)[0]


def store_briefing(store: Store, forecast_name: str, grid: Grid) -> None:
    """Fill the briefing's tables. The caller has cleared this forecast's rows, and stored its list."""
    [summary] = store.records("forecast_summary", forecast=forecast_name)
    as_of = summary["as_of"]
    quarters = profiles.QUARTER.before(min(as_of, summary["data_until"] or as_of), profiles.QUARTERS)
    years = Period(quarters[0].start, quarters[-1].end)
    dating = store.query("briefing/times_of_day", forecast=forecast_name, since=years.start, until=years.end)
    history = _history(store, forecast_name, grid, years)
    context = _Context(store, forecast_name, grid, as_of, quarters, history, dating)
    hotspots = store.read("hotspots", forecast=forecast_name)
    shapes = grid.from_wkt(hotspots["wkt"].to_numpy())

    _store_headlines(context, summary["list_id"])
    if len(hotspots):
        _store_profiles(context, hotspots["hotspot_id"].to_numpy(), shapes)
    _store_alerts(context)
    _store_exposure(context, shapes, summary["list_id"])


def _history(store: Store, forecast: str, grid: Grid, years: Period) -> History:
    rows = store.execute(
        "briefing/events", forecast=forecast, since=years.start, until=years.end
    ).fetchnumpy()
    events = Events(rows["day"], grid.index_of(rows["cell_id"]), rows["x"], rows["y"], rows["count"])
    first = years.start.toordinal()
    covered = np.ones(years.days, dtype=bool)
    for gap in store.records("coverage_gaps", forecast=forecast):
        start, end = (max(gap[key].toordinal() - first, 0) for key in ("gap_start", "gap_end"))
        covered[start:end] = False
    return History.of(events, years.start, covered)


def _store_headlines(context: _Context, list_id: int) -> None:
    scored = context.store.query(
        "briefing/scored_lists", forecast=context.forecast, as_of=context.as_of, list_id=list_id
    )
    # The newest list and those of its kind before it, without overlap, back to a year before its end.
    pooled: list = []
    for row in scored.itertuples():
        if not pooled or (
            row.kind == pooled[0].kind
            and row.period_end <= pooled[-1].period_start
            and pooled[0].period_end - row.period_start <= timedelta(366)
        ):
            pooled.append(row)
    record = dict.fromkeys(["kind", "start", "end", "lists", "caught_share", "baseline_share"])
    if pooled:
        incidents = sum(row.incidents for row in pooled)
        record = {
            "kind": pooled[0].kind,
            "start": pooled[-1].period_start.date(),
            "end": pooled[0].period_end.date(),
            "lists": len(pooled),
            "caught_share": sum(row.caught for row in pooled) / incidents,
            "baseline_share": sum(row.baseline_caught for row in pooled) / incidents,
        }
    context.store.execute("briefing/headlines", forecast=context.forecast, **record)


def _store_profiles(context: _Context, ids: np.ndarray, shapes: np.ndarray) -> None:
    store, grid, history, quarters = context.store, context.grid, context.history, context.quarters

    def append(table: str, rows: pd.DataFrame, **constants: object) -> None:
        rows = rows.assign(hotspot_id=ids[rows["hotspot"].to_numpy(int)]).drop(columns="hotspot")
        store.append(table, rows, forecast=context.forecast, **constants)

    window = {"since": history.start, "until": quarters[-1].end}
    incidents = store.query("briefing/hotspot_incidents", forecast=context.forecast, **window)
    incidents["hotspot"] = pd.Index(ids).get_indexer(incidents["hotspot_id"])
    totals = np.maximum(np.bincount(incidents["hotspot"], incidents["count"], len(ids)), 0)
    enough = np.bincount(incidents["hotspot"], incidents["events"], len(ids)).round(6) >= profiles.FEWEST
    incidents = incidents[enough[incidents["hotspot"]]]

    counts = profiles.quarterly_counts(incidents, len(ids), quarters)
    trend = _long(np.where(profiles.well_covered(history, quarters), counts, np.nan), enough, "incidents")
    spans = pd.DataFrame(
        {"period_start": [q.start for q in quarters], "period_end": [q.end for q in quarters]}
    )
    trend = trend.join(spans[spans["period_end"] > history.start], on="column", how="inner")
    append("hotspot_trend", trend.drop(columns="column"))
    append("hotspot_offences", profiles.offence_mix(incidents))

    timed = context.dating[context.dating["precision"] == "time"]
    defaults = times.default_minutes(np.bincount(timed["minute"], timed["incidents"], times.DAY_MINUTES))
    week = times.weekly_pattern(incidents.assign(count=incidents["events"]), len(ids), defaults)
    timed_incidents = week.hours.sum(axis=1).round(6)
    hours = _shares(week.hours)
    append("hotspot_hours", hours.assign(weekday=hours["column"] // 24, hour=hours.pop("column") % 24))
    append("hotspot_weekdays", _shares(week.weekdays).rename(columns={"column": "weekday"}))

    nearby_m = max(NEARBY_M, grid.size_m)
    around = profiles.surroundings(shapes, nearby_m, grid)
    places = store.query("briefing/places", as_of=context.as_of)
    places["x"], places["y"] = grid.from_lon_lat(places["lon"].to_numpy(), places["lat"].to_numpy())
    append("hotspot_places", profiles.concentrated_places(around, places, grid))

    when = times.busiest_hours(week.hours).assign(timed_incidents=timed_incidents)
    cards = pd.concat(
        [
            profiles.yearly_trend(counts, quarters, history).assign(incidents=totals)[enough],
            when[timed_incidents >= profiles.FEWEST],
            profiles.densities(shapes, around, totals, history, grid),
        ],
        axis=1,
    ).sort_index()
    cards = cards.assign(hotspot=cards.index, too_few=~enough, times_average=cards["times_average"][enough])
    append("hotspot_profiles", cards, nearby_m=nearby_m, **window)


def _long(values: np.ndarray, shown: np.ndarray, name: str) -> pd.DataFrame:
    """A row for each column of each hotspot that is shown."""
    hotspot, column = np.nonzero(np.broadcast_to(shown[:, None], values.shape))
    return pd.DataFrame({"hotspot": hotspot, "column": column, name: values[hotspot, column]})


def _shares(counts: np.ndarray) -> pd.DataFrame:
    totals = counts.sum(axis=1)
    return _long(counts / np.maximum(totals, 1)[:, None], totals.round(6) >= profiles.FEWEST, "share")


def _out_of_sample(context: _Context, table: str) -> tuple[Period, np.ndarray, np.ndarray] | None:
    """The span of a stored past forecast, with its expected and actual count in each cell."""
    rows, cells = context.store.read(table, forecast=context.forecast), len(context.grid)
    if rows.empty:
        return None
    spans = rows[["period_start", "period_end"]].drop_duplicates().sort_values("period_start")
    periods = [Period(start.date(), end.date()) for start, end in spans.itertuples(index=False)]
    expected = np.bincount(context.grid.index_of(rows["cell_id"].to_numpy()), rows["expected"], cells)
    actual = np.sum([context.history.events.during(period).per_cell(cells) for period in periods], axis=0)
    return Period(periods[0].start, periods[-1].end), expected, actual


def _store_alerts(context: _Context) -> None:
    store, grid, dating = context.store, context.grid, context.dating
    if not (recent := _out_of_sample(context, "private.recent_forecast")):
        return
    period, expected, actual = recent
    by_month = dating["incidents"][dating["precision"] == "month"].sum()
    if by_month > MONTHLY_SHARE * dating["incidents"].sum() and not period.start.day == period.end.day == 1:
        return
    district, districts = pd.factorize(store.query("briefing/cell_districts")["district"], sort=True)
    squares = alerts.neighbourhoods(grid)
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


def _neighbourhood(context: _Context, cells: np.ndarray) -> dict[str, str]:
    """Named after its busiest block of the last three years."""
    grid = context.grid
    shape = np.array([shapely.simplify(shapely.union_all(grid.polygons[cells]), 0)])
    cell_ids = grid.cell_ids[cells].tolist()
    addresses = context.store.query("briefing/addresses", cell_ids=cell_ids, **context.window)
    [label] = label_hotspots(shape, addresses, pd.DataFrame({"name": [], "geometry": []}), grid)
    return {"name": f"The neighbourhood around {label}", "wkt": grid.to_wkt(shape)[0]}


def _store_exposure(context: _Context, shapes: np.ndarray, list_id: int) -> None:
    store, grid = context.store, context.grid
    rows = store.query("briefing/residents")
    if not (rows["role"] == "group").any():
        return
    if not (rows["role"] == "population").any():
        raise InputError(
            "[[demographics]] has `groups` but no `population`. Add the column of all residents."
        )
    groups = rows[rows["role"] == "group"].pivot(index="cell_id", columns="name", values="value")
    groups = groups.reindex(grid.cell_ids).fillna(0).reset_index(drop=True)
    residents = rows[rows["role"] == "population"].set_index("cell_id")["value"]
    population = residents.reindex(grid.cell_ids).fillna(0).to_numpy()
    baseline = grid.from_wkt(store.read("baseline_history", list_id=list_id)["wkt"].to_numpy())
    inside = {
        "hotspot_share": cell_shares(grid, shapes).sum(axis=0),
        "baseline_share": cell_shares(grid, baseline).sum(axis=0),
        "area_share": np.ones(len(grid)),
    }
    audit = pd.DataFrame(
        {key: exposure.share_of_residents(groups, population, inside[key]) for key in inside}
    )
    incidents = context.history.events.during(context.last_year).per_cell(len(grid))
    audit["incident_share"] = exposure.share_at_incidents(groups, population, incidents)
    if tested := _out_of_sample(context, "private.tested_forecast") or _out_of_sample(
        context, "private.recent_forecast"
    ):
        period, expected, actual = tested
        ratio = exposure.forecast_over_actual(groups, population, expected, actual)
        audit = audit.assign(forecast_over_actual=ratio, period_start=period.start, period_end=period.end)
    store.append("exposure_audit", audit.reset_index(names="group_name"), forecast=context.forecast)
