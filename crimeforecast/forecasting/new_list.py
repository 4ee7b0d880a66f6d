"""A new list: its shapes, their expected counts, and their ids and names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation.past_forecasts import ListCalibration, PastForecast
from crimeforecast.forecasting.cells import Trained
from crimeforecast.forecasting.inputs import Earlier, HotspotList
from crimeforecast.forecasting.lists import baseline_cells, list_request
from crimeforecast.forecasting.question import Question
from crimeforecast.hotspots.addresses import parse_address
from crimeforecast.hotspots.identity import match_hotspots
from crimeforecast.hotspots.labels import label_hotspots
from crimeforecast.hotspots.request import MIN_INCIDENTS
from crimeforecast.hotspots.selection import select_hotspots
from crimeforecast.hotspots.weighing import weigh_again
from crimeforecast.incidents.homes import NO_HOME


def new_list(
    question: Question, trained: Trained, scored: Sequence[PastForecast], earlier: Earlier
) -> HotspotList:
    grid, level, baseline = question.grid, trained.cells.level, question.lineup.baseline
    request = list_request(question, question.known, trained.expected)
    selection = weigh_again(request, earlier.kept.selection) if earlier.kept else select_hotspots(request)
    calibration = ListCalibration.learn(scored, trained.spread)
    expected = selection.expected * calibration.scale
    bounds = calibration.spread.with_level(level.variance + calibration.list_variance).intervals(expected)
    lon, lat = grid.to_lon_lat(*shapely.get_coordinates(shapely.centroid(selection.shapes)).T)
    rows = bounds[["lower", "upper"]].assign(
        rank=np.arange(1, len(expected) + 1),
        cell_id=grid.cell_ids[selection.cells],
        district=question.districts[selection.cells],
        expected=expected,
        area_m2=shapely.area(selection.shapes) * grid.unit_m**2,
        lon=lon,
        lat=lat,
        wkt=grid.to_wkt(selection.shapes),
        **_identities(question, selection.shapes, earlier),
    )
    rivals = baseline_cells(request, trained.cells, selection)[baseline]
    total = calibration.total_spread(expected, level.variance).intervals(expected.sum(keepdims=True))
    return HotspotList(
        period=question.period,
        selection=selection,
        rows=rows,
        baseline=grid.polygons[rivals],
        figures={
            "model": trained.published,
            "shape": selection.shape,
            "note": selection.note,
            "area_share": float(rows.area_m2.sum() / grid.area_m2.sum()),
            "baseline_area_share": float(grid.area_m2[rivals].sum() / grid.area_m2.sum()),
            "expected": float(expected.sum()),
            "lower": int(total["lower"][0]),
            "upper": int(total["upper"][0]),
            "area_expected": float(trained.expected.sum()),
        },
    )


def address_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """Incidents by position and address."""
    counts = rows.groupby(["x", "y", "address"], as_index=False)["count"].sum()
    return counts.astype({"address": "str"})


def _naming_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """A home helps to name a place once, and only if several share its block."""
    at_home = rows["home"] != NO_HOME
    homes = rows[at_home].dropna(subset="address").drop_duplicates("home", keep="last")
    blocks = pd.Series([str(parse_address(address)) for address in homes["address"]], homes.index, object)
    shared = blocks.map(blocks.value_counts()) >= MIN_INCIDENTS
    return pd.concat([rows[~at_home], homes[shared].assign(count=1)])


def _identities(question: Question, shapes: np.ndarray, earlier: Earlier) -> dict[str, np.ndarray]:
    """A place keeps its id and name: first from the previous list, else from any list that it was once on."""
    grid, places = question.grid, question.inputs.layout.places_before(question.as_of)
    labels = np.array(
        label_hotspots(shapes, address_counts(_naming_rows(question.known.rows)), places, grid), dtype=object
    )
    ids, status = np.zeros(len(shapes), dtype=int), np.full(len(shapes), "new", dtype=object)
    if earlier.listed is not None and earlier.previous is not None:
        once = earlier.listed[~earlier.listed.hotspot_id.isin(earlier.previous.hotspot_id)]
        for known, state in ((earlier.previous, "staying"), (once, "new")):
            unnamed = np.flatnonzero(ids == 0)
            match = match_hotspots(shapes[unnamed], grid.from_wkt(known.wkt))
            found, old = unnamed[match >= 0], known.iloc[match[match >= 0]]
            ids[found], labels[found], status[found] = old.hotspot_id, old.label, state
    newcomers = np.flatnonzero(ids == 0)
    ids[newcomers] = earlier.next_id + np.arange(len(newcomers))
    # A kept name and a new one can coincide; the older hotspot has the better claim.
    by_age = np.argsort(ids)
    for row in by_age[pd.Series(labels[by_age]).duplicated().to_numpy()]:
        labels[row] = f"{labels[row]} (#{ids[row]})"
    return {"hotspot_id": ids, "label": labels, "status": status}
