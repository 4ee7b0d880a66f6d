"""`[[effects]]`: causal estimates that the annual flow refreshes."""

from pydantic import Field

from crimeforecast.config.values import LengthValue, Strings, Table

MAX_FOLDS = MAX_REPEATS = 100
MAX_SEED = 2**32 - 1


class Effect(Table):
    treatment: str = Field(description="The feature of `cell_features` whose effect is wanted.")
    forecast: str | None = Field(
        default=None, description="The forecast whose offences count, if there are several."
    )
    controls: Strings | None = Field(
        default=None,
        min_length=1,
        description="Globs of the features to hold fixed; by default all but past crime and the "
        "treatment's own.",
    )
    past_crime: bool = Field(
        default=False, description="Also hold fixed each of the three years before the outcome's."
    )
    block_size: LengthValue | None = Field(
        default=None,
        description="The side of the blocks by which errors are clustered; by default 1 km, or less in a "
        "small town.",
    )
    learners: Strings | None = Field(
        default=None, min_length=1, description="The rows to work out; by default all."
    )
    folds: int = Field(default=5, ge=2, le=MAX_FOLDS, description="How many parts the cells are split into.")
    repeats: int = Field(default=1, ge=1, le=MAX_REPEATS, description="How many such splits are combined.")
    seed: int = Field(default=0, ge=0, le=MAX_SEED, description="Fixes the splits.")
