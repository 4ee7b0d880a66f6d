"""The interface of a model: the `Training` table that it is given, and the methods that it must have."""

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
    """Fits on a `Training`, and predicts each cell's count in an ordinary period: one fully covered horizon.

    It reads and writes nothing. The class attributes tell the engine how to run it.
    """

    scaled_to_city: ClassVar[bool] = False  # its forecasts are rescaled to add up to the area's `Level`
    baseline: ClassVar[bool] = False  # it repeats past counts, with no allowance for the season
    slow: ClassVar[bool] = False  # unless it is listed, only the annual job scores it
    own_process: ClassVar[bool] = False  # it holds the GIL, so it is fitted in a process of its own
    needs_terrain: ClassVar[bool] = False  # it reads `Training.terrain`, whatever the features
    libraries: ClassVar[tuple[str, ...]] = ()  # slow imports that only `fit` makes, which can be loaded ahead
    version: ClassVar[str] = ""  # of an outside model's code and settings, so no stale backtest is reused

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = dict(settings or {})

    @classmethod
    def candidates(cls, predictors: int) -> list[Settings]:
        """The settings that tuning tries, given the number of predictors. With none, it is not tuned."""
        return []

    @abstractmethod
    def fit(self, training: Training) -> Self: ...

    @abstractmethod
    def predict(self, features: pd.DataFrame) -> np.ndarray:
        """The expected count for each row of `features`. All are finite, and none is below zero."""

    def describe(self, features: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """What was learnt, as rows for the store, by table name. `features` is indexed by cell id."""
        return {}
