"""Turns a user's table into the numeric arrays from which an effect is estimated.

It finds the named columns, drops incomplete rows and useless controls, turns text into indicators and removes
fixed effects. All that is left out is named in a note, and a table that cannot give an estimate is refused.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from crimeforecast.effects.fixed_effects import absorb, absorbed_parameters, is_nested
from crimeforecast.errors import InputError, suggest

MIN_ROWS = 20
MIN_CLUSTERS = 10
MIN_TREATED_CLUSTERS = 5
FEW_CLUSTERS = 30
MAX_CONTROLS = 2000
MAX_CATEGORIES = 100
ROUNDING = 1e-11  # a spread below this is what arithmetic leaves of a zero
# A column has no variation left if fixed effects or controls leave this share of its spread.
NOTHING_LEFT = 1e-5


@dataclass(frozen=True)
class Design:
    """The table's complete rows as arrays, centred and with the fixed effects removed."""

    targets: np.ndarray  # two columns: outcome, treatment
    controls: np.ndarray  # each with a standard deviation of one
    control_names: list[str]
    clusters: np.ndarray  # codes from 0; without clusters, each row is its own
    degrees_of_freedom: int  # of the t distribution behind the intervals
    absorbed: int  # the number of parameters that the intercept and fixed effects used
    absorbed_across_clusters: int  # the same, without fixed effects that lie within clusters
    rows_missing: int
    dropped: list[str]  # the controls that had no variation
    notes: list[str]  # sentences for the user


def build_design(
    table: pd.DataFrame,
    outcome: str,
    treatment: str,
    controls: Sequence[str] | None,
    cluster: str | None,
    fixed_effects: Sequence[str],
) -> Design:
    """Prepares a table, with arguments as for `estimate_effect`. Raises InputError if it is unusable."""
    table = table.rename(columns=str).infer_objects()
    if table.columns.has_duplicates:
        raise InputError(
            f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}. Rename one."
        )
    outcome, treatment = _column(table, outcome), _column(table, treatment)
    cluster = cluster and _column(table, cluster)
    fixed_effects = [_column(table, name) for name in fixed_effects]
    if outcome == treatment:
        raise InputError(f"{outcome!r} is both the outcome and the treatment. Name two different columns.")
    groupings = [*fixed_effects, *([cluster] if cluster else [])]
    notes: list[str] = []
    names = _control_names(table, controls, {outcome: "outcome", treatment: "treatment"}, groupings, notes)
    for name in (outcome, treatment):
        _require_numbers(table[name])
    names = _usable_controls(table, names, notes)
    complete = _complete_rows(table[list(dict.fromkeys([outcome, treatment, *names, *groupings]))], notes)

    clusters = _codes(complete[cluster]) if cluster else np.arange(len(complete))
    levels = [_codes(complete[name]) for name in fixed_effects]
    numbers = _with_indicators(complete[[outcome, treatment, *names]])
    raw = numbers.to_numpy(float)
    left = absorb(raw, levels)
    spread = left.std(axis=0)
    varies = spread > np.maximum(
        ROUNDING * np.maximum(1, abs(raw.mean(axis=0))), NOTHING_LEFT * raw.std(axis=0)
    )
    after = " once the fixed effects are removed" if levels else ""
    for position, (name, role) in enumerate([(outcome, "outcome"), (treatment, "treatment")]):
        if not varies[position]:
            raise InputError(
                f"The {role} {name!r} has no variation left{after}, so no effect can be measured. "
                f"Choose another column{', or fewer fixed effects' if levels else ''}."
            )
    if dropped := list(numbers.columns[~varies]):
        notes.append(f"Controls dropped as constant or numerically zero{after}: {', '.join(dropped)}.")
    kept = np.flatnonzero(varies)[2:]
    return Design(
        targets=left[:, :2].copy(),
        controls=left[:, kept] / spread[kept],
        control_names=list(numbers.columns[kept]),
        clusters=clusters,
        degrees_of_freedom=_degrees_of_freedom(complete[treatment], clusters, cluster, notes),
        absorbed=absorbed_parameters(levels),
        absorbed_across_clusters=absorbed_parameters([c for c in levels if not is_nested(c, clusters)]),
        rows_missing=len(table) - len(complete),
        dropped=dropped,
        notes=notes,
    )


def _column(table: pd.DataFrame, name: str) -> str:
    if name in table:
        return name
    alike = [column for column in table if column.lower() == name.lower()]
    if len(alike) != 1:
        raise InputError(f"The table has no column {name!r}. {suggest(name, table.columns)}")
    return alike[0]


def _control_names(
    table: pd.DataFrame,
    patterns: Sequence[str] | None,
    roles: dict[str, str],
    groupings: list[str],
    notes: list[str],
) -> list[str]:
    if patterns is None:
        return [name for name in table if name not in roles and name not in groupings]
    chosen = set()
    for pattern in patterns:
        if pattern in table or not set(pattern) & set("*?["):
            if (name := _column(table, pattern)) in roles:
                raise InputError(
                    f"{name!r} is the {roles[name]}, so it cannot be among the controls. Remove it."
                )
            chosen.add(name)
        elif matches := {name for name in table if fnmatchcase(name.lower(), pattern.lower())}:
            chosen |= matches - set(groupings)
        else:
            raise InputError(f"No column matches the controls {pattern!r}. {suggest(pattern, table.columns)}")
    notes += [
        f"{name!r} is the {role}, so it is left out of the controls."
        for name, role in roles.items()
        if name in chosen
    ]
    return [name for name in table if name in chosen and name not in roles]


def _require_numbers(column: pd.Series) -> None:
    if not pd.api.types.is_numeric_dtype(column):
        text = column[column.notna() & pd.to_numeric(column.astype(str), errors="coerce").isna()]
        held = f"holds {str(text.iloc[0])[:40]!r}" if len(text) else "is stored as text"
        raise InputError(
            f"Column {column.name!r} must hold numbers, but {held}. Correct or empty such values."
        )


def _usable_controls(table: pd.DataFrame, names: list[str], notes: list[str]) -> list[str]:
    """The `names` without empty columns and text columns that are nearly unique, such as ids."""
    empty, labels = [], []
    for name in names:
        column = table[name].dropna()
        if column.empty:
            empty.append(name)
        elif not pd.api.types.is_numeric_dtype(column):
            text = column.astype(str)
            # Numbers with a stray word among them must not quietly turn into categories.
            if column.dtype != "category" and pd.to_numeric(text, errors="coerce").notna().mean() > 0.5:
                _require_numbers(column)
            if text.nunique() > min(MAX_CATEGORIES, len(text) / 2):
                labels.append(name)
    if empty:
        notes.append(f"Controls dropped as empty: {', '.join(empty)}.")
    if labels:
        notes.append(
            f"Controls dropped as text with too many values: {', '.join(labels)}. "
            "Fixed effects can hold such groups."
        )
    return [name for name in names if name not in empty + labels]


def _complete_rows(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    missing = table.isna() | table.isin([np.inf, -np.inf])
    complete = table[~missing.any(axis=1)]
    if len(complete) < len(table):
        worst = missing.sum().nlargest(5)
        notes.append(
            f"{len(table) - len(complete):,} of {len(table):,} rows are left out for missing values "
            f"({', '.join(f'{name}: {count:,}' for name, count in worst.items() if count)})."
        )
    if len(complete) < MIN_ROWS:
        raise InputError(
            " ".join([f"An estimate needs {MIN_ROWS} complete rows; the table has {len(complete)}.", *notes])
        )
    return complete


def _with_indicators(table: pd.DataFrame) -> pd.DataFrame:
    text = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    table = table.astype(dict.fromkeys(text, str))
    count = table.shape[1] - 2 + sum(table[name].nunique() - 1 for name in text)
    if count > MAX_CONTROLS:
        raise InputError(f"There are {count:,} controls and the limit is {MAX_CONTROLS:,}. Choose fewer.")
    return pd.get_dummies(table, columns=text, prefix_sep="=")


def _codes(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, sort=True)[0]


def _degrees_of_freedom(
    treatment: pd.Series, clusters: np.ndarray, cluster: str | None, notes: list[str]
) -> int:
    """One less than the number of clusters in which the treatment departs from its commonest value.

    Only those clusters say anything about the effect. Raises InputError if there are too few.
    """
    if (count := clusters.max() + 1) < MIN_CLUSTERS:
        raise InputError(
            f"Too few clusters: {cluster!r} has {count}, and clustered errors need {MIN_CLUSTERS}. "
            "Cluster by smaller groups."
        )
    unit = "clusters" if cluster else "rows"
    treated = len(np.unique(clusters[(treatment != treatment.mode().iloc[0]).to_numpy(bool)]))
    if treated < MIN_TREATED_CLUSTERS:
        raise InputError(
            f"Too few {unit}: {treatment.name!r} departs from its usual value in {treated}, and an interval "
            f"needs {MIN_TREATED_CLUSTERS}. Choose a commoner treatment, or add data."
        )
    if treated < FEW_CLUSTERS:
        notes.append(f"The estimate rests on only {treated} {unit}, so its interval is approximate.")
    return treated - 1
