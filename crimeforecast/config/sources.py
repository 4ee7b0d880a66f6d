"""`[[incidents]]`, `[[places]]` and `[[demographics]]`: where the data comes from."""

import codecs
import re
import unicodedata
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, Field, model_validator

from crimeforecast.config.values import DurationValue, Name, RelativePath, Strings, Table, VariableName
from crimeforecast.periods import Duration

_SECRET_PARAMETER = re.compile(r"token|secret|passw|signature|credential|(api.?|\b|_)(key|sig|auth)$", re.I)
_TIME_OR_PLACE = re.compile(
    r"\b(date|time|datetime|timestamp|year|month|day|hour|fecha|hora|updated|x|y|lat|lon|long|lng|latitude"
    r"|longitude|coord\w*|geom\w*|addr\w*|street|block|intersection|location|loc|place|prem\w*|city|zip"
    r"|neighbou?rhood|district|precinct|beat|ward|tract|vehicle|property)\b"
)
_COLUMN_KEYS = {
    *("date", "end_date", "x", "y", "id", "offence", "count", "address", "district", "one_per", "class_"),
    *("domestic", "premises", "status", "reported", "lookback_column", "predictors", "population", "groups"),
    "town",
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


def column_words(name: str) -> str:
    """A column's name as lower-case words: "DateOccur" gives "date occur", and "Case #" gives "case no"."""
    letters = unicodedata.normalize("NFKD", re.sub("#|[Nn][°º]", " no ", name))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]|[0-9])", " ", plain)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def public_url(url: str) -> str:
    """Returns a web address if it is safe to store and show, or raises `ValueError` without quoting it."""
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


def known_encoding(name: str) -> str:
    """Python's own name for an encoding. Raises `ValueError` if it has none."""
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(
            f'{name!r} is no known encoding. Give one such as "utf-8", "big5" or "gbk".'
        ) from None
    return codecs.lookup(name).name


def database_origin(variable: str) -> str:
    """What messages and the store call a database. No part of the URL is safe to show."""
    return f"the database in {variable}"


class Source(Table):
    """The keys that every source has: where its rows are, and how they are read."""

    name: Name = Field(description="What reports call the source.")
    path: RelativePath | None = Field(None, description="A file or a glob.")
    url: Annotated[str, AfterValidator(public_url)] | None = Field(
        None, description="In place of `path`, a portal's or a file's address, copied from the browser."
    )
    token_env: VariableName | None = Field(
        None, description="The environment variable that holds the portal's token."
    )
    database_env: VariableName | None = Field(
        None, description="The environment variable that holds a database's SQLAlchemy URL."
    )
    query: str | None = Field(None, description="The SELECT that gives the rows of `database_env`.")
    lookback: DurationValue = Field(
        Duration(days=60), description="How far before the newest rows each pull reads again."
    )
    lookback_column: str | None = Field(
        None, description="The date that picks those rows; by default the first `date` column."
    )
    layer: str | None = Field(None, description="The layer, sheet or zipped file to read, or a glob of them.")
    encoding: Annotated[str, AfterValidator(known_encoding)] | None = Field(
        None, description='The encoding of a text file, such as "gbk", where it is not recognised.'
    )
    credit: str | None = Field(None, description="Whom reports thank for the data.")
    crs: str | None = Field(
        None, description='The CRS of the coordinates, such as "EPSG:2264"; degrees need none.'
    )
    where: str | None = Field(
        None, description="A DuckDB condition on the source's own columns, which rows must meet."
    )

    def origins(self) -> dict[str, object]:
        """The keys that can say where the rows are; exactly one must be given."""
        return {"path": self.path, "url": self.url, "database_env": self.database_env}

    @property
    def remote(self) -> bool:
        """Whether the rows are pulled from elsewhere, such as a portal or a database, and not from files."""
        return self.path is None

    @property
    def feed(self) -> str | None:
        """The portal's address or the database, in words that are safe to show. None for other sources."""
        return database_origin(self.database_env) if self.database_env else self.url

    @property
    def depends_on_today(self) -> bool:
        """Whether `where` refers to the current date, and so may select other rows tomorrow."""
        return bool(re.search(r"current_|now\(|today\(", self.where or "", re.IGNORECASE))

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
    date: Strings = Field(
        description="When it happened: a column, [date, time], or [year, month] and optionally day, hour "
        "and minute."
    )
    x: str | None = Field(
        None,
        description="The column of longitude or easting or, without `y`, of both; with neither, the "
        "file's geometry is used. Rows without a position are placed from their `address`.",
    )
    y: str | None = Field(None, description="The column of latitude or northing.")
    id: str | None = Field(None, description="The column of case numbers, which may repeat.")
    offence: str | None = Field(None, description="The column that says what happened.")
    domestic: str | None = Field(
        None,
        description='A column that marks domestic cases, with any value but a "no" or a blank. One whose '
        "name or values say what it is need not be named.",
    )
    premises: str | None = Field(
        None, description="The column of kinds of place, which shows jails, stations and hospitals."
    )
    status: str | None = Field(
        None, description='The column of dispositions. A report that it calls "Unfounded" is no crime.'
    )
    count: str | None = Field(None, description="The column of incidents a row, where -1 retracts one.")
    address: str | tuple[str, ...] | None = Field(
        None,
        description="The column, or the columns as in [number, street], that name hotspots and place rows "
        "with no position; house numbers are never shown.",
    )
    town: str | None = Field(
        None, description="The column of each address's town, so that another town's is not placed in yours."
    )
    district: str | None = Field(None, description="The column of districts or beats.")
    date_format: str | None = Field(
        None,
        description='A format to try first, such as "%d/%m/%Y"; it also fixes the order of day and month.',
    )
    ignore_zone: bool = Field(False, description="Whether times that are marked as UTC are really local.")
    end_date: Strings | None = Field(
        None, description="The latest that it can have happened, in the same forms as `date`."
    )
    reported: Strings | None = Field(
        None, description="When the police learnt of it, in the same forms as `date`."
    )
    stale_after: DurationValue | None = Field(
        None,
        description="How long it may go without a new row: by default 14 days, or 76 if dated by month.",
    )
    one_per: Strings | None = Field(
        None, description="The columns that identify a case, which then counts once."
    )

    @staticmethod
    def may_flag_offences(column: str) -> bool:
        """Whether a column that no key names is read anyway, in case it flags sexual or domestic offences."""
        return not _TIME_OR_PLACE.search(column_words(column))


class PlaceSource(Source):
    osm: bool = Field(False, description="In place of `path`, pull the places from OpenStreetMap.")
    class_: str | None = Field(
        None,
        alias="class",
        description="The column of each place's class; without it, the source's `name` is the class.",
    )
    classes: Strings | None = Field(
        None, description='The classes to keep; for OpenStreetMap also any tag, as in "shop=alcohol".'
    )
    date: Strings | None = Field(
        None,
        description="The date of a passing place, such as a pothole, which counts for twelve months from "
        "then.",
    )
    date_format: str | None = Field(None, description="As for incidents.")
    ignore_zone: bool = Field(False, description="As for incidents.")
    x: str | None = Field(None, description="As for incidents.")
    y: str | None = Field(None, description="As for incidents.")

    def origins(self) -> dict[str, object]:
        return super().origins() | {"osm": self.osm}

    @model_validator(mode="before")
    @classmethod
    def _osm_columns(cls, given: Any) -> Any:
        return {"class": "class"} | given if isinstance(given, dict) and given.get("osm") else given


class Census(Table):
    """A release of the American Community Survey's five-year estimates, by its last year."""

    # The API has block groups only from 2013.
    year: int = Field(ge=2013, le=2100, description="The last of the American Community Survey's five years.")


class DemographicSource(Source):
    census: Census | None = Field(
        None, description="In place of `path`, pull US block groups from the Census Bureau."
    )
    predictors: dict[str, str | tuple[str, str]] = Field(
        default_factory=dict,
        description='A column or a ratio for each predictor, as in `{ income = "income", poverty = '
        '["poor", "people"] }`.',
    )
    population: str | None = Field(
        None, description="The column that counts residents, for the exposure audit."
    )
    groups: dict[str, str] = Field(
        default_factory=dict,
        description="The column that counts each group's residents, for the audit and never for a model.",
    )

    def origins(self) -> dict[str, object]:
        return super().origins() | {"census": self.census}

    @model_validator(mode="before")
    @classmethod
    def _census_columns(cls, given: Any) -> Any:
        return CENSUS_COLUMNS | given if isinstance(given, dict) and given.get("census") else given
