"""Runs the user's SELECT on a records database, and returns its rows as a `Feed` of text.

It connects through SQLAlchemy, read-only and with time limits, since this is often the department's live
system. The URL holds a password, so it comes from the environment and is kept out of every message.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

import pyarrow as pa
import sqlalchemy as sql

from crimeforecast.config.sources import database_origin
from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.sources.feed import Feed, Page, Window, check_row_limit
from crimeforecast.sources.http import PortalError, RefusedError
from crimeforecast.sources.table import RawTable

BATCH_ROWS = 20_000
CONNECT_SECONDS = 30
ANSWER_SECONDS = 1800  # a statement that takes longer is behind a lock, or has run away
_EXTRAS = {"psycopg": "postgresql", "pyodbc": "sqlserver", "pymysql": "mysql"}  # by driver
# SQL Server has no such statement. There too, the query is only a subquery and nothing is committed.
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)
# MySQL also quotes with backticks, escapes with a backslash and comments with #, an operator elsewhere.
_MYSQL_QUOTED_OR_COMMENT = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|(?:--|#)[^\n]*|/\*.*?\*/""", re.DOTALL
)
_MYSQL = ("mysql", "mariadb")


class Database(Feed):
    """The rows of a `SELECT`, on the database whose URL is in an environment variable."""

    def __init__(self, variable: str, query: str) -> None:
        self._origin = database_origin(variable)
        self._url = _url_in(variable)
        self._engine = _engine(self._url, variable)
        self._source = _subquery(query, self._engine.name)
        with self._connection() as connection:
            names = list(connection.execute(self._select("*").where(sql.false())).keys())
        if len({name.lower() for name in names}) < len(names):
            raise InputError(
                f"`query` gives two columns the same name: {', '.join(names)}. Rename one with AS."
            )
        self.columns: list[str] = names

    def can_filter(self, column: str) -> bool:
        return isinstance(self._example(column), date | str)

    def count(self, window: Window | None) -> int:
        return self._one(self._select("count(*)").where(*self._conditions(window)))

    def stamp(self) -> str | None:
        """A checksum of all rows, for a PostgreSQL query with no date column; otherwise None.

        Such a query cannot be limited to recent rows, so this saves reading it whole when nothing is new.
        """
        if self._engine.name != "postgresql" or self._has_dates:
            return None
        return self._one(self._select("concat(count(*), ' ', sum(hashtextextended(source::text, 0)))"))

    def page(self, window: Window | None, cursor: Any) -> Page:
        """All rows as one page. A single statement needs no key to sort by, and sees one consistent state."""
        schema = pa.schema(dict.fromkeys(self.columns, pa.string()))
        batches, total = [], 0
        with self._connection() as connection:
            streaming = connection.execution_options(yield_per=BATCH_ROWS)
            for rows in streaming.execute(self._select("*").where(*self._conditions(window))).partitions():
                check_row_limit(total := total + len(rows))
                texts = [[_text(value) for value in column] for column in zip(*rows, strict=True)]
                batches.append(pa.record_batch(texts, schema=schema))
        return Page(RawTable(pa.Table.from_batches(batches, schema), origin=self._origin))

    @cached_property
    def _has_dates(self) -> bool:
        with self._connection() as connection:
            rows = connection.execute(self._select("*").limit(20)).all()
        return any(isinstance(value, date) for row in rows for value in row)

    def _conditions(self, window: Window | None) -> list[sql.ColumnElement[bool]]:
        if window is None:
            return []
        column: sql.ColumnClause = sql.column(window.column)
        spell = date.isoformat if isinstance(self._example(window.column), str) else lambda day: day
        return [column >= spell(window.start), *([column < spell(window.end)] if window.end else [])]

    def _example(self, name: str) -> Any:
        return self._one(self._select(sql.column(name)).where(sql.column(name).is_not(None)).limit(1))

    def _select(self, what: str | sql.ColumnClause) -> sql.Select:
        return sql.select(sql.literal_column(what) if isinstance(what, str) else what).select_from(
            self._source
        )

    def _one(self, statement: sql.Select) -> Any:
        with self._connection() as connection:
            return connection.scalar(statement)

    @contextmanager
    def _connection(self) -> Iterator[sql.Connection]:
        """A read-only connection, rolled back at the end. Errors quote the driver, without any secret."""
        connected = False
        try:
            with self._engine.connect() as connection:
                connected = True
                _limit_time(connection)
                if statement := _READ_ONLY.get(self._engine.name):
                    connection.exec_driver_sql(statement)
                yield connection
        except CrimeForecastError:
            raise
        except Exception as error:  # drivers raise errors of their own too, such as for a bad option
            words = _without_secrets(str(getattr(error, "orig", error)), self._url).split("\nLINE ")[0]
            words = " ".join(words.split())[:400].rstrip(".")
            if self._engine.name == "mssql" and "certificate" in words:
                words += ". If the server signs its own certificate, see `A database` in docs/portals.md"
            if not connected or getattr(error, "connection_invalidated", False):
                raise PortalError(f"No connection to {self._origin}: {words}.") from None
            raise RefusedError(f"`query` failed on {self._origin}: {words}.") from None


def _url_in(variable: str) -> sql.URL:
    text = os.environ.get(variable, "").strip()
    try:
        url = sql.make_url(re.sub("^postgres://", "postgresql://", text))
    except (sql.exc.ArgumentError, ValueError):
        raise InputError(
            f"Set the environment variable {variable} to the database's URL, in the form "
            "postgresql://USER:PASSWORD@HOST/DATABASE."
        ) from None
    # The rest of such a password would be taken for the host, and shown.
    if url.password is not None and re.search(r"://[^:/]*:[^@]*@.*@", text):
        raise InputError(f"The URL in {variable} has a second @. In a password, write @ as %40.")
    return url


def _engine(url: sql.URL, variable: str) -> sql.Engine:
    kind = url.get_backend_name()
    if kind == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise InputError(f"{variable} names no SQLite file that exists. Give sqlite:/// and its full path.")
    try:
        if url.get_driver_name().startswith("psycopg"):
            url = url.set(query={"connect_timeout": str(CONNECT_SECONDS), **url.query})
        elif url.get_driver_name() in ("pymysql", "mysqldb"):
            url = url.set(query={"read_timeout": str(ANSWER_SECONDS), **url.query})
        return sql.create_engine(url, poolclass=sql.NullPool)
    except ImportError as error:
        if error.name == "MySQLdb":  # SQLAlchemy's default, which needs a C compiler
            raise InputError(
                f"Begin the URL in {variable} with {kind}+pymysql://, and install that driver: "
                'pip install "crimeforecast[mysql]"'
            ) from None
        extra = _EXTRAS.get(error.name or "")
        package = f'"crimeforecast[{extra}]"' if extra else error.name
        raise InputError(
            f"The URL in {variable} needs the driver {error.name}. Install it: pip install {package}"
        ) from None
    except (sql.exc.ArgumentError, ValueError):
        raise InputError(
            f"SQLAlchemy does not know the kind of database in {variable}, or an option in its URL."
        ) from None


def _limit_time(connection: sql.Connection) -> None:
    """Have any statement fail after `ANSWER_SECONDS`. MySQL's limit is set in its URL, by `_engine`."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{ANSWER_SECONDS}s'")
    elif connection.dialect.name == "sqlite":
        deadline = time.monotonic() + ANSWER_SECONDS
        driver.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
    elif connection.dialect.name == "oracle":
        driver.call_timeout = ANSWER_SECONDS * 1000
    elif connection.dialect.driver == "pyodbc":
        driver.timeout = ANSWER_SECONDS


def _subquery(query: str, dialect: str) -> sql.Subquery:
    """The query as a subquery called `source`. Raises `InputError` unless it is a single SELECT."""
    quoted_or_comment = _MYSQL_QUOTED_OR_COMMENT if dialect in _MYSQL else _QUOTED_OR_COMMENT
    code = quoted_or_comment.sub(lambda found: " " * len(found[0]), query)
    statement, _, rest = code.partition(";")
    if rest.strip("; \t\r\n") or not re.match(r"(?i)[\s(]*(select|with)\b", statement):
        raise InputError("`query` must be one SELECT statement.")
    # A colon would mark a parameter, and a closing comment would swallow the bracket.
    return sql.text(query[: len(statement)].replace(":", r"\:") + "\n").columns().subquery("source")


def _without_secrets(text: str, url: sql.URL) -> str:
    options = ";".join(f"{name}={value}" for name, values in url.normalized_query.items() for value in values)
    secrets = re.findall(r"(?i)(?:password|passwd|pwd|token|secret)\s*=\s*(\{.*?\}(?=;|$)|[^;]+)", options)
    for secret in filter(None, (url.password, *(secret.strip("{}") for secret in secrets))):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            text = text.replace(spelling, "[password]")
    return text


def _text(value: Any) -> str | None:
    """The value as a CSV file would have it, so that a column's type never depends on what one pull holds."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes | memoryview):
        return value.hex()
    return json.dumps(value, default=str) if isinstance(value, bool | dict | list) else str(value)
