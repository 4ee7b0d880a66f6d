"""Ranks tonight's places by their current rate: every hotspot on the list, and places in flare-ups.

The list itself does not change. A flare-up adds places only if its offences are the forecast's, and only if
flare-ups of its category have not been seen to die out.
"""

from datetime import timedelta

import numpy as np
import pandas as pd
import shapely

from crimeforecast.flare_ups.wording import blocks_of, name_of
from crimeforecast.forecasting.engine import ONE_THREAD
from crimeforecast.forecasting.flare_ups import FlareUps
from crimeforecast.forecasting.inputs import HotspotList
from crimeforecast.forecasting.question import Question
from crimeforecast.forecasting.rates import CurrentRate
from crimeforecast.hotspots.request import DOOR_CLEARANCE_M
from crimeforecast.models.current_rate import WEEK_DAYS
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import Period

MAX_PLACES_A_FLARE_UP = 3
LISTED_COLUMNS = ["label", "bounds", "hotspot_id", "district", "cell_id"]
TRENDS = np.array(["steady", "rising", "falling"])  # by `Rates.change`


@ONE_THREAD
def tonight(
    question: Question, hotspots: HotspotList, flare_ups: FlareUps, rate: CurrentRate
) -> pd.DataFrame:
    """The rows of the table `tonight`, best first, each with its `shape` in the grid's CRS.

    `hotspots` is the list in force. A row's `usual` is its incidents on the as-of day by the standing
    forecast, and `expected` is that number adjusted by the current `rate`.
    """
    grid, listed, day = question.grid, hotspots.rows, question.as_of
    share = listed["expected"].to_numpy(float) / max(hotspots.figures["area_expected"], 1e-9)
    shapes = hotspots.selection.shapes
    rows = listed[LISTED_COLUMNS].assign(shape=shapes, flare_up=-1, harm=listed["harm"] / listed["expected"])
    rows = rows.assign(**vars(rate.of(shapes, hotspots.selection.cells, WEEK_DAYS, share)))

    to_patrol = _cases_to_patrol(question, flare_ups)
    for at, cases in reversed(to_patrol.items()):
        rows.loc[_holding(shapes, cases).any(axis=1), "flare_up"] = at
    added = _added_places(question, flare_ups, to_patrol, shapes)
    if len(added):
        cells = grid.index_of(added["cell_id"])
        added = added.assign(**vars(rate.of(added["shape"].to_numpy(), cells, WEEK_DAYS)))
        rows = pd.concat([rows, added.assign(harm=rows["harm"].mean())], ignore_index=True)

    usual = (
        rows["standing"] * forecast_level(question.known.history, Period(day, day + timedelta(1))).expected
    )
    expected = usual * rows["factor"]
    rows = rows.assign(day=day, usual=usual, expected=expected, harm=rows["harm"].astype(float) * expected)
    rows = rows.sort_values("harm" if question.spec.harm else "expected", ascending=False, kind="stable")
    flares, shapes = flare_ups.rows.to_dict("records"), rows["shape"].to_numpy()
    within = [flares[at] if at >= 0 else None for at in rows["flare_up"]]
    lon, lat = grid.to_lon_lat(*shapely.get_coordinates(shapely.centroid(shapes)).T)
    return rows.assign(
        rank=np.arange(len(rows)) + 1,
        hotspot_id=rows["hotspot_id"].astype("Int64"),
        flare_up_id=pd.array([flare_up and flare_up["flare_up_id"] for flare_up in within], "Int64"),
        trend=TRENDS[rows["change"]],
        why=list(map(_why, within, rows["change"], rows["factor"])),
        lon=lon,
        lat=lat,
        wkt=grid.to_wkt(shapes),
    ).drop(columns=["flare_up", "standing", "factor", "change"])


def _cases_to_patrol(question: Question, flare_ups: FlareUps) -> dict[int, pd.DataFrame]:
    """The cases that the forecast counts, by the position of their flare-up.

    Only flare-ups that should get patrols, and whose cases are mostly the forecast's offences, are included.
    """
    to_patrol = {}
    for at, flare_up in enumerate(flare_ups.rows.itertuples()):
        cases = flare_ups.cases[flare_ups.cases["flare_up_id"] == flare_up.flare_up_id]
        counted = question.known.offences.mask(cases["offence"].array)
        if flare_up.draws_cars and counted.mean() > 0.5:
            to_patrol[at] = cases[counted]
    return to_patrol


def _holding(shapes: np.ndarray, cases: pd.DataFrame) -> np.ndarray:
    """Whether each shape (a row) holds each case (a column)."""
    return shapely.intersects_xy(shapes[:, None], cases["x"].to_numpy(), cases["y"].to_numpy())


def _added_places(
    question: Question, flare_ups: FlareUps, to_patrol: dict[int, pd.DataFrame], listed: np.ndarray
) -> pd.DataFrame:
    """Cell-sized squares over the cases that no hotspot holds, avoiding hotspots, exclusions and desks.

    Their corners lie on a lattice of half cells, so that none is centred on an address.
    """
    grid, places = question.grid, []
    doors = shapely.points(np.reshape(question.known.desks.doors(placeholders=False), (-1, 2)))
    barred = [*listed, *question.exclusions.values(), *shapely.buffer(doors, DOOR_CLEARANCE_M / grid.unit_m)]
    for at, cases in to_patrol.items():
        cases = cases[~_holding(np.array(barred, object), cases).any(axis=0)]
        halves = (cases[["x", "y"]].to_numpy() - grid.origin) // (grid.size / 2)
        corners = np.unique((halves[:, None] - [[0, 0], [0, 1], [1, 0], [1, 1]]).reshape(-1, 2), axis=0)
        corners = corners * grid.size / 2 + grid.origin
        squares = shapely.box(*corners.T, *(corners + grid.size).T)
        for _ in range(MAX_PLACES_A_FLARE_UP):
            inner = shapely.buffer(squares, -1e-4 * grid.size)  # to share an edge is no overlap
            clear = ~shapely.intersects(inner[:, None], np.array(barred, object)).any(axis=1)
            held = _holding(squares, cases) & clear[:, None]
            if not held.any():
                break
            best = held.sum(axis=1).argmax()
            own, cases = cases[held[best]], cases[~held[best]]
            blocks, cell = blocks_of(own), own["cell"].mode()[0]
            label = name_of(blocks) if blocks else flare_ups.rows["label"][at]
            where = {"district": question.districts[cell], "cell_id": grid.cell_ids[cell]}
            places.append({"label": label, "shape": squares[best], "flare_up": at} | where)
            barred.append(squares[best])
    return pd.DataFrame(places)


def _why(flare_up: dict | None, change: int, factor: float) -> str:
    """The sentence in the column `why`."""
    if flare_up:
        first, kind = flare_up["first_day"], flare_up["offence"]
        return f"In a flare-up of {kind}: {flare_up['incidents']} since {first.day} {first:%B}."
    if change:
        return f"Lately {'busier' if change > 0 else 'quieter'}: {factor:.1f} times the list's forecast."
    return "On the list."
