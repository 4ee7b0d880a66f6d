"""A records database as a source: a real PostgreSQL server, and SQLite."""

import logging
import traceback

import pandas as pd
import pytest
import shapely
import sqlalchemy as sql
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.sources.database import Database
from tests.support.inputs import AREA, EAST, NORTH, SOUTH, WEST, incidents, source, write_shapes
from tests.support.postgres import PASSWORD, postgres
from tests.support.towns import Output

ROWS = incidents(600, days=1500).rename(columns={"date": "Date"})
QUERY = "SELECT * FROM reports WHERE offence NOT LIKE '%:test' -- it's no drill;"
KEYS = source().replace('path = "incidents.csv"', f'database_env = "RMS_URL"\nquery = "{QUERY}"')


@pytest.fixture(scope="module")
def server():
    with postgres() as url:
        yield url


class Records:
    """A database with the table `reports`, and a town that reads it."""

    def __init__(self, url, folder, monkeypatch):
        self.url, self.folder, self.monkeypatch, self.rows_read = url, folder, monkeypatch, 0
        self.engine = sql.create_engine(url, poolclass=sql.NullPool)
        self.point_at(url)
        self.fill(ROWS)
        write_shapes(folder / "boundary.geojson", [shapely.box(WEST, SOUTH, EAST, NORTH)])
        (folder / "town.toml").write_text(AREA + KEYS)
        read = Database.page

        def counting(*arguments):
            page = read(*arguments)
            self.rows_read += len(page.table.rows)
            return page

        monkeypatch.setattr(Database, "page", counting)

    def point_at(self, url):
        self.monkeypatch.setenv("RMS_URL", url.render_as_string(hide_password=False))

    def fill(self, rows):
        rows.to_sql("reports", self.engine, index=False, if_exists="replace")

    def ingest(self):
        self.rows_read = 0
        self.said = command("ingest", self.folder / "town.toml")
        found = Output(self.folder / "town-output").table(
            "SELECT occurred_at, offence, lon, lat FROM incidents"
        )
        return sorted(found.itertuples(index=False, name=None))


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def as_stored(rows):
    return sorted(rows[["Date", "offence", "lon", "lat"]].itertuples(index=False, name=None))


@pytest.fixture
def on_postgres(server, tmp_path, monkeypatch):
    return Records(server, tmp_path, monkeypatch)


@pytest.fixture(params=["postgresql", "sqlite"])
def records(request, tmp_path, monkeypatch):
    if request.param == "postgresql":
        return request.getfixturevalue("on_postgres")
    return Records(sql.URL.create("sqlite", database=str(tmp_path / "rms.db")), tmp_path, monkeypatch)


def test_later_nights_read_only_the_newest_rows_and_miss_no_change(records):
    records.fill(ROWS[:-5])
    assert records.ingest() == as_stored(ROWS[:-5])
    changed = ROWS.copy()
    changed.loc[592, "offence"] = "FRAUD"
    records.fill(changed)
    assert records.ingest() == as_stored(changed)
    assert 0 < records.rows_read < len(ROWS) / 10
    records.fill(changed.drop(index=590))
    assert records.ingest() == as_stored(changed.drop(index=590))


def test_with_dates_as_text_postgresql_is_read_only_when_it_has_changed(on_postgres):
    written = ROWS.assign(Date=ROWS["Date"].dt.strftime("%m/%d/%Y %H:%M"))
    on_postgres.fill(written[:-1])
    assert on_postgres.ingest() == on_postgres.ingest() == as_stored(ROWS[:-1])
    assert on_postgres.rows_read == 0
    on_postgres.fill(written)
    assert on_postgres.ingest() == as_stored(ROWS)


def test_times_with_a_zone_become_local(on_postgres):
    summer = ROWS[ROWS["Date"].dt.month.between(4, 10)]
    on_postgres.fill(summer.assign(Date=summer["Date"].dt.tz_localize("America/Chicago")))
    assert on_postgres.ingest() == as_stored(summer)


def test_init_takes_a_database(records):
    options = [
        "--database-env",
        "RMS_URL",
        "--query",
        QUERY,
        "--boundary",
        records.folder / "boundary.geojson",
    ]
    command("init", *options, "--force", "-o", records.folder / "town.toml")
    assert records.ingest() == as_stored(ROWS)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM reports RETURNING *",
        "SELECT * FROM reports; DELETE FROM reports",
        "WITH gone AS (DELETE FROM reports RETURNING *) SELECT * FROM gone",
    ],
)
def test_a_query_that_would_write_is_refused(records, query):
    with pytest.raises(InputError, match="query"):
        Database("RMS_URL", query).page(None, None)
    assert len(pd.read_sql("reports", records.engine)) == len(ROWS)


def test_not_even_a_function_can_write(on_postgres):
    with on_postgres.engine.begin() as connection:
        connection.exec_driver_sql("CREATE SEQUENCE IF NOT EXISTS numbers")
    with pytest.raises(InputError, match="read-only"):
        Database("RMS_URL", "SELECT nextval('numbers')::text").page(None, None)


def test_the_password_reaches_no_log_store_or_message(on_postgres, caplog):
    caplog.set_level(logging.DEBUG)
    rows = on_postgres.ingest()
    # The server repeats the user's name, which here is the password too.
    on_postgres.point_at(on_postgres.url.set(username=PASSWORD))
    assert on_postgres.ingest() == rows
    output = Output(on_postgres.folder / "town-output")
    assert "authentication failed" in output.value("SELECT string_agg(message) FROM data_warnings")
    files = [file.read_bytes() for file in output.folder.rglob("*") if file.is_file()]
    told = output.table("FROM data_warnings").to_csv() + output.table("FROM feeds").to_csv()
    assert not any(
        b"tr0ub" in content for content in [*files, (caplog.text + on_postgres.said + told).encode()]
    )


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "Set the environment variable RMS_URL"),
        ("Server=rms;Password=hunter2", "Set the environment variable RMS_URL"),
        ("postgresql://analyst:hunter2/rms", "Set the environment variable RMS_URL"),
        ("postgresql://analyst:x@hunter2@/rms?host={folder}", "write @ as %40"),
        ("postgres://analyst:hunter2@/rms?host={folder}", "No connection"),
        ("postgresql:///rms?host={folder}&password=hunter2&sslmode=hunter2", "No connection"),
        ("nosuch://analyst:hunter2@/rms", "does not know the kind"),
        ("sqlite:///{folder}/mistyped.db", "no SQLite file"),
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(tmp_path, monkeypatch, url, cause):
    monkeypatch.setenv("RMS_URL", url.format(folder=tmp_path))
    with pytest.raises(CrimeForecastError, match=cause) as caught:
        Database("RMS_URL", QUERY)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert not list(tmp_path.iterdir())


def test_init_repeats_no_url_that_is_given_in_place_of_its_variable(tmp_path):
    url = f"postgresql://analyst:hunter2@/rms?host={tmp_path}"
    for arguments in ([url], ["--database-env", url, "--query", QUERY]):
        with pytest.raises(InputError, match="environment variable") as caught:
            command("init", *arguments, "-o", tmp_path / "a.toml")
        assert "hunter2" not in str(caught.value)
