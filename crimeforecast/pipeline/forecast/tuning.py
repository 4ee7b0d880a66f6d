"""Searches for the models' settings, and keeps what it finds for later runs."""

import json
import logging
from collections.abc import Sequence
from datetime import date

from crimeforecast.evaluation.cross_validation import FOLDS, MapJobs, cross_validate
from crimeforecast.models import model_class
from crimeforecast.models.base import Settings, Training
from crimeforecast.pipeline.fingerprints import fingerprint
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)

TUNED_MODELS = ("forest", "cubist")  # each has a `candidates` method


def tune(
    store: Store,
    forecast_name: str,
    as_of: date,
    training: Training,
    models: Sequence[str],
    map_jobs: MapJobs,
) -> None:
    """Search for those of `models` that have settings, unless that search is stored already."""
    names = [name for name in TUNED_MODELS if name in models]
    if not names:
        log.warning("%s: nothing to tune; only %s have settings", forecast_name, " and ".join(TUNED_MODELS))
        return
    inputs = fingerprint(
        training.predictors,
        training.features[list(training.predictors)].to_numpy(),
        [training.counts, training.exposure, training.weights],
    )
    searched = store.records("tuning_results", forecast=forecast_name, tuned_on=as_of, inputs=inputs)
    candidates = {
        name: model_class(name).candidates(len(training.predictors))  # type: ignore[attr-defined]
        for name in names
        if all(row["model"] != name for row in searched)
    }
    if not candidates:
        return
    log.info("%s: tuning %s by %d-fold cross-validation", forecast_name, " and ".join(candidates), FOLDS)
    search = cross_validate(training, candidates, map_jobs)
    search = search.assign(settings=search["settings"].map(json.dumps), inputs=inputs)
    for name, rows in search.groupby("model"):
        store.replace(
            "tuning_results", rows.drop(columns="model"), forecast=forecast_name, model=name, tuned_on=as_of
        )


def tuned_settings(store: Store, forecast_name: str, as_of: date) -> dict[str, Settings]:
    """Each model's newest settings that were tuned by `as_of`. Later ones have seen what it forecasts."""
    rows = store.execute("models/tuned_settings", forecast=forecast_name, as_of=as_of).fetchall()
    return {model: json.loads(settings) for model, settings in rows}


def drop_stale_tuning(store: Store, forecast_name: str, setup: str) -> None:
    """Forget searches made under another `setup`, a digest of the configuration behind the training table.

    Without this, a forecast after a change of cells or offences would differ from a fresh build's.
    """
    name = f"tuning setup of {forecast_name}"
    if store.fingerprint(name) != setup:
        store.delete("tuning_results", forecast=forecast_name)
        store.set_fingerprint(name, setup)
