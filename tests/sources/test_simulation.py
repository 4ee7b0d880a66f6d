from datetime import date

import geopandas as gpd
import pandas as pd
import pytest

from crimeforecast.config import load_config
from crimeforecast.sources.simulation import write_simulated_city

SMALL = {"years": 2, "incidents_a_year": 1000, "width_km": 2}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_simulated_city(tmp_path_factory.mktemp("city"), years=4, end=date(2020, 3, 1)).parent


@pytest.fixture(scope="module")
def incidents(folder):
    return pd.read_parquet(folder / "incidents.parquet")


def test_it_is_labelled_as_simulated_and_has_the_size_asked_for(folder, incidents):
    assert load_config(folder / "city.toml").area.simulated
    assert len(incidents) == 24_000
    assert incidents.occurred.dt.date.agg(["min", "max"]).tolist() == [date(2016, 3, 1), date(2020, 2, 29)]
    assert 0.005 < incidents.lon.isna().mean() < 0.02


def test_the_seed_decides_everything(tmp_path):
    def contents(name, seed):
        write_simulated_city(tmp_path / name, seed=seed, **SMALL)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    assert contents("first", 1) == contents("again", 1) != contents("other", 2)


@pytest.mark.parametrize("seed", range(12))
def test_shapes_are_valid_and_incidents_lie_in_town(tmp_path, seed):
    write_simulated_city(tmp_path, seed=seed, **SMALL)
    for file in tmp_path.glob("*.geojson"):
        assert gpd.read_file(file).is_valid.all(), file.name
    rows = pd.read_parquet(tmp_path / "incidents.parquet").dropna(subset="lon")
    outline = gpd.read_file(tmp_path / "boundary.geojson").geometry[0]
    assert gpd.points_from_xy(rows.lon, rows.lat).within(outline).mean() > 0.99


def test_assaults_follow_the_seasons_and_the_clock(incidents):
    when = incidents.occurred[incidents.offence == "Aggravated assault"].dt
    assert (when.month == 7).sum() > 1.4 * (when.month == 1).sum()
    assert (when.hour == 23).sum() > 5 * (when.hour == 11).sum()


def test_bars_cause_assaults_and_not_burglaries(folder, incidents):
    places = gpd.read_file(folder / "places.geojson").to_crs(32616)
    near_a_bar = places[places["class"] == "bar"].buffer(60).union_all()
    rows = incidents.dropna(subset="lon")
    near = gpd.points_from_xy(rows.lon, rows.lat, crs=4326).to_crs(32616).within(near_a_bar)
    share = pd.Series(near).groupby(rows.offence.to_numpy()).mean()
    assert share["Aggravated assault"] > 2 * share["Burglary"]


def test_a_burglary_is_soon_followed_by_another_on_its_street(incidents):
    rows = incidents[incidents.offence == "Burglary"]
    street = rows.address.str.split(n=1).str[1]

    def soon_repeated(times):
        return (times.sort_values().groupby(street).diff() < pd.Timedelta(days=7)).mean()

    shuffled = pd.Series(rows.occurred.sample(frac=1, random_state=0).to_numpy(), rows.index)
    assert soon_repeated(rows.occurred) > 1.2 * soon_repeated(shuffled)
