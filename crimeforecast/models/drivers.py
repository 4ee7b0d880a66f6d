"""Measures which groups of predictors drive a forecast, for any kind of model.

In the cells with most past incidents, each group of predictors in turn is set to its mean over the area, and
the model forecasts again. A group drives the forecast as far as the forecast then falls.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from crimeforecast.features.rates import BAND_COUNTS, BAND_YEARS, OWN_RATES
from crimeforecast.models.base import Model

CELLS = 100
OWN_PAST = (*OWN_RATES, *BAND_COUNTS, "last_year_rate", "three_year_rate", "decayed_rate", "kernel_rate")


def busiest_cells(features: pd.DataFrame) -> np.ndarray:
    """The positions of the rows with most past incidents.

    They are at most a twentieth of the table, so that its mean is not simply their own.
    """
    count = min(CELLS, max(len(features) // 20, 1))
    return np.argsort(-features["decayed_rate"].to_numpy(), kind="stable")[:count]


def shares_left(
    model: Model, features: pd.DataFrame, terrain: Mapping[str, Sequence[str]]
) -> dict[str, float]:
    """For each group of predictors, the share of the busiest cells' forecast that is left at its mean.

    Keys are the groups' names for readers. `terrain` has the columns of each group of places.
    """
    groups: dict[str, list[str]] = {}
    for name in features.columns.difference(BAND_YEARS):
        groups.setdefault(_group(name, terrain), []).append(name)
    cells, means = features.iloc[busiest_cells(features)], features.mean()
    changed = [cells.assign(**means[columns]) for columns in groups.values()]
    whole, *left = model.predict(pd.concat([cells, *changed])).reshape(-1, len(cells)).sum(axis=1)
    return {group: total / whole if whole else 1.0 for group, total in zip(groups, left, strict=True)}


def _group(name: str, terrain: Mapping[str, Sequence[str]]) -> str:
    if name in OWN_PAST:
        return "Past incidents in the square itself"
    if name.startswith("rate_other"):
        return "Other offences in and beside the square"
    if name.startswith(("rate_near", "rate_around", "rate_wide")):
        return "Past incidents in the squares around it"
    if name in ("lon", "lat", "cell_area"):
        return "Where it lies in the area"
    name = next((group for group, columns in terrain.items() if name in columns), name)
    return (
        f"Places nearby: {name.replace('_', ' ')}" if name in terrain else name.replace("_", " ").capitalize()
    )
