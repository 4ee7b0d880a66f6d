from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from crimeforecast.errors import InputError
from crimeforecast.forecasting.engine import make_forecast
from crimeforecast.forecasting.lineup import Lineup
from crimeforecast.forecasting.question import ask
from crimeforecast.pipeline.engine_inputs import load_inputs
from crimeforecast.pipeline.lists import load_earlier, load_list
from crimeforecast.store import open_state
from crimeforecast.workers import Workers
from tests.support.outputs import City

BREAKDOWNS = ["hotspot_trend", "hotspot_hours", "hotspot_weekdays", "hotspot_offences"]
TABLES = [*BREAKDOWNS, "briefing_headlines", "hotspot_profiles", "hotspot_places", "alerts", "exposure_audit"]


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return City.simulate(tmp_path_factory.mktemp("city")).run()


@pytest.fixture
def rebrief(city, tmp_path):
    """Change the working store with SQL, and give the briefing's tables as they then come out."""
    config, cache = city.config, {}
    [spec] = config.forecasts
    with open_state(city.copy(tmp_path / "city").out) as store:

        def tables(change):
            store.connection.execute(change)
            store.loaded.clear()
            question = ask(load_inputs(config, store), spec, date(2025, 1, 1), Lineup.of(spec))
            [issued] = store.records("hotspot_lists", list_id=1)
            in_force = load_list(store, question.grid, issued)
            earlier = replace(load_earlier(store, question, issued["settings"]), in_force=in_force)
            found = make_forecast(question, earlier, cache=cache, workers=Workers()).tables
            return {table: found.get(table, pd.DataFrame()) for table in [*TABLES, "comparisons"]}

        yield tables


def test_cards_agree_with_plain_sql(city):
    counted = city.sql("""
        SELECT count(*) AS incidents, count(*) FILTER (year(occurred_at) = 2024) AS last_year
        FROM hotspot_incidents WHERE year(occurred_at) >= 2022 GROUP BY hotspot_id ORDER BY hotspot_id""")
    assert (
        city.sql("SELECT incidents, last_year FROM hotspot_profiles ORDER BY hotspot_id")
        .eq(counted)
        .all(axis=None)
    )
    for table in ("hotspot_trend", "hotspot_offences"):
        totals = city.sql(f"SELECT sum(incidents) AS n FROM {table} GROUP BY hotspot_id ORDER BY hotspot_id")
        assert totals.n.tolist() == counted.incidents.tolist()
    friday_nights = city.sql("""
        SELECT avg((isodow(occurred_at) = 5 AND hour(occurred_at) = 22)::INT) AS seen, max(share) AS share
        FROM hotspot_incidents JOIN hotspot_hours USING (hotspot_id)
        WHERE year(occurred_at) >= 2022 AND weekday = 4 AND hour = 22 GROUP BY hotspot_id""")
    assert friday_nights.share.tolist() == pytest.approx(friday_nights.seen.tolist(), rel=0.02)
    assert city.sql("FROM hotspot_profiles").peak_start_hour.between(17, 20).all()


def test_districts_add_up_to_the_whole(city):
    rows = city.sql("FROM briefing_headlines")
    whole, districts = rows[rows.district.isna()].iloc[0], rows.dropna(subset="district")
    for column in ("hotspots", "new", "expected", "area_expected"):
        assert districts[column].sum() == pytest.approx(whole[column])
    scores = city.sql("FROM metrics WHERE metric = 'caught'").set_index("model").value
    incidents = city.sql("FROM forecast_incidents WHERE year(occurred_at) = 2024")["count"].sum()
    record = city.sql("FROM quoted_comparison").iloc[0]
    assert record.kind == "backtest"
    assert record.share == pytest.approx(scores["hotspots"] / incidents)
    assert record.baseline_share == pytest.approx(scores["baseline_list"] / incidents)


def test_matured_lists_replace_the_backtest_and_none_counts_twice(rebrief):
    headline = rebrief("""
        CREATE TEMP TABLE past AS FROM (VALUES
            (11, DATE '2024-07-01', DATE '2025-01-01', 30), (12, '2024-06-01', '2024-12-01', 99),
            (13, '2024-01-01', '2024-07-01', 10), (14, '2023-07-01', '2024-01-01', 99)
        ) AS t(id, since, until, caught);
        INSERT INTO hotspot_lists BY NAME
        SELECT -id AS list_id, forecast, replay, settings, since AS period_start, until AS period_end
        FROM past, hotspot_lists;
        INSERT INTO list_scores BY NAME
        SELECT -id AS list_id, true AS matured, 100 AS incidents, caught, 15 AS baseline_caught,
               20 AS disputed FROM past
    """)["comparisons"].iloc[0]
    assert headline[["kind", "lists"]].tolist() == ["track_record", 2]
    assert headline[["share", "baseline_share"]].tolist() == [0.2, 0.15]


def test_rows_from_the_as_of_date_on_change_nothing(rebrief):
    before = rebrief("SELECT 1")
    after = rebrief("""
        INSERT INTO incident_rows SELECT * REPLACE (TIMESTAMP '2025-01-01' AS occurred_at) FROM incident_rows;
        INSERT INTO private.place_shapes
        SELECT * REPLACE (DATE '2025-01-01' AS known_on) FROM private.place_shapes""")
    for table in TABLES:
        pd.testing.assert_frame_equal(before[table], after[table])


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM incident_rows WHERE id IN (SELECT id FROM hotspot_incidents WHERE hotspot_id = 1 "
        "ORDER BY occurred_at DESC OFFSET 4)",
        # One event with many victims.
        "UPDATE incident_rows SET occurred_at = '2024-05-05 21:10', x = p.x, y = p.y "
        "FROM (FROM hotspot_positions WHERE hotspot_id = 1 LIMIT 1) AS p "
        "WHERE id IN (SELECT id FROM hotspot_incidents WHERE hotspot_id = 1)",
    ],
)
def test_under_five_incidents_there_is_no_breakdown(rebrief, change):
    tables = rebrief(change)
    for table in BREAKDOWNS:
        assert set(tables[table].hotspot_id) == {2, 3, 4, 5}
    profile = tables["hotspot_profiles"].set_index("hotspot_id").loc[1]
    assert profile.too_few
    assert profile[["incidents", "last_year", "trend", "times_average", "peak_share"]].isna().all()


def test_a_gap_is_unknown_and_not_zero(rebrief):
    tables = rebrief("DELETE FROM incident_rows WHERE occurred_at BETWEEN '2024-04-10' AND '2024-06-20'")
    trend = tables["hotspot_trend"]
    assert trend.incidents.isna().tolist() == (trend.period_start == date(2024, 4, 1)).tolist()
    assert tables["hotspot_profiles"][["last_year", "trend"]].isna().all(axis=None)


def test_a_surge_is_flagged_where_it_is(rebrief):
    assert rebrief("SELECT 1")["alerts"].empty
    surge = """
        INSERT INTO incident_rows SELECT i.* REPLACE (TIMESTAMP '2024-12-20' AS occurred_at)
        FROM (FROM incident_rows WHERE address LIKE '%St' AND district = 'North' AND offence = 'Robbery'
              ORDER BY id LIMIT 1) AS i, range(80)"""
    alerts = rebrief(surge)["alerts"].set_index("kind")
    assert alerts.direction.to_dict() == dict.fromkeys(["area", "district", "neighbourhood"], "above")
    assert alerts.name["district"] == alerts.district["neighbourhood"] == "North"
    assert "00 block of" in alerts.name["neighbourhood"]
    by_month = "UPDATE incident_rows SET precision = 'month', occurred_at = date_trunc('month', occurred_at)"
    assert rebrief(by_month)["alerts"].empty


def test_the_audit_agrees_with_plain_sql(city):
    renters = city.sql("FROM exposure_audit WHERE group_name = 'renters'").iloc[0]
    cells = city.sql("""
        SELECT sum(value) FILTER (name = 'renters') AS renters,
               sum(value) FILTER (role = 'population') AS people,
               wkt IN (SELECT wkt FROM hotspots) AS hotspot,
               wkt IN (SELECT wkt FROM baseline_history) AS baseline
        FROM cell_demographics JOIN cells USING (cell_id) GROUP BY wkt""").assign(area=True)
    for kind in ("hotspot", "baseline", "area"):
        inside = cells[cells[kind]].sum()
        assert renters[f"{kind}_share"] == pytest.approx(inside.renters / inside.people, rel=1e-4)
    assert 0.5 < renters.forecast_over_actual < 2
    assert (renters.period_start.date(), renters.period_end.date()) == (date(2024, 1, 1), date(2025, 1, 1))


def test_groups_need_a_population(rebrief):
    with pytest.raises(InputError, match="no `population`"):
        rebrief("DELETE FROM cell_demographics WHERE role = 'population'")


@pytest.mark.parametrize("emptied", ["hotspot_history", "private.place_shapes"])
def test_a_briefing_makes_do_with_nothing_in(rebrief, emptied):
    tables = rebrief(f"DELETE FROM {emptied}")
    listed = tables["briefing_headlines"].hotspots.max()
    assert listed == len(tables["hotspot_profiles"]) == (0 if emptied == "hotspot_history" else 5)
    assert tables["exposure_audit"].area_share.sum() == pytest.approx(1)


def test_a_run_says_what_the_delivery_changed(city, tmp_path, caplog):
    city = city.copy(tmp_path / "city")
    city.incidents = city.incidents.drop(city.incidents.index[[500, 900]])
    with caplog.at_level("INFO", "crimeforecast"):
        city.run()
    assert "added 0, changed 0 and withdrew 2 rows" in caplog.text
