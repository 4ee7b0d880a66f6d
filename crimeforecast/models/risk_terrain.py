"""Risk terrain with a latent score for each group of places, after Andrew Wheeler.

A group's score is a weighted sum of its measures, with loadings that are non-negative and sum to one.
log mean = intercept + the sum of effect x score, with effects non-negative, and counts are NB2.

Effect x loading can be any non-negative number, so this is an NB2 regression with non-negative coefficients:
a group's effect is the sum of its coefficients, and its loadings are their shares. Fitted that way, the loss
has no flat directions where an effect is zero, and a loading can reach exactly zero.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtri

from crimeforecast.errors import InputError
from crimeforecast.models.base import Model, Training
from crimeforecast.models.count_table import counts_and_weights, numeric_columns
from crimeforecast.models.likelihood import single_threaded
from crimeforecast.models.nb2 import NB2Fit, capped_mean, fit_nb2

SIGNIFICANCE = 0.05  # the usual level; below it, a group's loadings are worth showing


@dataclass(frozen=True)
class RiskTerrainFit(NB2Fit):
    """`coefficients` holds effect x loading for each measure."""

    groups: Mapping[str, Sequence[str]]
    has_effect: pd.Series  # by group: whether its effect can be told from none

    @property
    def effects(self) -> pd.Series:
        """Each group's effect: the log rate ratio of its whole score."""
        totals = {group: self.coefficients[list(columns)].sum() for group, columns in self.groups.items()}
        return pd.Series(totals, dtype=float)

    @property
    def loadings(self) -> pd.Series:
        """Each measure's share of its group's score. NaN in a group with no effect, where it is noise."""
        effects = self.effects.where(self.has_effect)
        return self.coefficients / [effects[group] for group, names in self.groups.items() for _ in names]


def fit_risk_terrain(
    table: pd.DataFrame,
    counts: ArrayLike,
    groups: Mapping[str, Sequence[str]],
    *,
    exposure: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> RiskTerrainFit:
    """Fits the model to `counts` by maximum likelihood. `exposure` and `weights` are as for `fit_nb2`.

    `groups` names each group's columns of `table`, which should be on similar scales.
    """
    columns = [name for names in groups.values() for name in names]
    if len(set(columns)) < len(columns) or not all(len(names) for names in groups.values()):
        raise InputError("groups must give each group at least one column, and name no column twice.")
    counts, exposure, weights = counts_and_weights(len(table), counts, exposure, weights)
    measures = pd.DataFrame(numeric_columns(table, columns), columns=columns, copy=False)
    fit = fit_nb2(measures, counts, exposure=exposure, weights=weights, non_negative=True, tolerance=1e-7)
    mean = fit.predict(measures) * exposure
    has_effect = _significant_groups(fit, measures, groups, weights * mean / (1 + fit.alpha * mean))
    return RiskTerrainFit(**vars(fit), groups=dict(groups), has_effect=has_effect)


def _significant_groups(
    fit: NB2Fit, measures: pd.DataFrame, groups: Mapping[str, Sequence[str]], information: np.ndarray
) -> pd.Series:
    """A Wald test of each group, with a degree of freedom for every measure that it could have used."""
    used = fit.coefficients[fit.coefficients > 0]
    design = measures[used.index].to_numpy()
    significant = {}
    with single_threaded():
        rooted = (design - np.average(design, axis=0, weights=information)) * np.sqrt(information)[:, None]
        scale = np.linalg.norm(rooted, axis=0)
        covariance = np.linalg.pinv(rooted.T @ rooted / np.outer(scale, scale), rtol=1e-10, hermitian=True)
        for group, names in groups.items():
            own = used.index.isin(names)
            slopes = (used.to_numpy() * scale)[own]
            wald = slopes @ np.linalg.pinv(covariance[np.ix_(own, own)], rtol=1e-10, hermitian=True) @ slopes
            significant[group] = wald > chdtri(len(names), SIGNIFICANCE)
    return pd.Series(significant, dtype=bool)


class RiskTerrain(Model):
    """Uses places alone, no past incidents. With no groups of places, it forecasts every cell alike."""

    slow = needs_terrain = True
    libraries = ("torch",)

    def fit(self, training: Training) -> Self:
        self.columns = [name for names in training.terrain.values() for name in names]
        self.peaks = numeric_columns(training.features, self.columns).max(axis=0)
        self.highest_seen = (training.counts / training.exposure).max()
        self.terrain = fit_risk_terrain(
            self._measures(training.features),
            training.counts,
            training.terrain,
            exposure=training.exposure,
            weights=training.weights,
        )
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return capped_mean(self.terrain.log_mean(self._measures(features)), self.highest_seen)

    def describe(self, features: pd.DataFrame) -> dict[str, pd.DataFrame]:
        fit = self.terrain
        terms = {
            "term": ["intercept", *fit.groups],
            "coefficient": [fit.intercept, *fit.effects],
            "rate_ratio": np.exp([fit.intercept, *fit.effects]),
            "per": [None, *("whole score" for _ in fit.groups)],
            "has_effect": pd.array([None, *fit.has_effect], dtype="boolean"),
            "alpha": fit.alpha,
        }
        loadings = {
            "place_group": [group for group, names in fit.groups.items() for _ in names],
            "feature": self.columns,
            "loading": fit.loadings.to_numpy(),
            "rate_ratio": np.exp(fit.coefficients.where(fit.loadings.notna()).to_numpy()),
            "peak": self.peaks,
        }
        return {"model_coefficients": pd.DataFrame(terms), "terrain_loadings": pd.DataFrame(loadings)}

    def _measures(self, features: pd.DataFrame) -> pd.DataFrame:
        """Densities become shares of their training peak, so that every measure runs from 0 to 1."""
        matrix = numeric_columns(features, self.columns)
        matrix /= np.where(self.peaks > 0, self.peaks, 1)
        return pd.DataFrame(matrix.clip(max=1, out=matrix), columns=self.columns, copy=False)
