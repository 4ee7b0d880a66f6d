"""Runs the causal estimates of `effects/` on the stored data, and stores their results."""

import logging
from datetime import date

from crimeforecast.config import Config
from crimeforecast.config.effects import Effect
from crimeforecast.config.forecast import Forecast
from crimeforecast.effects.cells import CellEffect, estimate_cell_effect
from crimeforecast.effects.intervention import Intervention
from crimeforecast.errors import DataWarning, InputError
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.periods import Period
from crimeforecast.pipeline.inputs import load_known
from crimeforecast.sources.files import read_polygons
from crimeforecast.store.database import Row, Store
from crimeforecast.store.layers import load_grid
from crimeforecast.store.lookups import issued_list, list_in_force_id

log = logging.getLogger(__name__)


def store_effect(config: Config, store: Store, spec: Effect) -> CellEffect:
    """Estimate the effect of a feature of the cells, and store it in place of any earlier estimate."""
    forecast = config.forecast(spec.forecast)
    summaries = store.records("forecast_summary", forecast=forecast.name)
    if not summaries:
        raise InputError(
            f"{config.out} holds no features of {forecast.name!r} yet. Use `crimeforecast run` first."
        )
    grid = load_grid(store)
    rows = store.read("cell_features", forecast=forecast.name)
    features = rows.pivot(index="cell_id", columns="feature", values="value").reindex(grid.cell_ids)
    history = _known_incidents(config, store, forecast, summaries[0]["as_of"]).history
    log.info("%s: estimating the effect of %s", forecast.name, spec.treatment)
    effect = estimate_cell_effect(spec, grid, features, history, forecast.terrain.groups or {})
    key = {"forecast": forecast.name, "treatment": effect.treatment, "past_crime": spec.past_crime}
    store.replace("effects", effect.rows(), **key)
    return effect


def refresh_effects(config: Config, store: Store) -> None:
    """Estimate every `[[effects]]` table. One that fails leaves a warning, and the run goes on."""
    store.delete("data_warnings", stage="effects")
    for spec in config.effects:
        try:
            store_effect(config, store, spec)
        except InputError as error:
            message = f"The effect of {spec.treatment!r} was not refreshed. {error}"
            log.warning("%s", message)
            store.warn("effects", DataWarning(None, "effect_not_refreshed", message))


def store_impact(config: Config, store: Store, intervention: Intervention) -> list[Row]:
    """Measure a past intervention, store the result, and return its rows of `impacts`.

    They replace any earlier result for the same forecast, name and period.
    """
    if not store.records("area"):
        raise InputError(f"{config.out} holds no incidents yet. Use `crimeforecast run` or `ingest` first.")
    grid = load_grid(store)
    if intervention.areas:
        areas, name = (
            read_polygons(intervention.areas, grid.crs),
            intervention.name or intervention.areas.stem,
        )
    else:
        list_id = intervention.list_id
        if list_id is None:
            list_id = list_in_force_id(store, config.forecast(intervention.forecast).name)
        issued = issued_list(store, list_id)
        hotspots = store.read("hotspot_history", list_id=issued["list_id"]).sort_values("rank")[
            : intervention.top
        ]
        intervention = intervention.of_list(issued)
        areas, name = grid.from_wkt(hotspots.wkt.to_numpy()), str(intervention.name)
    forecast = config.forecast(intervention.forecast)
    known = _known_incidents(config, store, forecast)
    tables = intervention.measure(areas, grid, known.history, monthly=known.monthly)
    tables["impacts"] = tables["impacts"].assign(forecast=forecast.name, name=name)
    if config.visits:
        from crimeforecast.pipeline.visits.areas import minutes_before_and_after

        assert intervention.start and intervention.end
        minutes = minutes_before_and_after(
            config, store, grid.to_wkt(areas), Period(intervention.start, intervention.end)
        )
        tables["impacts"].loc[tables["impacts"].zone == "treated", ["minutes_before", "minutes_after"]] = (
            minutes
        )
    same = {"forecast": forecast.name, "name": name, "start": intervention.start, "end": intervention.end}
    [(impact_id,)] = store.execute("effects/impact_id", **same).fetchall()
    for table, rows in tables.items():
        store.replace(table, rows, impact_id=impact_id)
    return store.records("impacts", impact_id=impact_id)


def _known_incidents(config: Config, store: Store, forecast: Forecast, as_of: date | None = None) -> Known:
    known = load_known(config, store, Counted.of(forecast, config.offences), as_of)
    if not known.history.events.day.size:
        raise InputError(
            f"Forecast {forecast.name!r} has no incident before {known.as_of}. Check its `offences`."
        )
    return known
