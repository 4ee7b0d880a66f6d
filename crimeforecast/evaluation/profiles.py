"""Works out what a hotspot's card says of its trend, its offences and its surroundings.

Incidents and shapes go in, and rows for the store come out. Hotspots are numbered by position, from 0. An
event with many rows counts once. A `home` is an address that may be a victim's (see `incidents.homes`).

Rare offences and a ring's figures are withheld here if they could reveal one incident, or a home. The caller
must leave out the hotspots that have fewer than `FEWEST` incidents.
"""

import numpy as np
import pandas as pd
import shapely

from crimeforecast.dispersion import dispersion
from crimeforecast.grid import Grid
from crimeforecast.incidents.history import History
from crimeforecast.incidents.homes import can_be_shown
from crimeforecast.periods import Duration, Period

FEWEST = 5  # a place with fewer incidents gets no breakdown; a home's incidents count as one
QUARTER, QUARTERS = Duration(months=3), 12
WELL_COVERED = 0.95  # a period's count is unknown if the feed covered a smaller share of its days
WELL_RECORDED = 0.8  # or if, for any reason, the data holds a smaller share of its incidents
MOST_OFFENCES, MOST_CLASSES = 5, 3  # as many as a card has room for
FEWEST_OF_AN_OFFENCE = 3  # to name a rarer one would show single incidents
CONCENTRATED = 1.5  # times the area's density; places that are less dense say nothing of a hotspot


def quarterly_counts(incidents: pd.DataFrame, hotspots: int, quarters: list[Period]) -> np.ndarray:
    """Counts by hotspot (rows) and quarter (columns).

    `incidents` has the columns hotspot, occurred_at and count. Every one must lie within the `quarters`.
    """
    starts = np.array([quarter.start for quarter in quarters], dtype="datetime64[s]")
    quarter = np.searchsorted(starts, incidents["occurred_at"].to_numpy("datetime64[s]"), side="right") - 1
    counts = np.zeros((hotspots, len(quarters)))
    np.add.at(counts, (incidents["hotspot"].to_numpy(), quarter), incidents["count"].to_numpy())
    return np.maximum(counts, 0)


def recorded(history: History, periods: list[Period], cells: np.ndarray) -> np.ndarray:
    """The share of incidents that the data should hold, by cell (rows) and period. NaN if too little."""
    columns = []
    for period in periods:
        shares = history.recorded_shares(period)
        shares = shares[cells] if len(shares) > 1 else shares.repeat(len(cells))
        known = (history.covered_share(period) >= WELL_COVERED) & (shares >= WELL_RECORDED)
        columns.append(np.where(known, shares, np.nan))
    return np.column_stack(columns)


def yearly_trend(
    counts: np.ndarray, quarters: list[Period], history: History, cells: np.ndarray
) -> pd.DataFrame:
    """Each hotspot's `last_year`, `year_before` and `trend`, from its `quarterly_counts` and its cell.

    The trend is rising or falling only if the change is over twice its standard error.
    """
    years = [Period(quarters[-4].start, quarters[-1].end), Period(quarters[-8].start, quarters[-5].end)]
    days = recorded(history, years, cells) * [year.days for year in years]
    last, before = counts[:, -4:].sum(axis=1), counts[:, -8:-4].sum(axis=1)
    share, both = days[:, 0] / days.sum(axis=1), last + before
    ratio = dispersion(counts, np.nan_to_num(recorded(history, quarters, cells))).ratio
    variance = ratio * both * share * (1 - share)
    z = (last - share * both) / np.sqrt(np.maximum(variance, 1))
    return pd.DataFrame(
        {
            "last_year": np.where(np.isnan(days[:, 0]), np.nan, last),
            "year_before": np.where(np.isnan(days[:, 1]), np.nan, before),
            "trend": pd.Series(np.select([z > 2, z < -2], ["rising", "falling"], "steady")).mask(np.isnan(z)),
        }
    )


def with_current_rate(
    years: pd.DataFrame, now_a_year: np.ndarray, this_week: np.ndarray, change: np.ndarray
) -> pd.DataFrame:
    """Updates the rows of `yearly_trend` by each hotspot's current rate.

    `now_a_year` and `this_week` are its rates for the coming quarter and week, both in incidents a year. If
    either is nearer the earlier year's count than the last year's, the trend is over, and becomes steady. A
    recent `change` of 1 or -1 (see `current_rate.changes`) overrides all that.
    """
    last, before = years["last_year"], years["year_before"]
    undone = np.any(
        [(rate - (last + before) / 2) * (last - before) < 0 for rate in (now_a_year, this_week)], axis=0
    )
    trend = years["trend"].mask(undone, "steady").mask(change > 0, "rising").mask(change < 0, "falling")
    return years.assign(
        trend=trend.where(last.notna()), now_a_year=np.where(last.notna(), now_a_year, np.nan)
    )


def offence_mix(incidents: pd.DataFrame) -> pd.DataFrame:
    """Each hotspot's commonest offences, from incidents with hotspot, offence, count and home.

    Ties go by the alphabet. The rest are pooled in a row without a name.
    """
    groups = incidents.groupby(["hotspot", "offence"], dropna=False)
    rows = groups["count"].sum().rename("incidents").reset_index()
    group = groups.ngroup().to_numpy()
    count, home = incidents["count"].to_numpy(), incidents["home"].to_numpy()
    rows["offence"] = rows["offence"].where(can_be_shown(group, count, home, len(rows), FEWEST_OF_AN_OFFENCE))
    rows = rows[rows["incidents"] > 0]
    rows = rows.sort_values(["incidents", "offence"], ascending=[False, True])
    position = rows["offence"].notna().groupby(rows["hotspot"]).cumsum()
    named = rows["offence"].notna() & (position <= MOST_OFFENCES)
    rows = rows.assign(
        offence=rows["offence"].where(named), position=position.where(named, MOST_OFFENCES + 1)
    )
    mix = rows.groupby(["hotspot", "position", "offence"], dropna=False, as_index=False)["incidents"].sum()
    by_hotspot = mix.groupby("hotspot")
    mix = mix.assign(
        share=mix["incidents"] / by_hotspot["incidents"].transform("sum"), position=by_hotspot.cumcount() + 1
    )
    return mix[by_hotspot["offence"].transform("count") > 0]


def surroundings(shapes: np.ndarray, metres: float, grid: Grid) -> np.ndarray:
    """Each shape with the land within `metres` of it."""
    grown = shapely.buffer(shapes, metres / grid.unit_m, quad_segs=4)
    shapely.prepare(grid.boundary)
    cut = ~shapely.contains(grid.boundary, grown)
    grown[cut] = shapely.intersection(grown[cut], grid.boundary)
    return grown


def points_within(shapes: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of a shape and a point inside it, as indices. Unlike hotspots, these shapes may overlap."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    shapely.prepare(shapes)
    found = []
    for shape, (west, south, east, north) in zip(shapes, shapely.bounds(shapes), strict=True):
        first, last = np.searchsorted(x, [west, east])
        boxed = first + np.flatnonzero((y[first:last] >= south) & (y[first:last] <= north))
        found.append(order[boxed[shapely.intersects_xy(shape, x[boxed], y[boxed])]])
    return np.repeat(np.arange(len(shapes)), [len(points) for points in found]), np.concatenate(found)


def densities(
    shapes: np.ndarray, around: np.ndarray, incidents: np.ndarray, history: History, grid: Grid
) -> pd.DataFrame:
    """The density of incidents in each hotspot, and in the ring around it, over the whole area's.

    `around` is from `surroundings`, and `incidents` has each hotspot's sum of `history.events.evidence`.
    """
    events = history.events
    average = max(events.evidence.sum(), 1) / grid.boundary.area
    shape, event = points_within(around, events.x, events.y)
    shapely.prepare(shapes)
    outside = ~shapely.intersects_xy(shapes[shape], events.x[event], events.y[event])
    shown = can_be_shown(
        shape[outside], events.evidence[event[outside]], events.homes[event[outside]], len(shapes), FEWEST
    )
    nearby = np.where(shown, np.bincount(shape, events.evidence[event], len(shapes)) - incidents, np.nan)
    ring_area = np.maximum(shapely.area(around) - shapely.area(shapes), 1)
    return pd.DataFrame(
        {
            "times_average": incidents / shapely.area(shapes) / average,
            "nearby_incidents": nearby,
            "nearby_times_average": nearby / ring_area / average,
        }
    )


def concentrated_places(around: np.ndarray, places: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """Up to three classes of place, such as bars, that are denser around each hotspot than in the whole area.

    `around` is from `surroundings`, and `places` has class, x and y. A row of the result has `hotspot`,
    `class`, the number of `places`, their density as `times_average`, and a `position` from 1.
    """
    places = places[grid.locate(places["x"].to_numpy(float), places["y"].to_numpy(float)) >= 0]
    hotspot, place = points_within(around, places["x"].to_numpy(float), places["y"].to_numpy(float))
    pairs = pd.DataFrame({"hotspot": hotspot, "class": places["class"].to_numpy()[place]})
    rows = pairs.value_counts().rename("places").reset_index()
    in_area = places["class"].value_counts().reindex(rows["class"]).to_numpy()
    usual = in_area * shapely.area(around)[rows["hotspot"]] / grid.boundary.area
    rows["times_average"] = rows["places"] / usual
    # By the Poisson log-likelihood ratio, so that six bars come before one rare museum.
    rows["evidence"] = rows["places"] * np.log(rows["times_average"]) - rows["places"] + usual
    rows = rows[rows["times_average"] >= CONCENTRATED]
    rows = rows.sort_values(["evidence", "class"], ascending=[False, True])
    rows["position"] = rows.groupby("hotspot").cumcount() + 1
    return rows[rows["position"] <= MOST_CLASSES].drop(columns="evidence")
