"""Quinlan's Cubist: committees of rules, each with a linear model.

Settings: `committees`, and `neighbours`, how many similar training rows adjust each forecast (0 for none).
Cubist minimises absolute error, so it under-predicts the total of sparse counts: it is a ranking.

This calls the `cubist` package's C library directly. Its Python class imports scikit-learn and formats every
number in Python, which together take longer than the fit.
"""

import io
import re
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from _cubist import _cubist, _predictions

from crimeforecast.errors import CrimeForecastError
from crimeforecast.models.base import Model, Settings, Training
from crimeforecast.models.cubist_rules import EXTRAPOLATION, Rule, RuleModel

COMMITTEES = 10  # untuned: the most that tuning tries
MAX_RULES = 100  # in each member
RULE_ROWS = 20  # the fewest that Cubist lets a rule cover, in all but small tables


class Cubist(Model):
    slow = own_process = True

    @classmethod
    def candidates(cls, predictors: int) -> list[Settings]:
        return [{"committees": size, "neighbours": count} for size in (1, 5, 10) for count in (0, 9)]

    def fit(self, training: Training) -> Self:
        self.predictors = _informative_predictors(training)
        names = ["y", *(f"x{position}" for position in range(len(self.predictors))), "case weight"]
        self.names = ("y.\n" + "".join(f"{name}: continuous.\n" for name in names)).encode()
        # The sampled quiet rows get no extra weight. At a short horizon nearly all rows are zero, and the
        # least absolute error would then come from one rule that forecasts zero everywhere, which ranks
        # nothing.
        rates = training.counts / training.exposure
        rows = _as_text(rates, self._columns(training.features), training.exposure)
        neighbours = int(self.settings.get("neighbours", 0))
        self.text = _build(self.names, rows, int(self.settings.get("committees", COMMITTEES)), neighbours)
        if neighbours:
            self.text = _with_fixed_reach(self.text, self._columns(training.features))
        self.model = RuleModel.parse(self.text.decode())
        self.neighbour_rows = rows if neighbours else None
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        columns = self._columns(features)
        if self.neighbour_rows is None:
            forecast = self.model.predict(columns)
        else:
            unused = np.ones(len(features))
            cases = _as_text(unused, columns, unused)
            forecast, log = _predictions(
                cases, self.names, self.neighbour_rows, self.text, np.zeros(len(features)), b""
            )
            _raise_errors(log)
        return np.maximum(forecast, 0)

    def describe(self, features: pd.DataFrame) -> dict[str, pd.DataFrame]:
        rules = dict(enumerate(self.model.rules, start=1))
        columns = self._columns(features)
        spreads = columns.std(axis=1, dtype=float)
        coefficients = [
            (rule_id, self.predictors[predictor], coefficient, coefficient * spreads[predictor])
            for rule_id, rule in rules.items()
            for predictor, coefficient in rule.coefficients.items()
        ]
        cell_ids = features.index.to_numpy(np.int32)
        cells = pa.array([cell_ids[rule.matches(columns)] for rule in rules.values()], pa.list_(pa.int32()))
        return {
            "cubist_rules": pd.DataFrame([self._rule_row(*numbered) for numbered in rules.items()]),
            "cubist_rule_cells": pd.DataFrame(
                {"rule_id": list(rules), "cell_ids": pd.arrays.ArrowExtensionArray(cells)}
            ),
            "cubist_coefficients": pd.DataFrame(
                coefficients, columns=["rule_id", "feature", "coefficient", "per_sd"]
            ),
            "variable_importance": pd.DataFrame({"feature": self.predictors, "importance": self._usage()}),
        }

    def _columns(self, features: pd.DataFrame) -> np.ndarray:
        return np.ascontiguousarray(features[self.predictors].to_numpy(np.float32).T)

    def _rule_row(self, rule_id: int, rule: Rule) -> dict[str, object]:
        tests = [f"{self.predictors[at]} {operator} {cut:.7g}" for at, operator, cut in rule.conditions]
        terms = [
            f" {'-' if value < 0 else '+'} {abs(value):.7g} * {self.predictors[at]}"
            for at, value in rule.coefficients.items()
        ]
        return {
            "rule_id": rule_id,
            "committee": rule.committee,
            "rule": rule.number,
            "conditions": " and ".join(tests) or "always",
            "formula": f"{rule.intercept:.10g}{''.join(terms)}",
            "training_rows": rule.rows,
            "mean": rule.mean,
            "lowest": rule.lowest,
            "highest": rule.highest,
        }

    def _usage(self) -> np.ndarray:
        """Each predictor's share of all uses in a condition or a linear model, weighted by rows covered."""
        usage = np.zeros(len(self.predictors))
        for rule in self.model.rules:
            usage[[predictor for predictor, _, _ in rule.conditions]] += rule.rows
            usage[list(rule.coefficients)] += rule.rows
        return usage / max(usage.sum(), 1)


def _build(names: bytes, rows: bytes, committees: int, neighbours: int) -> bytes:
    text, log = _cubist(
        namesv_=names,
        datav_=rows,
        unbiased_=False,
        compositev_=b"yes" if neighbours else b"no",
        neighbors_=neighbours,
        committees_=committees,
        sample_=0.0,
        seed_=0,
        rules_=MAX_RULES,
        extrapolation_=EXTRAPOLATION,
        cv_=0,
        modelv_=b"",
        outputv_=b"",
    )
    _raise_errors(log)
    return text


def _with_fixed_reach(text: bytes, columns: np.ndarray) -> bytes:
    """The model's text with a repeatable limit on how far away a neighbour may be.

    The limit is the mean distance between rows, which the library estimates from pairs that it draws
    unseeded.
    """
    first, second = np.random.default_rng(0).integers(columns.shape[1], size=(2, 20_000))
    gaps = np.abs(columns[:, first] - columns[:, second]) / (5 * (columns.std(axis=1, keepdims=True) + 1e-6))
    return re.sub(rb'maxd="[^"]*"', b'maxd="%.1f"' % np.minimum(gaps, 1).sum(axis=0).mean(), text)


def _informative_predictors(training: Training) -> list[str]:
    """The predictors that are non-zero in enough rows with incidents to fill a rule."""
    with_incidents = training.features.loc[training.counts > 0, list(training.predictors)]
    enough = (with_incidents != 0).sum() >= min(RULE_ROWS, len(with_incidents) // 100)
    return list(enough.index[enough]) or list(training.predictors)


def _as_text(target: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> bytes:
    arrays = [target.astype(np.float32), *columns, weights.astype(np.float32)]
    text = io.BytesIO()
    table = pa.table({str(position): array for position, array in enumerate(arrays)})
    pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False))
    return text.getvalue()


def _raise_errors(log: bytes) -> None:
    if b"***" in log or b"Error" in log:
        raise CrimeForecastError(f"Cubist failed. Leave it out of forecast.models.\n{log.decode()[-500:]}")
