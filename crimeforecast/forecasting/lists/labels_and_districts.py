"""Names hotspots and assigns them to districts, using the incidents known on the as-of date."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import shapely

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.arrays import true_indices
from crimeforecast.forecasting.question import Question
from crimeforecast.hotspots.districts import RECENT_DAYS, district_shares, home_districts
from crimeforecast.hotspots.labels import name_hotspots
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.request import MIN_INCIDENTS, Request, best_of_groups
from crimeforecast.hotspots.selection import Selection, select_hotspots
from crimeforecast.incidents.homes import NO_HOME


def describe(
    question: Question, shapes: np.ndarray, earlier_labels: Sequence[str | None] = ()
) -> pd.DataFrame:
    """The label, bounds (in words), lon, lat and wkt of each shape. See `name_hotspots` for the labels."""
    grid, places = question.grid, question.inputs.layout.places_before(question.as_of)
    rows = question.known.rows_since(date.min, "day", "x", "y", "address", "home", "evidence")
    rows = _naming_rows(rows, shapes)
    names = name_hotspots(shapes, rows, places, grid, streets=question.streets, earlier=earlier_labels)
    lon, lat = grid.to_lon_lat(*shapely.get_coordinates(shapely.centroid(shapes)).T)
    return pd.DataFrame(
        {
            "label": np.array([name.label for name in names], object),
            "bounds": np.array([name.bounds and name.bounds.text for name in names], object),
            "lon": lon,
            "lat": lat,
            "wkt": grid.to_wkt(shapes),
        }
    )


def shares_by_district(question: Question, shapes: np.ndarray) -> pd.DataFrame:
    """How each shape's recent incidents divide among the districts (see `district_shares`)."""
    known = question.known
    recent = known.newest_day - timedelta(RECENT_DAYS), "day", "x", "y", "district", "count"
    return district_shares(
        shapes, known.rows_since(*recent), known.usable_rows_since(*recent), question.districts
    )


def districts_of(question: Question, selection: Selection) -> np.ndarray:
    """The name of the district that each hotspot belongs to."""
    return home_districts(shares_by_district(question, selection.shapes), question.districts[selection.cells])


def select_for_districts(question: Question, request: Request) -> Selection:
    """Like `select_hotspots`, but a hotspot fills the quota of the district that its incidents name.

    `select_hotspots` goes by the district of a hotspot's cell. If the two differ for any hotspot, a longer
    list is chosen, and the best of each district are kept.
    """
    selection = select_hotspots(request)
    cells_own = question.districts[selection.cells]
    if not request.by_district or (districts_of(question, selection) == cells_own).all():
        return selection
    spare = select_hotspots(replace(request, per_district=2 * request.quotas[0] + 2))
    quota_of = dict(zip(question.districts, request.groups, strict=True))
    groups = np.array([quota_of[district] for district in districts_of(question, spare)], int)
    kept = best_of_groups(-np.arange(len(groups)), groups, request.quotas)
    return replace(spare[kept], note=selection.note)


def desks_inside(question: Question, shapes: np.ndarray) -> int:
    """How many desks lie in the shapes. A rise since a list was issued means that one was missed then."""
    return int((containing(shapes, *question.known.desks.doors(placeholders=True).T) >= 0).sum())


def _naming_rows(rows: pd.DataFrame, shapes: np.ndarray) -> pd.DataFrame:
    """The rows from which the shapes are named, each with a `count` that is its weight.

    An event counts once. So does a home, and only if several share its block. Outside the shapes, only each
    address's newest row is kept, to show how the feed spells it.
    """
    addresses, at_home = rows["address"].array, rows["home"].to_numpy() != NO_HOME
    homes = rows["home"][at_home & (addresses.codes >= 0)].drop_duplicates(keep="last").index.to_numpy()
    codes, of_home = np.unique(addresses.codes[homes], return_inverse=True)
    blocks = pd.factorize(
        pd.Series([str(parse_address(text)) for text in addresses.categories[codes].tolist()])
    )[0]
    naming = ~at_home
    naming[homes[np.bincount(blocks[of_home])[blocks[of_home]] >= MIN_INCIDENTS]] = True

    newest, candidates = np.full(len(addresses.categories) + 1, -1, np.int32), true_indices(naming)
    np.maximum.at(newest, addresses.codes[naming], candidates)
    kept = naming & (containing(shapes, rows["x"].to_numpy(), rows["y"].to_numpy()) >= 0)
    kept[newest[newest >= 0]] = True
    return rows[kept].assign(count=np.where(at_home[kept], 1, rows["evidence"][kept]))
