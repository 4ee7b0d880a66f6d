"""Takes a new configuration and a sample of rows, and writes a page that shows how the rows were read.

Beside each result stands the line of configuration that would correct it. The rows go through the same intake
as a run's. The page shows cases and house numbers, so it is internal.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from crimeforecast.addresses.finder import Finder
from crimeforecast.addresses.parsing import parse_address
from crimeforecast.addresses.references import Reference
from crimeforecast.area import grid_of
from crimeforecast.config import Config
from crimeforecast.config.offences import CATEGORIES
from crimeforecast.config.sources import IncidentSource
from crimeforecast.grid import Grid
from crimeforecast.incidents.desks.premises import institution_at
from crimeforecast.incidents.dispositions import is_unfounded
from crimeforecast.incidents.offences import LEFT_OUT, classify
from crimeforecast.incidents.reading.intake import take_in
from crimeforecast.report import formats
from crimeforecast.report.pages.render import render
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text
from crimeforecast.starting.config_text import toml_value
from crimeforecast.starting.names import columns_named
from crimeforecast.starting.scoring import in_the_past
from crimeforecast.store.internal_pages import write_internal_page

PAGE = "init.html"
SHOWN_ROWS, SHOWN_LABELS, SHOWN_POINTS = 4, 200, 15
MAP_SIZE = 560  # pixels on its longer side
# Each thing that is read, and the keys that say where it is.
_MEANINGS = {
    "Happened": ("date",),
    "At the latest": ("end_date",),
    "Reported": ("reported",),
    "Position": ("x", "y"),
    "Address": ("address",),
    "Town": ("town",),
    "Offence": ("offence",),
    "Domestic": ("domestic",),
    "Premises": ("premises",),
    "Status": ("status",),
    "District": ("district",),
    "Case number": ("id",),
    "Incidents": ("count",),
}
_READ_COLUMNS = (
    "occurred_at",
    "ended_at",
    "reported_at",
    "precision",
    "x",
    "y",
    "lon",
    "lat",
    "address",
    "offence",
    "reason",
)


def write_check_page(
    config: Config, table: RawTable, boundary: RawTable, references: Sequence[Reference]
) -> Path:
    """Writes the page for the rows in `table` under the output folder, and returns its path."""
    source, grid = config.incidents[0], grid_of(boundary, config.area)
    finder = Finder(grid, (lambda: references) if references else None)
    [(_, read)] = take_in([(source, table)], grid, config.area.timezone, finder=finder, quiet=True).parts
    kept = [name for name in _READ_COLUMNS if name in read.column_names]
    rows = read.select(kept).to_pandas().reindex(columns=_READ_COLUMNS)
    rows["reason"] = rows["reason"].astype(object)
    usable = rows[rows["reason"].isna()]
    shown = _rows_to_show(rows)
    used = set(source.named_columns())
    page = render(
        "check.html.j2",
        site={"area": config.area, "links": {}, "replay": None},
        config_file=config.path.name,
        origin=table.origin,
        source=source,
        total=len(rows),
        share=table.share,
        usable=len(usable),
        rejected=rows["reason"].value_counts().to_dict(),
        outcomes=rows["reason"].iloc[shown].fillna("").tolist(),
        readings=list(_readings(source, table, rows, shown)),
        unused={name: _written(table, [name], shown) for name in columns_named(table) if name not in used},
        hours=_hours(usable),
        months=_months(usable, table.share),
        labels=_labels(usable),
        categories=[name for name in CATEGORIES if name != "unknown"],
        **_map(usable, grid),
    )
    return write_internal_page(config.out, PAGE, page)


def _rows_to_show(rows: pd.DataFrame) -> list[int]:
    """The indices of a few usable rows from early to late, then of one rejected for the commonest reason."""
    by_time = rows[rows["reason"].isna()].sort_values("occurred_at", kind="stable").index
    rejected = rows.index[rows["reason"].isin(rows["reason"].mode()[:1])][:1]
    indices = (np.linspace(0.1, 0.99, SHOWN_ROWS - len(rejected)) * len(by_time)).astype(int)
    return [*dict.fromkeys(by_time[indices] if len(by_time) else []), *rejected]


def _written(table: RawTable, columns: Sequence[str], shown: list[int]) -> list[str]:
    values = [as_text(table.column(name).take(shown)).to_pylist() for name in columns]
    return [" ".join((column[row] or "")[:120] for column in values).strip() for row in range(len(shown))]


def _readings(
    source: IncidentSource, table: RawTable, rows: pd.DataFrame, shown: list[int]
) -> Iterator[dict]:
    """For each key, its lines of configuration and the shown rows' values, as written and as read."""
    for meaning, keys in _MEANINGS.items():
        given = {key: [value] if isinstance(value := getattr(source, key), str) else value for key in keys}
        given = {key: list(names) for key, names in given.items() if names}
        written = _written(table, [name for names in given.values() for name in names], shown)
        read = [_as_read(keys[0], text, rows.iloc[row]) for text, row in zip(written, shown, strict=True)]
        lines = [f"{key} = {toml_value(names)}" for key, names in given.items()]
        lines += [f"crs = {toml_value(source.crs)}"] if "x" in keys and source.crs else []
        found = bool(given) or "x" in keys
        yield {
            "meaning": meaning,
            "key": keys[0],
            "lines": lines,
            "cells": list(zip(written, read, strict=True)) if found else [],
        }


def _as_read(key: str, written: str, row: pd.Series) -> str:
    """What the intake made of a row's value for a key. It is empty where the value is taken as it stands."""
    if column := {"date": "occurred_at", "end_date": "ended_at", "reported": "reported_at"}.get(key):
        if pd.isna(time := row[column]):
            return "none"
        if key == "date" and row["precision"] == "month":
            return f"{time:%B %Y}"
        has_clock = row["precision"] == "time" if key == "date" else time != time.normalize()
        return f"{time:%a} {formats.moment(time) if has_clock else formats.day(time)}"
    if key == "x":
        return "none" if pd.isna(row["lat"]) else f"{row['lat']:.5f}, {row['lon']:.5f}"
    if key == "offence":
        return _treatment(row["offence"] if pd.notna(row["offence"]) else None)
    if key == "address":
        return str(parse_address(written)) or "none"
    if key == "premises":
        return institution_at(written) or ""
    return "unfounded" if key == "status" and is_unfounded(written) else ""


def _treatment(label: str | None) -> str:
    offence = classify(label)
    if offence.left_out_as:
        return f"left out: {LEFT_OUT[offence.left_out_as][0]}"
    return "unknown kind" if offence.category == "unknown" else CATEGORIES[offence.category]


def _hours(usable: pd.DataFrame) -> list[float]:
    """The share of the rows in each hour of the day. Empty if they have no times."""
    timed = usable.loc[usable["precision"] == "time", "occurred_at"]
    return list(np.bincount(timed.dt.hour, minlength=24) / len(timed)) if len(timed) else []


def _months(usable: pd.DataFrame, share: float) -> dict[str, Any]:
    """Rows by month, scaled up from the sample.

    Outlying dates are only counted, so as not to stretch the axis.
    """
    months = usable["occurred_at"][in_the_past(usable["occurred_at"].to_numpy())].dt.to_period("M")
    if months.empty:
        return {}
    ordered, few = months.sort_values(), len(months) // 100
    low, high = ordered.iloc[few], ordered.iloc[-1 - few]
    near = months[months.between(low - 12, high + 12)]
    counts = near.value_counts().reindex(pd.period_range(near.min(), near.max()), fill_value=0)
    return {
        "days": [month.start_time.date() for month in counts.index],
        "rows": list(counts / share),
        "strays": len(usable) - len(near),
        "first": usable["occurred_at"].min(),
        "last": usable["occurred_at"].max(),
    }


def _labels(usable: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """The offence labels in three groups: of unknown kind, counted, and left out.

    The commonest come first.
    """
    shares = usable["offence"].astype(object).value_counts() / max(1, len(usable))
    groups: dict[str, list] = {"unknown": [], "counted": [], "left_out": []}
    for label, share in shares.items():
        offence = classify(label)
        group = (
            "left_out" if offence.left_out_as else "unknown" if offence.category == "unknown" else "counted"
        )
        # The suggested line does the opposite of what is done now, which is the usual correction.
        other = {"unknown": "theft", "counted": "not_crime", "left_out": "other_crime"}[group]
        other = f"non-domestic {offence.category}" if offence.left_out_as == "domestic" else other
        groups[group].append((label, share, _treatment(label), f"{toml_value(label)} = {toml_value(other)}"))
    return {
        name: {
            "share": sum(row[1] for row in rows),
            "rows": rows[:SHOWN_LABELS],
            "more": len(rows[SHOWN_LABELS:]),
        }
        for name, rows in groups.items()
        if rows
    }


def _map(usable: pd.DataFrame, grid: Grid) -> dict[str, Any]:
    """The boundary and the rows as SVG paths, and the busiest points."""
    west, south, east, north = grid.boundary.bounds
    scale = MAP_SIZE / max(east - west, north - south)

    def pixels(x: Any, y: Any) -> np.ndarray:
        return np.column_stack([(np.asarray(x) - west) * scale, (north - np.asarray(y)) * scale]).round(1)

    rings = shapely.get_rings(shapely.get_parts(grid.boundary.simplify(0.5 / scale)))
    outlines = (
        "M" + "L".join(f"{x},{y}" for x, y in pixels(*shapely.get_coordinates(ring).T)) for ring in rings
    )
    some = usable.iloc[:: len(usable) // 8000 + 1]
    dots = np.unique(pixels(some["x"], some["y"]).astype(int), axis=0)
    by_point = usable.groupby([usable["lat"].round(5), usable["lon"].round(5)])
    points = []
    for (lat, lon), count in (
        by_point.size().sort_values(ascending=False, kind="stable")[:SHOWN_POINTS].items()
    ):
        here = by_point.get_group((lat, lon))
        addresses, offences = (here[name].astype(object).value_counts() for name in ("address", "offence"))
        points.append(
            {
                "pixel": pixels(here["x"][:1], here["y"][:1])[0],
                "share": count / len(usable),
                "address": next(iter(addresses.index), ""),
                "other_addresses": max(0, len(addresses) - 1),
                "offences": list((offences[:2] / count).items()),
                "line": f"default_points = [[{lat:.5f}, {lon:.5f}]]",
            }
        )
    return {
        "map": {
            "width": round((east - west) * scale),
            "height": round((north - south) * scale),
            "km": (east - west) * grid.unit_m / 1000,
            "outline": "Z".join([*outlines, ""]),
            "dots": "".join(f"M{x},{y}h0" for x, y in dots),
        },
        "points": points,
    }
