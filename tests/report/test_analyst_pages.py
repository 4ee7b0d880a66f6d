"""What the data, models and effects pages owe an analyst."""

from crimeforecast.effects.estimate import REGRESSIONS
from crimeforecast.report.pages.analyst import _flattened, data_page
from crimeforecast.report.pages.effects import table_effect_page
from crimeforecast.report.pages.models import model_page
from crimeforecast.report.pages.predictors import meaning
from crimeforecast.report.pages.public import public_page
from crimeforecast.store import open_state
from tests.support.pages import Page


def changed(november, tmp_path, change, page):
    """The text of a page, after a change to the store."""
    with open_state(november[0].copy(tmp_path / "city").out) as store:
        store.connection.execute(change)
        (tmp_path / "page.html").write_text(page(store), encoding="utf-8")
    return Page(tmp_path / "page.html").text


def test_the_data_page_accounts_for_every_row_and_says_what_it_did_not_find(november, tmp_path):
    [usable] = november[0].sql("SELECT count(*) AS n FROM incidents").n
    [left_out] = november[0].sql("SELECT sum(rows)::INT AS n FROM offences WHERE NOT counted").n
    change = """UPDATE incident_rows SET count = -1 WHERE id IN (SELECT id FROM incidents LIMIT 3);
                DELETE FROM default_points"""
    text = changed(november, tmp_path, change, data_page)
    assert f"That leaves {usable - 3:,} − 3 = {usable - 6:,} incidents" in text
    assert "No gap was found" in text
    assert "Desks and placeholders None was found" in text
    assert (
        text.split("It records where police already are")[1].split(" The view")[0].endswith(f" {left_out:,}")
    )


def test_the_settings_leave_out_the_address_of_a_cluster_and_exact_positions():
    settings = {
        "schedule": {"dask": "tcp://scheduler:8786", "retries": 2},
        "area": {"real_points": [[38.6, -90.2]]},
        "exclude": [{"name": "shelter", "lat": 38.6, "lon": -90.2, "radius": "50 m"}],
    }
    assert dict(_flattened(settings)) == {"schedule.retries": "2", "exclude[shelter].radius": "50 m"}


def test_only_a_class_of_places_is_defined_as_one(november):
    city = november[0]
    features = set(city.sql("SELECT DISTINCT feature FROM cell_features").feature)
    people = set(city.sql("SELECT name FROM cell_demographics").name)
    counts = {name for name in features if meaning(name, people).startswith("The number of places")}
    assert counts == set(city.sql("SELECT class FROM places")["class"])
    text = Page(city.out / "reports/models-tfv.html").text
    assert "rate_6_12m Incidents a year in the cell, from 6 to 12 months ago" in text


def test_a_period_that_todays_models_were_trained_on_is_scored_by_an_earlier_fit(november):
    text = Page(november[0].out / "reports/models-tfv.html").text
    assert "another fit of each model, trained before 1 Oct 2024 and scored on October 2024" in text


def test_the_top_cell_is_tied_to_its_hotspot(november, tmp_path):
    change = """
        INSERT INTO forecasts BY NAME
        SELECT forecast, 'cubist' AS model, cell_id, expected FROM hotspots WHERE rank = 3;
        INSERT INTO cubist_rules BY NAME SELECT 'tfv' AS forecast, 1 AS rule_id, 1 AS committee;
        INSERT INTO cubist_rule_cells BY NAME
        SELECT 'tfv' AS forecast, 1 AS rule_id, list(cell_id) AS cell_ids FROM cells"""
    text = changed(november, tmp_path, change, lambda store: model_page(store, "tfv"))
    assert f"{november[0].sql('FROM hotspots').label[2]} , ranked 3 on the list" in text


def test_an_error_on_the_rows_fitted_is_set_apart_from_those_that_best_goes_by():
    figures = {"estimate": 1, "std_error": 1, "ci_low": -1, "ci_high": 3, "failed": False, "note": None}
    rows = [
        figures | {"learner": name, "rmse_outcome": error, "rmse_treatment": error}
        for name, error in [*((name, 1) for name in REGRESSIONS), ("best", 2)]
    ]
    described = dict.fromkeys(["cluster", "fixed_effects", "controls", "notes"], ())
    page = table_effect_page("t", rows, headline="best", treatment="a", outcome="b", rows=9, **described)
    assert (page.count("1.000*"), page.count("2.000*")) == (2 * len(REGRESSIONS), 0)


def test_the_public_is_told_when_no_audit_could_be_done(november, tmp_path):
    assert "No audit could be done" in changed(november, tmp_path, "DELETE FROM exposure_audit", public_page)
