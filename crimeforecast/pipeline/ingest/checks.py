"""What depends on the as-of date: checks on each feed, default points, and the known classes of place."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config import Config
from crimeforecast.config.area import Area
from crimeforecast.errors import DataWarning
from crimeforecast.grid import Grid
from crimeforecast.incidents import feed_checks
from crimeforecast.incidents.desks import MIN_ROWS, Pile, find_piles
from crimeforecast.pipeline.inputs import load_grid
from crimeforecast.store.database import Store

NAMED_POINT_REACH_M = 25
LANDMARK_REACH_M = 75


def store_checks(config: Config, store: Store, as_of: date | None) -> list[DataWarning]:
    before = as_of or date.max
    store.delete("private.place_classes")
    configured = [
        name
        for source in config.places
        for name in (source.classes or () if source.class_ else [source.name])
    ]
    store.execute("ingest/place_classes", configured=configured, before=before)

    store.delete("default_points")
    daily = store.query("ingest/daily_rows", before=before)
    if daily.empty:
        return []
    warnings = [warning for name, own in daily.groupby("source") for warning in _check_feed(store, name, own)]
    return warnings + _store_default_points(
        config.area, store, feed_checks.last_real_day(daily).date(), before
    )


def _check_feed(store: Store, name: str, daily: pd.DataFrame) -> Iterator[DataWarning]:
    last = feed_checks.last_real_day(daily)
    by_age = daily.groupby((last - daily["day"]).dt.days // feed_checks.STEP_DAYS).sum(numeric_only=True)
    if fall := feed_checks.falling_share(by_age, "located", drop=0.05):
        days, now, usual = fall
        yield DataWarning(
            name,
            "geocoding",
            f"{name}: the geocoding rate has fallen. {now:.0%} of rows in its last {days} days have a "
            f"position in the area, against {usual:.0%} before, so recent counts are too low.",
        )
    for key in ("offence", "address", "id"):
        if fall := feed_checks.falling_share(by_age, key, drop=0.5):
            yield DataWarning(
                name,
                "renamed_column",
                f"{name}: the `{key}` column is empty in {1 - fall[1]:.0%} of its last {fall[0]} days' rows. "
                "If the publisher has renamed it, put the new name in the configuration.",
            )
    span = timedelta(feed_checks.STEP_DAYS * (max(feed_checks.RECENT_STEPS) + feed_checks.YEAR_STEPS))
    counts = store.query("ingest/offence_ages", source=name, first=last.date() - span, last=last.date())
    if shift := feed_checks.shifted_labels(counts):
        days, gone, new = shift
        changes = [
            f"{verb}: {', '.join(labels)}."
            for verb, labels in (("All but gone", gone), ("New", new))
            if labels
        ]
        yield DataWarning(
            name,
            "offence_labels",
            f"{name}: offence labels have shifted in its last {days} days. {' '.join(changes)} "
            "Check that each forecast's `offences` still match.",
        )


def _store_default_points(area: Area, store: Store, last: date, before: date) -> list[DataWarning]:
    grid = load_grid(store)
    reach = NAMED_POINT_REACH_M / grid.unit_m
    real = _projected(area.real_points, grid)
    sought = [
        (Pile(x, y, "it is listed in area.default_points"), reach)
        for x, y in _projected(area.default_points, grid)
    ]
    # A pile that began lately would be lost in a long history, so recent spans are judged too.
    found = [
        pile
        for since in (date.min, last - timedelta(365), last - timedelta(90))
        for pile in _piles(store, grid, since, before)
    ]
    for pile in sorted(found, key=lambda pile: pile.evidence is None):
        if not any(abs(pile.x - x) <= reach and abs(pile.y - y) <= reach for x, y in real):
            sought.append((pile, 0))
    warnings, seen = [], set[tuple[float, float]]()
    for pile, within in sought:
        points = store.query("ingest/points_near", x=pile.x, y=pile.y, reach=within, before=before)
        points = points.loc[[position not in seen for position in zip(points["x"], points["y"], strict=True)]]
        seen.update(zip(points["x"], points["y"], strict=True))
        if pile.evidence:
            store.append("default_points", points, evidence=pile.evidence)
        if len(points) and not within:
            warnings.append(_pile_warning(pile, points.iloc[0]))
    return warnings


def _projected(lat_lon: Sequence[tuple[float, float]], grid: Grid) -> list[list[float]]:
    lat, lon = np.reshape(lat_lon, (-1, 2)).T
    return np.column_stack(grid.from_lon_lat(lon, lat)).tolist()


def _piles(store: Store, grid: Grid, since: date, before: date) -> list[Pile]:
    period = {"since": since, "before": before}
    points = store.query("ingest/busiest_points", **period)
    if not (points["rows"] >= MIN_ROWS).any():
        return []
    spots = shapely.points(points[["x", "y"]].to_numpy())
    landmarks = {
        "police": shapely.from_wkb([row for (row,) in store.execute("ingest/police_places").fetchall()]),
        "centre": [grid.boundary.centroid, grid.boundary.envelope.centroid],
    }
    near = [
        shapely.dwithin(shapely.GeometryCollection(list(shapes)), spots, LANDMARK_REACH_M / grid.unit_m)
        for shapes in landmarks.values()
    ]
    points["landmark"] = np.select(near, list(landmarks), "")
    labels = store.query("ingest/point_labels", x=points["x"].tolist(), y=points["y"].tolist(), **period)
    return find_piles(
        points, labels, store.query("ingest/offence_totals", **period).set_index("offence")["rows"]
    )


def _pile_warning(pile: Pile, point: pd.Series) -> DataWarning:
    # Four decimals are enough for the configuration, and name no house.
    spot = f"[{point['lat']:.4f}, {point['lon']:.4f}]"
    opening = f"{point['incidents']:,.0f} incidents lie on one point, {spot}"
    if pile.evidence:
        message = (
            f"{opening}, which looks like a geocoder's default: {pile.evidence}. They are flagged and make "
            "no hotspot. If it is a real address, add it to area.real_points."
        )
        return DataWarning(None, "default_point", message)
    message = (
        f"{opening}, far more than on any other. It is taken as real. Add it to area.default_points "
        "if it is a geocoder's default, or to area.real_points to end this warning."
    )
    return DataWarning(None, "busy_point", message)
