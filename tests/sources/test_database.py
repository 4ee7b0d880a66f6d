"""A records database as a source: real PostgreSQL and MariaDB servers, and SQLite."""

import logging
import traceback

import pandas as pd
import pytest
import shapely
import sqlalchemy as sql
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.errors import CrimeForecastError, InputError
from crimeforecast.sources import database
from crimeforecast.sources.database import Database
from tests.support.inputs import AREA, EAST, NORTH, SOUTH, WEST, incidents, source, write_shapes
from tests.support.mariadb import mariadb
from tests.support.operations import email_table
from tests.support.postgres import PASSWORD, postgres
from tests.support.smtp import mail_server
from tests.support.towns import Output

ROWS = incidents(600, days=1500).rename(columns={"date": "Date"})
QUERY = "SELECT * FROM reports WHERE offence NOT LIKE '%:test' -- it's no drill;"
KEYS = source().replace('path = "incidents.csv"', f'database_env = "RMS_URL"\nquery = "{QUERY}"')


@pytest.fixture(scope="module")
def server():
    with postgres() as url:
        yield url


@pytest.fixture(scope="module")
def maria_server():
    with mariadb() as url:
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


@pytest.fixture
def on_mariadb(maria_server, tmp_path, monkeypatch):
    return Records(maria_server, tmp_path, monkeypatch)


@pytest.fixture
def on_sqlite(tmp_path, monkeypatch):
    return Records(sql.URL.create("sqlite", database=str(tmp_path / "rms.db")), tmp_path, monkeypatch)


@pytest.fixture(params=["on_postgres", "on_mariadb", "on_sqlite"])
def records(request):
    return request.getfixturevalue(request.param)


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


def test_a_bit_flag_marks_only_the_rows_where_it_is_set(on_mariadb):
    with on_mariadb.engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE reports ADD is_domestic BIT(1) NOT NULL DEFAULT 0")
        connection.exec_driver_sql("UPDATE reports SET is_domestic = 1 LIMIT 7")
    assert sum(offence.endswith("(marked domestic)") for _, offence, *_ in on_mariadb.ingest()) == 7


def test_a_semicolon_in_one_of_mysqls_comments_or_quotes_ends_nothing(on_mariadb):
    query = "# all; it's so\nSELECT offence AS `a;b` FROM reports WHERE offence <> 'it\\'s; no' # x;"
    assert len(Database("RMS_URL", query).page(None, None).table.rows) == len(ROWS)


def test_postgresqls_operator_is_no_comment(on_postgres):
    with pytest.raises(InputError, match="one SELECT"):
        Database("RMS_URL", "SELECT 1 # 2; DELETE FROM reports")


@pytest.mark.parametrize(
    ("fixture", "lock"), [("on_postgres", "LOCK TABLE reports"), ("on_mariadb", "LOCK TABLES reports WRITE")]
)
def test_a_read_behind_a_lock_is_given_up(request, monkeypatch, fixture, lock):
    monkeypatch.setattr(database, "ANSWER_SECONDS", 1)
    with request.getfixturevalue(fixture).engine.connect() as other:
        other.exec_driver_sql(lock)
        with pytest.raises(CrimeForecastError, match=r"statement timeout|timed out"):
            Database("RMS_URL", QUERY).page(None, None)


def test_a_query_that_never_ends_is_given_up(on_sqlite, monkeypatch):
    monkeypatch.setattr(database, "ANSWER_SECONDS", 1)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    with pytest.raises(InputError, match="interrupted"):
        Database("RMS_URL", endless).page(None, None)


def test_a_query_that_breaks_reaches_the_operator_that_night_and_once(on_sqlite):
    config = on_sqlite.folder / "town.toml"
    forecast = '[[forecast]]\nname = "all"\nmodels = ["kde"]\nhotspot_shape = "cells"\nbacktest_periods = 0\n'
    on_sqlite.fill(ROWS.assign(Date=ROWS["Date"] + (pd.Timestamp.now().floor("D") - ROWS["Date"].max())))
    with mail_server(on_sqlite.folder, "none") as inbox:
        config.write_text(f"{AREA}{KEYS}\n{forecast}{email_table(inbox.port)}")
        rows = on_sqlite.ingest()
        with on_sqlite.engine.begin() as connection:
            connection.exec_driver_sql("ALTER TABLE reports RENAME TO moved")
        for _ in range(2):
            command("run", config)
    [notice] = [message for to, message in inbox.messages if to == "operator@example.org"]
    assert notice["Subject"] == "Town: reports could not be read"
    assert "no such table: reports" in notice.get_content()
    assert CliRunner().invoke(app, ["status", str(config)]).exit_code == 1
    assert on_sqlite.ingest() == rows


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
        ("mysql://analyst:hunter2@/rms?unix_socket={folder}/none", r"with mysql\+pymysql://"),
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
