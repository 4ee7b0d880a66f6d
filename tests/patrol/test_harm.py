import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from crimeforecast.config.forecast import Forecast
from crimeforecast.config.shifts import Shifts
from crimeforecast.hotspots.selection import Points, Request, select_hotspots
from crimeforecast.incidents.offences import labels_of
from crimeforecast.patrol.harm import HarmMap, label_weights
from crimeforecast.patrol.shift_forecast import WeekModel, week_times
from tests.support.patrol import AS_OF, CELLS, GRID, LISTED, rows_at, weekly

WEIGHTS = (("homicide", 8000), ("robbery", 1000), ("theft", 15))
SHOP, CORNER, MURDER = CELLS[[10, 20, 30]]


@pytest.fixture(scope="module")
def rows():
    """Everywhere has a few thefts and robberies. A shop has many thefts, and a corner many robberies."""
    parts = [(CELLS, "Theft", 10), (CELLS, "Robbery", 1), (CELLS[::20], "Murder", 1), ([MURDER], "Murder", 1)]
    parts += [([SHOP], "Theft", 100), ([CORNER], "Robbery", 12)]
    cells = np.concatenate([np.repeat(where, count) for where, _, count in parts])
    labels = np.concatenate([[label] * len(where) * count for where, label, count in parts])
    return rows_at(cells, np.datetime64(AS_OF) - 1 - np.arange(len(cells)) * 37 % 365, labels)


def test_a_label_beats_a_pattern_which_beats_a_category_which_beats_the_rest():
    weights = (("*", 1), ("assault", 10), ("*agg*", 100), ("agg. assault (gun)", 1000))
    labels = ["AGG. ASSAULT (GUN)", "AGG. ASSAULT", "SIMPLE ASSAULT", "THEFT", None]
    assert label_weights(labels, weights).tolist() == [1000, 100, 10, 1, 1]
    assert label_weights(["THEFT", "BOP"], weights[1:], corrections=(("BOP", "assault"),)).tolist() == [0, 10]


def test_a_marked_label_takes_the_weight_of_its_own_key_before_a_pattern():
    weights = (("ASSAULT*", 5), ("Assault, aggravated", 50))
    marked = "ASSAULT, AGGRAVATED (marked domestic)"
    assert label_weights([marked], weights).tolist() == [50]
    assert label_weights([marked], (*weights, (marked, 70))).tolist() == [70]


@pytest.mark.parametrize(
    "harm", [{}, {"theft": -1}, {"theft": "5"}, {"theft": float("inf")}, {"a": {"b": 1}}, 3]
)
def test_wrong_weights_are_refused(harm):
    with pytest.raises(ValidationError, match="weight"):
        Forecast(name="all", harm=harm)


@pytest.mark.parametrize("shape", ["cells", "fitted"])
def test_robberies_outrank_a_busy_shop_and_one_murder_makes_no_hotspot(rows, shape):
    jitter = np.random.default_rng(0).uniform(-40, 40, (2, len(rows)))
    rows = rows.assign(x=rows.x + jitter[0], y=rows.y + jitter[1])
    points = Points(
        rows.x.to_numpy(), rows.y.to_numpy(), AS_OF.toordinal() - rows.day.to_numpy(), np.ones(len(rows))
    )
    prior = np.bincount(rows.cell, minlength=len(GRID)) + 0.01
    asked = {"grid": GRID, "prior": prior, "points": points, "other_points": points[:0], "horizon_days": 365}
    by_count = select_hotspots(Request(**asked, hotspots=1, shape=shape))
    by_harm = select_hotspots(
        Request(
            **asked, hotspots=len(CELLS), shape=shape, mean_harm=HarmMap.of(rows, AS_OF, GRID, WEIGHTS, ())
        )
    )
    assert (by_count.cells[0], by_count.harm, by_harm.cells[0]) == (SHOP, None, CORNER)
    assert (by_harm.shape, by_harm.expected.argmax()) == (shape, by_harm.cells.tolist().index(SHOP))
    # Its own record is 9 times a plain cell's.
    assert by_harm.harm[by_harm.cells == MURDER] < 2 * np.median(by_harm.harm)
    assert by_harm.harm.sum() == pytest.approx(label_weights(list(rows.offence), WEIGHTS).sum(), rel=0.25)


def test_harm_follows_the_hours_of_the_harmful_offences():
    days, nights = (np.tile(week, (len(CELLS), 7)) for week in ([9, 1, 1], [1, 1, 9]))
    rows = pd.concat([weekly(days, offence="Theft"), weekly(nights, 20, offence="Robbery")])
    rows = rows.astype({"offence": "category"}).sort_values("day")
    model = WeekModel.fit(week_times(rows, Shifts()), AS_OF, GRID, Shifts())
    [shares] = model.shares([LISTED])
    harm = shares * model.mean_harm(LISTED.shapes, label_weights(labels_of(rows.offence.array), WEIGHTS))
    assert shares[:, 2::3].sum() / shares.sum() < 0.25
    assert harm[:, 2::3].sum() / harm.sum() == pytest.approx(0.75, abs=0.05)


def test_an_offence_whose_rows_all_count_zero_changes_no_harm(rows):
    none = rows_at([SHOP], [np.datetime64(AS_OF) - 1], "Arson", count=0)
    both = pd.concat([rows, none]).astype({"offence": "category"}).sort_values("day")
    x, y = GRID.columns[CELLS] + 0.5, GRID.rows[CELLS] + 0.5
    with_zero, without = (HarmMap.of(own, AS_OF, GRID, WEIGHTS, ())(x, y) for own in (both, rows))
    assert with_zero == pytest.approx(without)
