"""No predictor may stand for race or ethnicity, by its name or by its values."""

import numpy as np
import pyarrow as pa
import pytest
import shapely

from crimeforecast.config.sources import DemographicSource
from crimeforecast.errors import InputError
from crimeforecast.features.demographic_rows import check_demographic_names, read_demographics
from crimeforecast.sources.table import RawTable
from tests.support.known import GRID

RANDOM, AREAS = np.random.default_rng(0), len(GRID)
PEOPLE = RANDOM.integers(500, 5000, AREAS)
SHARE = RANDOM.beta(1, 2, AREAS)


def source(**keys):
    return DemographicSource.model_construct(name="census", **keys)


def read(values, share=SHARE, group="g"):
    columns = {
        "v": values,
        "all": PEOPLE,
        "g": (PEOPLE * share).round(),
        "shape": shapely.to_wkb(GRID.polygons),
    }
    table = RawTable(pa.table(columns), "shape", GRID.crs)
    return read_demographics(
        [table], source(predictors={"v": "v"}, population="all", groups={group: "g"}), GRID, "UTC"
    )


@pytest.mark.parametrize(
    "column",
    [
        "PctBlack",
        "NHBLACK",
        "pctHispanic",
        "african_american",
        "Wht14",
        "HISP_PCT",
        "pct_minority",
        "B03002_004E",
    ],
)
def test_race_is_refused_by_name(column):
    with pytest.raises(InputError, match="never a model"):
        check_demographic_names([source(predictors={"a": column})])


@pytest.mark.parametrize(
    "column", ["white_collar", "terraced", "blk_grp_income", "minors", "population", "B19013"]
)
def test_other_names_pass(column):
    assert check_demographic_names([source(predictors={"a": column})]) is None


@pytest.mark.parametrize(
    "values",
    [100 * SHARE, 1 - SHARE, np.log1p(PEOPLE * SHARE), SHARE + RANDOM.normal(0, 0.02, AREAS)],
    ids=["percent", "all the others", "count", "another year"],
)
def test_a_group_under_another_name_is_refused(values):
    with pytest.raises(InputError, match="all but repeat the group 'g'"):
        read(values)


def test_areas_outside_the_city_do_not_hide_a_proxy():
    far_away = shapely.transform(GRID.polygons, lambda points: points + 100_000)
    columns = {
        "v": np.concatenate([SHARE, SHARE[::-1]]),
        "all": np.tile(PEOPLE, 2),
        "g": np.tile((PEOPLE * SHARE).round(), 2),
        "shape": shapely.to_wkb([*GRID.polygons, *far_away]),
    }
    census = source(predictors={"v": "v"}, population="all", groups={"g": "g"})
    with pytest.raises(InputError, match="all but repeat the group 'g'"):
        read_demographics([RawTable(pa.table(columns), "shape", GRID.crs)], census, GRID, "UTC")


def test_poverty_and_size_pass_though_they_go_with_a_group():
    poverty, households = SHARE + RANDOM.normal(0, 0.15, AREAS), PEOPLE / RANDOM.normal(2.5, 0.1, AREAS)
    assert read(poverty).areas_used == AREAS
    for counts in (households, PEOPLE):
        assert read(counts, share=0.95 + SHARE / 20).areas_used == AREAS


def test_poverty_may_follow_a_group_that_is_no_race():
    assert read(SHARE, group="renters").areas_used == AREAS
