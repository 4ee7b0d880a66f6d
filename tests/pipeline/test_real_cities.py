from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.support.towns import Town

LAGS = {"rate_0_6m": "6M", "rate_6_12m": "1Y", "rate_12_24m": "2Y", "rate_24_36m": "3Y"}


@pytest.fixture(scope="module")
def raleigh(shared, tmp_path_factory):
    return Town(shared / "cities/raleigh_study.toml").run(
        tmp_path_factory.mktemp("raleigh"), date(2019, 1, 1)
    )


def test_raleigh_features_equal_the_studys(raleigh, shared):
    study = pd.read_parquet(shared / "data/raleigh/paper_features.parquet").query("period == 2019")
    study = study.set_index("id_grid").sort_index()
    study = study.rename(
        columns={"num_potholes": "pothole"} | {f"crime_freq_{old}": new for new, old in LAGS.items()}
    )
    ours = raleigh.table("FROM cell_features").pivot(index="cell_id", columns="feature", values="value")
    assert ours.shape == (19_782, 48)
    assert np.array_equal(ours.index, study.index)
    exact = [*study.loc[:, "pothole":"dentist"], *LAGS]
    assert np.array_equal(ours[exact], study[exact])
    square_feet = raleigh.table("FROM cells ORDER BY cell_id").area_m2 * (3937 / 1200) ** 2
    assert square_feet.to_numpy() == pytest.approx(study.area_sqft.to_numpy(), abs=1e-3)


def test_raleighs_forest_catches_as_many_as_the_studys(raleigh):
    metrics = (
        raleigh.table("FROM metrics WHERE model = 'forest' AND (top = 200 OR top IS NULL)")
        .set_index("metric")
        .value
    )
    assert metrics["incidents"] == 6289
    assert metrics["caught"] >= 1790


def test_st_louis_is_accounted_for_and_beats_past_counts(shared, tmp_path):
    out = Town(shared / "cities/st_louis.toml").run(tmp_path, date(2019, 1, 1))
    assert out.value("SELECT (SELECT count(*) FROM incidents) + count(*) FROM rejected_incidents") == 600_606
    assert out.value("SELECT count(*) FROM hotspots") == 100
    assaults = (
        "SELECT sum(count) FROM incidents WHERE offence LIKE 'AGG.ASSAULT%' AND year(occurred_at) = 2018"
    )
    # The rows with a position add up to 2,467, and retractions without one cancel 20 of them.
    assert out.value(assaults) == pytest.approx(2447, abs=1)
    assert out.value("SELECT lower FROM model_gains WHERE model = 'hotspots'") > 0.2
    inside, promised = out.table(
        "SELECT avg(inside), avg(promised) FROM interval_coverage WHERE unit = 'hotspots'"
    ).iloc[0]
    assert inside >= 0.85
    assert inside == pytest.approx(promised, abs=0.04)
