"""Estimates the effect of a feature from the store, and stores it."""

import logging
from datetime import date

from crimeforecast.config import Config
from crimeforecast.config.effects import Effect
from crimeforecast.config.forecast import Forecast
from crimeforecast.effects.cells import CellEffect, estimate_cell_effect
from crimeforecast.errors import InputError
from crimeforecast.incidents.history import History
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Selection
from crimeforecast.incidents.table import Incidents
from crimeforecast.pipeline.inputs import load_grid, load_incidents
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)


def store_effect(config: Config, store: Store, spec: Effect) -> CellEffect:
    """Replaces the earlier estimate of the same treatment."""
    forecast = chosen_forecast(config, spec.forecast)
    summaries = store.records("forecast_summary", forecast=forecast.name)
    if not summaries:
        raise InputError(
            f"{config.out} holds no features of {forecast.name!r} yet. Use `crimeforecast run` first."
        )
    grid = load_grid(store)
    rows = store.read("cell_features", forecast=forecast.name)
    features = rows.pivot(index="cell_id", columns="feature", values="value").reindex(grid.cell_ids)
    history = load_history(config, load_incidents(config, store, grid), forecast, summaries[0]["as_of"])
    log.info("%s: estimating the effect of %s", forecast.name, spec.treatment)
    effect = estimate_cell_effect(spec, grid, features, history, forecast.terrain.groups or {})

    result = effect.result
    key = {"forecast": forecast.name, "treatment": effect.treatment, "past_crime": spec.past_crime}
    estimates = result.to_frame()
    store.delete("effects", **key)
    store.append(
        "effects",
        estimates.assign(position=estimates.index + 1, headline=estimates.learner == result.headline.learner),
        **key,
        period_start=effect.period.start,
        period_end=effect.period.end,
        mean_outcome=effect.mean_outcome,
        cells=result.rows,
        blocks=result.clusters,
        block_m=effect.block_m,
        controls=result.controls,
        notes=result.notes,
    )
    return effect


def refresh_effects(config: Config, store: Store) -> None:
    """Estimate every `[[effects]]` table. One that cannot be estimated must not hold back the forecast."""
    store.delete("data_warnings", stage="effects")
    for spec in config.effects:
        try:
            store_effect(config, store, spec)
        except InputError as error:
            message = f"The effect of {spec.treatment!r} was not refreshed. {error}"
            log.warning("%s", message)
            store.insert("data_warnings", stage="effects", kind="effect_not_refreshed", message=message)


def chosen_forecast(config: Config, name: str | None) -> Forecast:
    if name is not None:
        return config.forecast(name)
    if len(config.forecasts) != 1:
        names = ", ".join(forecast.name for forecast in config.forecasts) or "it has no [[forecast]] table"
        raise InputError(
            f"Name one forecast of {config.path}, with --forecast or the `forecast` key: {names}."
        )
    return config.forecasts[0]


def load_history(config: Config, incidents: Incidents, forecast: Forecast, before: date) -> History:
    history = Known(incidents, Selection.of(forecast, config.offences), before).history
    if not history.events.day.size:
        raise InputError(f"Forecast {forecast.name!r} has no incident before {before}. Check its `offences`.")
    return history
