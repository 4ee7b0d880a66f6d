"""Double machine learning for `outcome = effect * treatment + g(controls) + noise`.

A table goes in, and an estimate of the effect for each learner comes out. The outcome and the treatment are
each predicted from the controls by cross-fitting, and the effect is the slope of the outcome's residuals on
the treatment's (Chernozhukov and others, 2018).
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import BaseEstimator

from crimeforecast.config.effects import MAX_FOLDS, MAX_REPEATS, MAX_SEED
from crimeforecast.effects.crossfit import assign_folds, out_of_fold_residuals
from crimeforecast.effects.design import NOTHING_LEFT, Design, build_design
from crimeforecast.effects.linear import LINEAR_LEARNERS
from crimeforecast.errors import InputError, suggest

REGRESSIONS = ("no_controls", "ols_controls")
CROSS_FITTED = (*LINEAR_LEARNERS, "forest")
LEARNERS = (*REGRESSIONS, *CROSS_FITTED, "best")
WORST_RMSE = 1.1  # a learner fails if its error is over this many standard deviations of what it predicts


@dataclass(frozen=True)
class Estimate:
    """One learner's estimate of the effect, with its 95% interval. A learner that `failed` has none.

    The two RMSEs are the errors with which it predicts the outcome and the treatment from the controls. They
    are out of fold, except for the two plain regressions.
    """

    learner: str
    estimate: float | None = None
    std_error: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    rmse_outcome: float | None = None
    rmse_treatment: float | None = None
    failed: bool = False
    note: str | None = None


@dataclass(frozen=True)
class EffectResult:
    """An `Estimate` for each learner, and what they were made from. Index it by a learner's name."""

    estimates: list[Estimate]
    rows: int  # the complete rows, which were used
    rows_missing: int  # those left out for a missing value
    clusters: int
    controls: list[str]
    dropped_controls: list[str]
    notes: list[str]

    def __getitem__(self, learner: str) -> Estimate:
        return {row.learner: row for row in self.estimates}[learner]

    @property
    def headline(self) -> Estimate:
        """`best` or, where that was not asked for, the last row that has an estimate."""
        return max(reversed(self.estimates), key=lambda row: (row.learner == "best", not row.failed))

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.estimates))


def estimate_effect(
    table: pd.DataFrame,
    outcome: str,
    treatment: str,
    *,
    controls: Sequence[str] | None = None,
    cluster: str | None = None,
    fixed_effects: Sequence[str] = (),
    learners: Sequence[str] | None = None,
    own_learners: Mapping[str, BaseEstimator] | None = None,
    folds: int | np.ndarray = 5,
    repeats: int = 1,
    fold_by: Literal["cluster", "row"] = "cluster",
    seed: int = 0,
) -> EffectResult:
    """Estimates what one more unit of `treatment` does to `outcome`, with 95% intervals.

    Parameters
    ----------
    controls
        Names or globs of columns. The default is every other column.
    cluster
        A column whose groups may have correlated errors, such as the units of a panel.
    fixed_effects
        Columns whose groups each get their own intercept.
    learners
        Those of `LEARNERS` and `own_learners` to report. The default is all.
    own_learners
        Further scikit-learn regressors, by name. They see standardised controls.
    folds
        The number of folds for cross-fitting, or each complete row's fold.
    repeats
        How many random splits into folds are made. Their median is reported.
    fold_by
        Whether folds keep whole clusters together.
    """
    own_learners = own_learners or {}
    asked = _rows_asked(_listed(learners), own_learners)
    design = build_design(table, outcome, treatment, _listed(controls), cluster, _listed(fixed_effects) or ())
    units = design.clusters if fold_by == "cluster" else np.arange(len(design.clusters))
    _check_splitting(units, folds, repeats, fold_by, seed)
    estimates = _regressions(design, outcome, treatment)

    names = [name for name in asked if name not in (*REGRESSIONS, "best")]
    if "best" in asked and not names:
        names = [*CROSS_FITTED, *own_learners]
    random = np.random.default_rng(seed)
    splits = [
        out_of_fold_residuals(
            design.controls, design.targets, assign_folds(units, folds, random), names, own_learners, seed
        )
        for _ in range(repeats)
    ]
    residuals = {name: np.array([split[name] for split in splits]) for name in names}
    estimates |= {name: _cross_fitted(name, residuals[name], design) for name in names}
    if "best" in asked:
        estimates["best"] = _best(residuals, design)
    return EffectResult(
        estimates=[estimates[name] for name in asked],
        rows=len(design.targets),
        rows_missing=design.rows_missing,
        clusters=int(design.clusters.max()) + 1,
        controls=design.control_names,
        dropped_controls=design.dropped,
        notes=design.notes,
    )


def median_rule(estimates: np.ndarray, std_errors: np.ndarray) -> tuple[float, float]:
    """The estimate and standard error of repeated splits together. Their disagreement adds to the error."""
    middle = np.median(estimates)
    return float(middle), float(np.sqrt(np.median(std_errors**2 + (estimates - middle) ** 2)))


def _listed(names: Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


def _rows_asked(learners: Sequence[str] | None, own_learners: Mapping[str, BaseEstimator]) -> list[str]:
    known = list(dict.fromkeys([*REGRESSIONS, *CROSS_FITTED, *own_learners, "best"]))
    for name in learners or ():
        if name not in known:
            raise InputError(f"There is no learner {name!r}. {suggest(name, known)}")
    return [name for name in known if not learners or name in learners]


def _check_splitting(
    units: np.ndarray, folds: int | np.ndarray, repeats: int, fold_by: str, seed: int
) -> None:
    if fold_by not in ("cluster", "row"):
        raise InputError(f"Folds are by 'cluster' or by 'row', not by {fold_by!r}.")
    for name, value, least, most in [("repeats", repeats, 1, MAX_REPEATS), ("seed", seed, 0, MAX_SEED)]:
        if not least <= value <= most:
            raise InputError(f"{name} is {value}. Give a number from {least} to {most}.")
    if isinstance(folds, np.ndarray):
        if folds.shape != units.shape or len(np.unique(folds)) < 2:
            raise InputError(
                f"folds must put each of the {len(units):,} complete rows in one of two or more folds."
            )
    elif not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"folds is {folds}. Give a number from 2 to {MAX_FOLDS}.")
    elif folds > units.max() + 1:
        raise InputError(
            f"Too few clusters or rows: {units.max() + 1} cannot fill {folds} folds. Use fewer folds."
        )


def _regressions(design: Design, outcome: str, treatment: str) -> dict[str, Estimate]:
    """The two plain regressions, with the small-sample correction of statsmodels on dummy columns."""
    slopes, _, rank, _ = np.linalg.lstsq(design.controls, design.targets)
    left = design.targets - design.controls @ slopes
    estimates = {}
    for name, residuals, used in zip(REGRESSIONS, (design.targets, left), (0, rank), strict=True):
        parameters = design.absorbed + used + 1
        if parameters >= len(residuals):
            estimates[name] = Estimate(name, failed=True, note="more parameters than rows")
            continue
        for target, (role, column) in enumerate([("outcome", outcome), ("treatment", treatment)]):
            if residuals[:, target].std() < NOTHING_LEFT * design.targets[:, target].std():
                culprit = design.control_names[abs(slopes[:, target]).argmax()]
                raise InputError(
                    f"The {role} {column!r} has no variation left: the controls, above all {culprit!r}, "
                    "reproduce it exactly. Remove those that are copies or parts of it."
                )
        estimates[name] = _estimate(name, residuals[None], design, parameters)
    return estimates


def _cross_fitted(name: str, residuals: np.ndarray, design: Design, note: str | None = None) -> Estimate:
    """One learner's estimate, or its failure. `residuals` is indexed by repeat, row and target."""
    rmse, spread = _rmse(residuals), design.targets.std(axis=0)
    for role, error, limit in zip(("outcome", "treatment"), rmse, spread, strict=True):
        if not error <= WORST_RMSE * limit:
            note = f"predicts the {role} worse than its mean does (RMSE {error:.3g}, s.d. {limit:.3g})"
            return Estimate(name, rmse_outcome=rmse[0], rmse_treatment=rmse[1], failed=True, note=note)
    if rmse[1] < NOTHING_LEFT * spread[1]:
        raise InputError(
            f"The treatment has no variation left: {name} predicts it exactly from the controls. "
            "Remove those that it was made from."
        )
    parameters = design.absorbed_across_clusters
    if parameters + 1 >= len(design.targets):
        return Estimate(name, failed=True, note="more parameters than rows")
    return _estimate(name, residuals, design, parameters + 1, note)


def _best(residuals: dict[str, np.ndarray], design: Design) -> Estimate:
    """The estimate from each target's best learner. A tie goes to the one listed first."""
    names = list(residuals)
    first, second = (names[row] for row in np.argmin([_rmse(residuals[name]) for name in names], axis=0))
    paired = np.stack([residuals[first][..., 0], residuals[second][..., 1]], axis=-1)
    return _cross_fitted("best", paired, design, f"outcome by {first}, treatment by {second}")


def _rmse(residuals: np.ndarray) -> list[float]:
    return np.sqrt((residuals**2).mean(axis=(0, 1))).tolist()


def _estimate(
    name: str, residuals: np.ndarray, design: Design, parameters: int, note: str | None = None
) -> Estimate:
    """The slope of the outcome's residuals on the treatment's, with a cluster-robust error.

    `parameters` is the number that the small-sample correction allows for.
    """
    rows, clusters = len(design.clusters), design.clusters.max() + 1
    correction = clusters / (clusters - 1) * (rows - 1) / (rows - parameters)
    slopes, std_errors, degrees_of_freedom = [], [], design.degrees_of_freedom
    for outcome, treatment in residuals.transpose(0, 2, 1):
        slopes.append(treatment @ outcome / (treatment @ treatment))
        scores = np.bincount(design.clusters, treatment * (outcome - slopes[-1] * treatment))
        if name not in REGRESSIONS:
            # A cluster that holds much of the treatment's variation pulls the slope toward itself, which
            # hides part of its error (the jackknife restores that), and makes the clusters count as fewer.
            shares = np.bincount(design.clusters, treatment**2) / (treatment @ treatment)
            scores = scores / np.maximum(1 - shares, 1e-9)
            degrees_of_freedom = min(degrees_of_freedom, 1 / (shares @ shares))
        std_errors.append(np.sqrt(correction * scores @ scores) / (treatment @ treatment))
    slope, std_error = median_rule(np.array(slopes), np.array(std_errors))
    margin = float(stdtrit(degrees_of_freedom, 0.975)) * std_error
    figures = {"estimate": slope, "std_error": std_error, "ci_low": slope - margin, "ci_high": slope + margin}
    rmse = _rmse(residuals)
    return Estimate(name, **figures, rmse_outcome=rmse[0], rmse_treatment=rmse[1], failed=False, note=note)
