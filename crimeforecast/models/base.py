"""What every model is given, and what it must answer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import pandas as pd

Settings = Mapping[str, int | float]


@dataclass(frozen=True)
class Training:
    """A row for each cell and training period, with its features as known at that period's start."""

    features: pd.DataFrame  # finite floats; holds more columns than any one model uses
    counts: np.ndarray  # whole numbers, never negative
    exposure: np.ndarray  # 1 for an ordinary, fully covered period; always above 0
    weights: np.ndarray  # how many rows each stands for: large tables keep only a sample of the zeros
    predictors: tuple[str, ...]  # the columns for a general-purpose model
    terrain: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # nearness columns by place group
    horizon_years: float = 1.0


class Model(ABC):
    """Fits on a `Training` and predicts the count in an ordinary period. Reads and writes nothing."""

    # True if the forecast is a map of shares, to be scaled to the city-wide forecast.
    scaled_to_city: ClassVar[bool] = False

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = dict(settings or {})

    @abstractmethod
    def fit(self, training: Training) -> Self: ...

    @abstractmethod
    def predict(self, features: pd.DataFrame) -> np.ndarray:
        """Finite expected counts, none below zero."""

    def describe(self, features: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """What was learnt, as rows for the store, by table name. `features` is indexed by cell id."""
        return {}
