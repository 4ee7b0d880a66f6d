"""Measures an intervention from the store, and stores the result."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crimeforecast.config import Config
from crimeforecast.config.values import Length
from crimeforecast.effects.impact import estimate_impact
from crimeforecast.effects.zones import RING, TREATED, divide
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.periods import Period
from crimeforecast.pipeline.effects import chosen_forecast, load_history
from crimeforecast.pipeline.inputs import load_grid, load_incidents
from crimeforecast.sources.polygons import read_polygons
from crimeforecast.store.database import Store

RING_LIMITS_M = (10, 5000)
YEARS = range(1900, 2200)


@dataclass(frozen=True)
class Intervention:
    """The areas in a file or, without one, the hotspots of a list: by default, the list in force."""

    areas: Path | None = None
    list_id: int | None = None
    top: int | None = None  # only the list's first hotspots
    start: date | None = None  # for a list, the default is its own period
    end: date | None = None
    forecast: str | None = None
    name: str | None = None
    ring: Length = Length(150, "m")  # noqa: RUF009 (a Length cannot change)
    textbook: bool = False


def store_impact(config: Config, store: Store, asked: Intervention) -> list[dict[str, Any]]:
    """Returns its rows of `impacts`. They replace those of the same forecast, name and period."""
    if not store.records("area"):
        raise InputError(f"{config.out} holds no incidents yet. Use `crimeforecast run` or `ingest` first.")
    if not RING_LIMITS_M[0] <= asked.ring.metres <= RING_LIMITS_M[1]:
        raise InputError(f"--ring is {asked.ring}. Give {RING_LIMITS_M[0]} m to {RING_LIMITS_M[1]} m.")
    grid = load_grid(store)
    incidents = load_incidents(config, store, grid)
    feeds = incidents.feeds
    areas, period, forecast_name, name = (_from_file if asked.areas else _from_list)(
        config, store, grid, asked
    )
    if period.days <= 0 or period.start.year not in YEARS or period.end.year not in YEARS:
        raise InputError(f"{period.start} up to {period.end} is no period. Check --start and --end.")
    if feeds.monthly(list(feeds.ends)) and not period.start.day == period.end.day == 1:
        raise InputError(
            "The incidents give only their month, so --start and --end must be the 1st of a month."
        )
    forecast = chosen_forecast(config, forecast_name)
    history = load_history(config, incidents, forecast, feeds.end)
    zones = divide(grid, areas, asked.ring.metres)
    result = estimate_impact(zones, history, period, asked.textbook)

    notes = []
    if zones.areas < len(areas):
        notes.append(
            f"{len(areas) - zones.areas} of {len(areas)} areas lie outside the boundary and are left out."
        )
    if result.days < period.days:
        notes.append(
            f"The data covers {result.days} of the period's {period.days} days; only those are counted."
        )
    key = {"forecast": forecast.name, "name": asked.name or name}
    [(impact_id,)] = store.execute("effects/impact_id", **key, start=period.start, end=period.end).fetchall()
    store.delete("impacts", impact_id=impact_id)
    store.append(
        "impacts",
        pd.DataFrame(change.as_row() for change in result.changes.values()),
        **key,
        impact_id=impact_id,
        period_start=period.start,
        period_end=period.end,
        areas=zones.areas,
        ring_m=asked.ring.metres,
        covered_days=result.days,
        baseline_start=result.baseline_start,
        baseline_days=result.baseline_days,
        notes=notes,
    )
    shapes = {f"{zone}_control": squares for zone, squares in result.controls.items()}
    for zone, role in (("treated", TREATED), ("ring", RING)):
        shapes[zone] = zones.shapes[np.flatnonzero(zones.role == role)]
    for zone, members in shapes.items():
        store.replace(
            "impact_areas", pd.DataFrame({"wkt": grid.to_wkt(members)}), impact_id=impact_id, zone=zone
        )
    return store.records("impacts", impact_id=impact_id)


Treated = tuple[np.ndarray, Period, str | None, str]  # the areas, their period, the forecast, and a name


def _from_file(config: Config, store: Store, grid: Grid, asked: Intervention) -> Treated:
    if asked.list_id is not None or asked.top is not None:
        raise InputError(
            "--list and --top choose hotspots, so they cannot go with --areas. Give one or the other."
        )
    if not (asked.areas and asked.start and asked.end):
        raise InputError("With --areas, give --start and --end: the first day, and the day after the last.")
    areas = read_polygons(asked.areas, grid.crs).geometry.to_numpy()
    return areas, Period(asked.start, asked.end), asked.forecast, asked.areas.stem


def _from_list(config: Config, store: Store, grid: Grid, asked: Intervention) -> Treated:
    list_id = asked.list_id
    if list_id is None:
        forecast = chosen_forecast(config, asked.forecast).name
        list_id = next((row["list_id"] for row in store.records("forecast_summary", forecast=forecast)), None)
    hotspots = store.read("hotspot_history", list_id=list_id).sort_values("rank")[: asked.top]
    if hotspots.empty:
        known = sorted(row["list_id"] for row in store.records("hotspot_lists"))
        advice = (
            f"`hotspot_lists` has {', '.join(map(str, known[-10:]))}" if known else "none has been issued"
        )
        raise InputError(f"There is no such list of hotspots: {advice}. Give --list ID or --areas FILE.")
    [issued] = store.records("hotspot_lists", list_id=list_id)
    period = Period(asked.start or issued["period_start"], asked.end or issued["period_end"])
    if period.start < issued["period_start"]:
        raise InputError(
            f"List {list_id} was chosen from the incidents before {issued['period_start']}, so it cannot "
            "be judged on them. Give a later --start, or an earlier list with --list."
        )
    name = f"list {list_id}" + (f", top {asked.top}" if asked.top else "")
    return grid.from_wkt(hotspots.wkt.to_numpy()), period, asked.forecast or issued["forecast"], name
