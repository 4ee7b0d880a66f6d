"""Searches for the models' settings, and picks those that a forecast may use."""

import json
import logging
from datetime import date

import pandas as pd

from crimeforecast.digests import digest
from crimeforecast.evaluation.cross_validation import FOLDS, MapJobs, cross_validate
from crimeforecast.models.base import Model, Settings, Training

log = logging.getLogger(__name__)


def tune(
    models: dict[str, type[Model]],
    training: Training,
    as_of: date,
    searches: pd.DataFrame | None,
    map_jobs: MapJobs,
) -> pd.DataFrame | None:
    """The earlier `searches`, with a cross-validation of each tunable model's settings added.

    They have a row for each model, date and candidate setting, and `chosen` marks the best. A model that was
    already searched on this date is skipped if the training data is the same, and otherwise its rows for the
    date are replaced.
    """
    tunable = {name: model for name, model in models.items() if model.candidates(len(training.predictors))}
    if not tunable:
        log.warning("Nothing to tune: none of the listed models has settings to search")
    inputs = digest(
        training.predictors,
        training.features[list(training.predictors)].to_numpy(),
        [training.counts, training.exposure, training.weights],
    )
    today = pd.Timestamp(as_of)
    if searches is not None:
        done = set(searches.model[(searches.tuned_on == today) & (searches.inputs == inputs)])
        tunable = {name: model for name, model in tunable.items() if name not in done}
        searches = searches[~((searches.tuned_on == today) & searches.model.isin(list(tunable)))]
    if not tunable:
        return searches
    log.info("Tuning %s by %d-fold cross-validation", " and ".join(tunable), FOLDS)
    found = cross_validate(training, tunable, map_jobs)
    found = found.assign(settings=found["settings"].map(json.dumps), inputs=inputs, tuned_on=today)
    return pd.concat([searches, found], ignore_index=True)


def tuned_settings(searches: pd.DataFrame | None, as_of: date) -> dict[str, Settings]:
    """Each model's newest settings tuned on or before `as_of`. Later ones have seen the future."""
    if searches is None:
        return {}
    chosen = searches[searches.chosen & (searches.tuned_on <= pd.Timestamp(as_of))].sort_values("tuned_on")
    return dict(zip(chosen.model, map(json.loads, chosen.settings), strict=True))
