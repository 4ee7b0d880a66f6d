"""`[[incidents]]`, `[[places]]` and `[[demographics]]`: where the data comes from."""

import re
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, Field, model_validator

from crimeforecast.config.values import DurationValue, Name, RelativePath, Strings, Table, VariableName
from crimeforecast.periods import Duration

_SECRET_PARAMETER = re.compile(r"token|secret|passw|signature|credential|(api.?|\b|_)(key|sig|auth)$", re.I)
_COLUMN_KEYS = {
    *("date", "end_date", "x", "y", "id", "offence", "count", "address", "district", "one_per", "class_"),
    *("reported", "lookback_column", "predictors", "population", "groups"),
}

# The study's four variables, and the groups for the exposure audit, in the columns that a census pull gives.
CENSUS_COLUMNS: dict[str, Any] = {
    "predictors": {
        "income": "median_income",
        "poverty_rate": ("households_in_poverty", "households"),
        "unemployment_rate": ("unemployed", "labour_force"),
        "density": ("population", "land_square_miles"),
    },
    "population": "population",
    "groups": {group: group for group in ("white", "black", "asian", "hispanic")},
}


def public_url(url: str) -> str:
    """A web address that is safe to store and show. The messages never repeat it."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("this is no web address. Copy it whole from the browser, with its https://.")
    names = [name for name, _ in parse_qsl(f"{parts.query}&{parts.fragment}")]
    if "@" in parts.netloc or any(_SECRET_PARAMETER.search(name) for name in names):
        raise ValueError(
            "the address holds a token or password. Take that out, put it in an environment variable, "
            "and give the variable's name as `token_env`."
        )
    return url


def database_origin(variable: str) -> str:
    """What messages and the store call a database. No part of the URL is safe to show."""
    return f"the database in {variable}"


class Source(Table):
    name: Name
    path: RelativePath | None = None
    url: Annotated[str, AfterValidator(public_url)] | None = None
    token_env: VariableName | None = None
    database_env: VariableName | None = Field(
        None, description="The environment variable that holds a database's SQLAlchemy URL."
    )
    query: str | None = Field(None, description="The SELECT that gives the rows of `database_env`.")
    lookback: DurationValue = Duration(days=60)
    lookback_column: str | None = None
    layer: str | None = None
    credit: str | None = None
    crs: str | None = None
    where: str | None = None

    def origins(self) -> dict[str, object]:
        """The keys that can say where the rows are; exactly one must be given."""
        return {"path": self.path, "url": self.url, "database_env": self.database_env}

    @property
    def remote(self) -> bool:
        return self.path is None

    @property
    def feed(self) -> str | None:
        """The portal's address or the database, in words that are safe to show. None for other sources."""
        return database_origin(self.database_env) if self.database_env else self.url

    def named_columns(self) -> list[str]:
        """The columns that this source's keys name."""
        keys = self.model_dump(include=_COLUMN_KEYS, exclude_none=True)
        values = [*keys.pop("predictors", {}).values(), *keys.pop("groups", {}).values(), *keys.values()]
        return [name for value in values for name in ([value] if isinstance(value, str) else value)]

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(bool(given) for given in self.origins().values()) != 1:
            raise ValueError(f"give exactly one of: {', '.join(self.origins())}.")
        if bool(self.database_env) != bool(self.query):
            raise ValueError("give `database_env` and `query` together.")
        return self


class IncidentSource(Source):
    date: Strings
    x: str | None = None
    y: str | None = None
    id: str | None = None
    offence: str | None = None
    count: str | None = None
    address: str | None = None
    district: str | None = None
    date_format: str | None = None
    ignore_zone: bool = False  # times marked as UTC are really the local clock's
    end_date: Strings | None = None
    reported: Strings | None = Field(
        None, description="When the police learnt of it, in the same forms as `date`."
    )
    stale_after: DurationValue | None = Field(
        None,
        description="How long it may go without a new row: by default 14 days, or 76 if dated by month.",
    )
    one_per: Strings | None = None


class PlaceSource(Source):
    osm: bool = False
    class_: str | None = Field(None, alias="class")
    classes: Strings | None = None
    date: Strings | None = None
    date_format: str | None = None
    ignore_zone: bool = False  # times marked as UTC are really the local clock's
    x: str | None = None
    y: str | None = None

    def origins(self) -> dict[str, object]:
        return super().origins() | {"osm": self.osm}

    @model_validator(mode="before")
    @classmethod
    def _osm_columns(cls, given: Any) -> Any:
        return {"class": "class"} | given if isinstance(given, dict) and given.get("osm") else given


class Census(Table):
    """A release of the American Community Survey's five-year estimates, by its last year."""

    year: int = Field(ge=2013, le=2100)  # block groups begin in 2013


class DemographicSource(Source):
    census: Census | None = None
    predictors: dict[str, str | tuple[str, str]] = Field(default_factory=dict)
    population: str | None = None
    groups: dict[str, str] = Field(default_factory=dict)

    def origins(self) -> dict[str, object]:
        return super().origins() | {"census": self.census}

    @model_validator(mode="before")
    @classmethod
    def _census_columns(cls, given: Any) -> Any:
        return CENSUS_COLUMNS | given if isinstance(given, dict) and given.get("census") else given
