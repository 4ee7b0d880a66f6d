"""Writes hotspots and cell forecasts as GIS files or CSV, in longitude and latitude, and scores as CSV."""

import logging
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import pandas as pd
import shapely

from crimeforecast.config.output import Export
from crimeforecast.errors import InputError, suggest
from crimeforecast.report.exports.spreadsheets import escape_formulas
from crimeforecast.report.names import slug
from crimeforecast.store.database import Store

if TYPE_CHECKING:
    import geopandas as gpd

log = logging.getLogger(__name__)

SCORE_TABLES = ("metrics", "model_gains", "track_record")
EXCEL_CELL_LIMIT = 32_767  # characters; a longer cell spills into the next row


def export(
    store: Store,
    folder: Path,
    *,
    formats: Collection[str] = (),
    contents: Collection[str] = (),
    forecast: str | None = None,
    on: date | None = None,
) -> list[Path]:
    """Write `contents` (hotspots, cells, metrics) in `formats` to `folder`, and return the files.

    Empty `contents` or `formats` means all of them. With `on`, write only the list that was in force that
    day.
    """
    if on and set(contents) - {"hotspots"}:
        raise InputError("--on gives past hotspot lists only. Past cell forecasts and metrics are not kept.")
    if "metrics" in contents and formats and "csv" not in formats:
        raise InputError("Metrics are exported as CSV only. Add --format csv.")
    contents = ["hotspots"] if on else contents or ["hotspots", "cells", "metrics"]
    tables = [
        table
        for summary in published_forecasts(store, forecast)
        for table in _tables(store, summary, contents, on)
    ]
    if not tables:
        first = min(row["period_start"] for row in store.records("hotspot_lists", **_only(forecast)))
        raise InputError(f"No list was in force on {on}. The first was issued on {first}.")
    folder.mkdir(parents=True, exist_ok=True)
    # The files are moved into place only when all have been written.
    with _drafts_in(folder) as drafts:
        for name, rows in tables:
            for suffix in formats or WRITERS:
                if suffix == "csv" or "wkt" in rows:
                    WRITERS[suffix](rows, drafts / f"{name}.{suffix}")
        return [draft.replace(folder / draft.name) for draft in sorted(drafts.iterdir())]


def refresh(store: Store, wanted: Export) -> None:
    """Replace one `[[export]]` file atomically, so that a reader never finds it half written."""
    content = "metrics" if wanted.what in SCORE_TABLES else wanted.what
    tables = [
        rows
        for summary in published_forecasts(store, wanted.forecast)
        for name, rows in _tables(store, summary, [content], None)
        if name.startswith(f"{wanted.what}-")
    ]
    wanted.path.parent.mkdir(parents=True, exist_ok=True)
    with _drafts_in(wanted.path.parent) as drafts:
        draft = drafts / wanted.path.name
        WRITERS[draft.suffix[1:].lower()](pd.concat(tables, ignore_index=True), draft)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(wanted.path)


def published_forecasts(store: Store, name: str | None) -> list[dict]:
    """The `forecast_summary` row of the named forecast, or of every forecast if `name` is None.

    Raises `InputError` if it is not published.
    """
    summaries = {row["forecast"]: row for row in store.records("forecast_summary")}
    if not summaries:
        raise InputError("No forecast is published yet. Use `crimeforecast run` first, or check --out.")
    if name is not None and name not in summaries:
        raise InputError(f"No forecast named {name!r} is published. {suggest(name, summaries)}")
    return [summaries[key] for key in sorted(summaries) if name in (None, key)]


@contextmanager
def _drafts_in(folder: Path) -> Iterator[Path]:
    """A temporary subfolder.

    `TemporaryDirectory` will not do: on Windows, only its owner could read the files moved out of it.
    """
    drafts = folder / f".export-{uuid4().hex}"
    drafts.mkdir()
    try:
        yield drafts
    finally:
        shutil.rmtree(drafts)


def _only(forecast: str | None) -> dict[str, str]:
    return {} if forecast is None else {"forecast": forecast}


def _tables(
    store: Store, summary: dict, contents: Collection[str], on: date | None
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The name, without a suffix, and the rows of each file for one forecast."""
    forecast = summary["forecast"]
    name = slug(forecast)

    def rows(query: str, **parameters: object) -> pd.DataFrame:
        # Through Arrow, so that dates stay dates and whole numbers stay whole.
        return store.relation(query, **parameters).to_arrow_table().to_pandas(types_mapper=pd.ArrowDtype)

    if on:
        for list_id, period_end in store.execute("export/list_on", forecast=forecast, day=on).fetchall():
            if period_end <= on:
                log.warning("The %s list was the newest on %s, but its period had ended", forecast, on)
            yield f"hotspots-{name}-on-{on}", rows("export/hotspots", list_id=list_id)
    elif "hotspots" in contents:
        yield f"hotspots-{name}", rows("export/hotspots", list_id=summary["list_id"])
    if "cells" in contents:
        yield f"cells-{name}", rows("export/cells", forecast=forecast, cell_id=None)
    if "metrics" in contents:
        for table in SCORE_TABLES:
            yield f"{table}-{name}", store.read(table, forecast=forecast)


def _write_csv(rows: pd.DataFrame, path: Path) -> None:
    rows = rows.copy()
    if "wkt" in rows:
        rows["wkt"] = [_short_enough(wkt) for wkt in rows["wkt"]]
    for column in rows:
        if pd.api.types.is_string_dtype(rows[column]):
            rows[column] = rows[column].astype(object).map(escape_formulas, na_action="ignore")
    # Excel reads UTF-8 only after a byte order mark.
    rows.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _short_enough(wkt: str) -> str:
    """The shape, simplified until its WKT fits in one cell of Excel."""
    tolerance = 1e-6  # degrees, about 10 cm
    while len(wkt) > EXCEL_CELL_LIMIT:
        wkt = shapely.to_wkt(shapely.from_wkt(wkt).simplify(tolerance, preserve_topology=False), 8)
        tolerance *= 2
    return wkt


def _with_geometry(rows: pd.DataFrame) -> "gpd.GeoDataFrame":
    import geopandas as gpd

    shapes = shapely.from_wkt(rows["wkt"].to_numpy(object))
    return gpd.GeoDataFrame(rows.drop(columns="wkt"), geometry=shapes, crs=4326)


def _write_geojson(rows: pd.DataFrame, path: Path) -> None:
    _with_geometry(rows).to_file(path, use_arrow=True, RFC7946="YES", COORDINATE_PRECISION=8)


def _write_geopackage(rows: pd.DataFrame, path: Path) -> None:
    # ArcGIS needs one kind of shape a layer, and older tools warn about GeoPackage 1.4.
    _with_geometry(rows).to_file(
        path,
        layer=re.sub(r"\W", "_", path.stem),
        use_arrow=True,
        promote_to_multi=True,
        geometry_type="MultiPolygon",
        VERSION="1.2",
    )


def _write_geoparquet(rows: pd.DataFrame, path: Path) -> None:
    _with_geometry(rows).to_parquet(path, index=False)


WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    "geojson": _write_geojson,
    "gpkg": _write_geopackage,
    "csv": _write_csv,
    "parquet": _write_geoparquet,
}
