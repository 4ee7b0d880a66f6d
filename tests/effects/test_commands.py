import json
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

from crimeforecast.cli import app
from crimeforecast.config import load_config
from crimeforecast.config.effects import Effect
from crimeforecast.effects.cells import estimate_cell_effect
from crimeforecast.effects.estimate import estimate_effect
from crimeforecast.errors import InputError
from crimeforecast.grid import build_grid
from crimeforecast.incidents.coverage.findings import Finding, Kind
from crimeforecast.incidents.history import Events, History
from crimeforecast.periods import Period
from crimeforecast.pipeline.commands import command
from crimeforecast.pipeline.effects import refresh_effects
from crimeforecast.report.pages.effects import effects_page
from tests.support.panels import confounded_panel
from tests.support.towns import Town

TABLE_OPTIONS = [
    "--outcome",
    "y",
    "--treatment",
    "d",
    "--cluster",
    "cluster",
    "--learner",
    "ols",
    "rlasso",
    "best",
]


def cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def rows_of(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)


@pytest.mark.parametrize("saved_as", [{}, {"sep": ";", "decimal": ",", "na_rep": "NA"}, "parquet"])
def test_a_file_gives_what_its_data_frame_gives(tmp_path, saved_as):
    table = confounded_panel(0, width=3).assign(flag=lambda rows: rows.x0 > 0, note="unused, 1,234")
    table.loc[3, "x1"] = np.nan
    path = tmp_path / ("table.parquet" if saved_as == "parquet" else "table.csv")
    table.to_parquet(path) if saved_as == "parquet" else table.to_csv(path, index=False, **saved_as)
    result = cli("effect", path, "--controls", "x*", "FLAG", *TABLE_OPTIONS, "--json")
    expected = estimate_effect(
        table, "y", "d", controls=["x*", "flag"], cluster="cluster", learners=["ols", "rlasso", "best"]
    )
    assert [row["estimate"] for row in json.loads(result.stdout)] == pytest.approx(
        list(expected.to_frame().estimate)
    )
    assert "1 of" in result.stderr


def test_a_tables_page_shows_its_names_as_text(tmp_path):
    name = "<script>alert(1)</script>"
    confounded_panel(0).rename(columns={"x0": name}).to_csv(tmp_path / "t.csv", index=False)
    result = cli("effect", tmp_path / "t.csv", *TABLE_OPTIONS, "--html", tmp_path / "t.html")
    assert "best: a rise of 1 in d" in result.stdout
    page = (tmp_path / "t.html").read_text()
    assert "&lt;script&gt;" in page and name not in page
    assert page.count("<circle") == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t.csv", "--treatment", "d"], "--outcome"),
        (["t.csv", *TABLE_OPTIONS, "--past-crime"], "for a configuration"),
        (["t.csv", *TABLE_OPTIONS, "--html", "t.csv"], "must end in .html"),
        (["city.toml", "--cluster", "c"], "for a table"),
    ],
)
def test_options_that_do_not_fit(arguments, message):
    with pytest.raises(InputError, match=message):
        cli("effect", *arguments)


def test_a_planted_effect_of_bars_survives_their_nearness_past_crime_and_an_outage():
    random = np.random.default_rng(0)
    grid = build_grid(shapely.box(0, 0, 6000, 6000), "EPSG:32615", 150)
    people = random.gamma(2, 1, len(grid))
    bars = random.poisson(0.3 * people)
    rate = people + 2 * bars
    others = {"bar_within_100m": bars > 0, "night_density_200m": bars, "rate_0_6m": rate, "barber": people}
    features = pd.DataFrame({"bar": bars, **others})
    cell = random.permutation(np.repeat(np.arange(len(grid)), random.poisson(2 * rate)))
    start, covered = date(2018, 1, 1), np.ones(730, bool)
    covered[500:650] = False
    day = np.sort(random.integers(0, 730, len(cell))) + start.toordinal()
    history = History.of(Events(day, cell, *grid.centroids[cell].T, np.ones(len(cell))), start, covered)

    def estimate(**options):
        spec = Effect(treatment="Bar", learners=["no_controls", "ols"], **options)
        return estimate_cell_effect(spec, grid, features, history, {"night": ["bar", "pub"]}).result

    result = estimate()
    assert result.controls == ["barber"]
    assert result["ols"].ci_low < 2 < result["ols"].ci_high < result["no_controls"].ci_low
    assert estimate(past_crime=True).controls == ["barber", "rate_1y_before"]


def test_the_cells_of_a_district_that_was_silent_all_year_are_left_out():
    random = np.random.default_rng(0)
    grid = build_grid(shapely.box(0, 0, 6000, 6000), "EPSG:32615", 150)
    west = grid.centroids[:, 0] < 2000
    bars = random.poisson(np.where(west, 1, 0.3))
    cell = random.permutation(np.repeat(np.arange(len(grid)), random.poisson(1 + 2 * bars) * ~west))
    year = Period(date(2019, 1, 1), date(2020, 1, 1))
    day = np.sort(random.integers(0, 365, len(cell))) + year.start.toordinal()
    events = Events(day, cell, *grid.centroids[cell].T, np.ones(len(cell)))
    silence = Finding(Kind.SILENT_DISTRICT, year, cells=west)
    history = History(events, year.start, np.ones(365, bool), (silence,))

    spec = Effect(treatment="bar", learners=["no_controls", "ols"])
    features = pd.DataFrame({"bar": bars, "people": random.random(len(grid))})
    effect = estimate_cell_effect(spec, grid, features, history, {})
    assert effect.result.rows_missing == west.sum()
    assert effect.result["ols"].ci_low < 2 < effect.result["ols"].ci_high
    assert effect.mean_outcome == pytest.approx(len(cell) / (~west).sum(), rel=0.01)


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("effects")
    town = Town.make(folder, 'hotspots = 8\nbacktest_periods = 0\nmodels = ["nb2"]')
    output = town.run(folder / "out", date(2024, 1, 1))
    return town, output, [town.config, "--out", output.folder]


def test_effects_are_stored_once_and_refreshed_from_the_configuration(replayed):
    town, output, area = replayed
    for _ in range(2):
        [row] = rows_of("effect", *area, "--treatment", "bar", "--learner", "cv_ridge")
    assert output.table("SELECT estimate, headline FROM effects").to_numpy().tolist() == [
        [row["estimate"], True]
    ]
    assert "All and bar" in (output.folder / "reports" / "effects.html").read_text()

    listed = town.config.with_name("listed.toml")
    tables = [f'\n[[effects]]\ntreatment = "{name}"\nlearners = ["ols", "best"]' for name in ("baar", "bar")]
    listed.write_text(town.config.read_text() + "".join(tables))
    with command(config := load_config(listed, output.folder), "annual") as store:
        refresh_effects(config, store)
    assert output.value("SELECT learner FROM effects WHERE headline") == "best"
    assert "Did you mean 'bar'" in output.value("SELECT message FROM data_warnings WHERE stage = 'effects'")


def test_a_list_and_a_file_of_its_hotspots_give_the_same_impact(replayed, tmp_path):
    _, output, area = replayed
    shapes = output.table("SELECT wkt FROM hotspots WHERE rank <= 5").wkt
    gpd.GeoSeries.from_wkt(shapes, crs=4326).to_file(tmp_path / "patrols.gpkg")
    from_file = ["--areas", tmp_path / "patrols.gpkg", "--start", "2024-01-01", "--end", "2025-01-01"]
    listed, drawn = rows_of("impact", *area, "--top", "5"), rows_of("impact", *area, *from_file)
    assert [row["change"] for row in listed] == pytest.approx([row["change"] for row in drawn])
    caught = output.value(
        "SELECT sum(count) FROM hotspot_incidents JOIN hotspots USING (hotspot_id) "
        "WHERE rank <= 5 AND year(occurred_at) = 2024 AND NOT on_default_point"
    )
    assert listed[0]["observed"] == caught

    assert "No clear effect" in cli("impact", *area, *from_file, "--textbook").stdout
    assert output.table("SELECT count(*) AS n FROM impacts GROUP BY impact_id ORDER BY n").n.tolist() == [
        3,
        4,
    ]
    assert (
        output.value("SELECT count(*) FROM impact_areas WHERE impact_id = 1 AND zone = 'treated_control'")
        == listed[0]["controls"]
    )
    page = (output.folder / "reports" / "effects.html").read_text()
    assert "Patrols: All, 2024" in page and f"In {drawn[0]['tests']} earlier periods" in page
    tests = output.table("SELECT * FROM impact_tests WHERE impact_id = 2 AND zone = 'treated'")
    assert len(tests) == drawn[0]["tests"] > 10
    assert (tests.relative_change**2).mean() ** 0.5 == pytest.approx(drawn[0]["test_error"])

    assert "release 0.1.0" not in page
    with command(load_config(area[0], output.folder), "impact") as store:
        store.connection.execute("UPDATE impacts SET tests = NULL; DELETE FROM impact_tests")
        assert "Measured by release 0.1.0" in effects_page(store)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["impact", "--list", "9"], "no such list"),
        (["impact", "--start", "2023-01-01"], "cannot be judged"),
        (["impact", "--start", "2024-06-01", "--end", "2024-03-01"], "no period"),
        (["impact", "--ring", "5"], "no length"),
        (["impact", "--areas", "a.geojson"], "give --start and --end"),
        (["effect", "--treatment", "rate_0_6m"], "past crime"),
        (["effect"], "--treatment"),
    ],
)
def test_bad_requests_of_an_area(replayed, arguments, message):
    with pytest.raises(InputError, match=message):
        cli(*arguments, *replayed[2])
