import numpy as np
import pandas as pd
import pytest
import shapely
from pydantic import ValidationError

from crimeforecast.config.terrain import Terrain
from crimeforecast.errors import InputError
from crimeforecast.features.proximity import check_groups, density_columns, nearness, place_groups
from crimeforecast.grid import build_grid
from tests.support.studies import point_places

GRID = build_grid(shapely.Point(0, 0).buffer(1500), "EPSG:32615", 100)
BARS = point_places("bar", *np.random.default_rng(0).uniform(-2200, 2200, (2, 40)))


def distances_to(places, grid=GRID):
    return shapely.distance(shapely.points(grid.centroids)[:, None], places.geometry.to_numpy())


def test_bands_match_every_distance_worked_out():
    nearest = distances_to(BARS).min(axis=1)
    nested, groups = nearness(GRID, BARS, Terrain())
    disjoint, _ = nearness(GRID, BARS, Terrain(bands="disjoint"))
    for metres in (100, 200, 400):
        np.testing.assert_array_equal(nested[f"bar_within_{metres}m"], nearest <= metres)
    np.testing.assert_array_equal(disjoint["bar_200m_to_400m"], (nearest > 200) & (nearest <= 400))
    assert groups == {"bar": tuple(nested)} and density_columns(groups) == ("bar_density_150m",)


@pytest.mark.parametrize("bandwidth", [150, 400])
def test_densities_match_a_sum_of_kernels_with_places_outside_the_area(bandwidth):
    exact = (
        np.exp(-((distances_to(BARS) / bandwidth) ** 2) / 2).sum(axis=1) * 1e6 / (2 * np.pi * bandwidth**2)
    )
    ours = nearness(GRID, BARS, Terrain())[0][f"bar_density_{bandwidth}m"]
    whole = ~GRID.is_clipped
    np.testing.assert_allclose(ours[whole], exact[whole], atol=0.04 * exact.max())


def test_an_area_is_near_from_its_outline_and_all_through():
    park = pd.DataFrame({"class": ["park"], "geometry": [shapely.box(-720, -720, 720, 720)], "x": 0, "y": 0})
    measures, _ = nearness(GRID, park, Terrain(groups={"green": "park"}))
    np.testing.assert_array_equal(measures["green_within_100m"], distances_to(park)[:, 0] <= 100)


def test_metres_are_converted_in_a_crs_of_feet():
    grid = build_grid(GRID.boundary, "EPSG:2264", 100)
    measures, _ = nearness(grid, BARS, Terrain(distances="100 m"))
    np.testing.assert_array_equal(
        measures["bar_within_100m"], distances_to(BARS, grid).min(axis=1) <= 328.083
    )


def test_a_class_needs_twenty_places_to_be_a_group():
    assert place_groups(pd.Series(["bar"] * 20 + ["zoo"] * 19), Terrain()) == {"bar": ("bar",)}


def test_configured_groups_keep_their_columns_before_any_place_is_known():
    measures, columns = nearness(GRID, BARS[:0], Terrain(groups={"bar": "bar"}))
    assert list(columns) == ["bar"] and measures.shape == (len(GRID), 5) and not measures.any(axis=None)
    assert nearness(GRID, BARS[:0], Terrain())[0].shape == (len(GRID), 0)


def test_a_misspelt_class_is_refused():
    with pytest.raises(InputError, match=r"groups\.drink.*Did you mean 'bar'"):
        check_groups(BARS["class"], Terrain(groups={"drink": ["bars"]}))


@pytest.mark.parametrize(
    "keys",
    [
        {"distances": ["0 m"]},
        {"bandwidths": "50 km"},
        {"distances": [], "bandwidths": []},
        {"groups": {"a": []}},
    ],
)
def test_senseless_settings_are_refused(keys):
    with pytest.raises(ValidationError):
        Terrain(**keys)
