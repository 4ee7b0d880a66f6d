"""`[[effects]]`: causal estimates that the annual flow refreshes."""

from pydantic import Field

from crimeforecast.config.values import LengthValue, Strings, Table

MAX_FOLDS = MAX_REPEATS = 100
MAX_SEED = 2**32 - 1


class Effect(Table):
    treatment: str
    forecast: str | None = None  # needed only where there are several
    controls: Strings | None = Field(default=None, min_length=1)
    past_crime: bool = False
    block_size: LengthValue | None = None
    learners: Strings | None = Field(default=None, min_length=1)
    folds: int = Field(default=5, ge=2, le=MAX_FOLDS)
    repeats: int = Field(default=1, ge=1, le=MAX_REPEATS)
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
