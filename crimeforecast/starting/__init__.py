"""Writes a first configuration, and a boundary if there is none."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import shapely

from crimeforecast.config.area import known_zone
from crimeforecast.config.values import variable_name
from crimeforecast.errors import InputError
from crimeforecast.sources.feed import Bounds
from crimeforecast.sources.files import read_file
from crimeforecast.sources.geometry import polygons_in
from crimeforecast.sources.paths import matching_files
from crimeforecast.sources.positions import LON_LAT, utm_zone
from crimeforecast.sources.presets import preset
from crimeforecast.sources.table import RawTable
from crimeforecast.starting.notes import notes
from crimeforecast.starting.outline import outline, regions
from crimeforecast.starting.starter import starter_text, toml_value
from crimeforecast.starting.survey import Survey, survey


@dataclass(frozen=True)
class Hints:
    """What the user can say about a source that it may not say itself."""

    crs: str | None = None
    boundary: Path | None = None
    date_format: str | None = None
    timezone: str | None = None
    layer: str | None = None
    token_env: str | None = None
    database_env: str | None = None
    query: str | None = None


def start_from_preset(city: str, output: Path, boundary: Path | None, force: bool) -> list[str]:
    text = preset(city)
    if boundary:
        polygons_in(read_file(boundary), LON_LAT)
        line = f"boundary = {toml_value(_relative(boundary, output))}"
        text = re.sub(r"(?m)^boundary = .*", lambda _: line, text, count=1)
    _write({output: text}, force)
    return []


def start_from_source(source: str | None, output: Path, hints: Hints, force: bool) -> list[str]:
    """Without a `source`, the hints name a database. Returns what was found, in lines for the user."""
    drawn = output.with_name(f"{output.stem}-boundary.geojson")
    _refuse_existing([output] if hints.boundary else [output, drawn], force)
    if hints.timezone:
        try:
            known_zone(hints.timezone)
        except ValueError as error:
            raise InputError(f"--timezone: {error}") from None
    given = read_file(hints.boundary) if hints.boundary else None
    shape = given and shapely.union_all(polygons_in(given, LON_LAT))
    table, origin = _read(source, hints, shape.bounds if shape else None, output)
    found = survey(table, hints.crs, hints.timezone, hints.date_format)

    files = {}
    if given and shape:
        if shape.bounds[2] > 180:
            found = replace(found, lon=found.lon % 360)
        if not shapely.intersects_xy(shape, found.lon, found.lat).any():
            raise InputError(
                f"No incident in {table.origin} is inside {given.origin}. Check --crs and --boundary."
            )
        area_m2 = shapely.union_all(polygons_in(given, utm_zone(*shape.centroid.coords[0]))).area
    else:
        _require_one_region(found, table.origin)
        shape, area_m2 = outline(found.lon, found.lat)
        feature = {"type": "Feature", "properties": {}, "geometry": shapely.geometry.mapping(shape)}
        files[drawn] = json.dumps({"type": "FeatureCollection", "features": [feature]})
    name = re.sub(r"[\W_]+", " ", output.stem).strip().title()[:100] or "City"
    boundary = _relative(hints.boundary or drawn, output)
    files[output] = starter_text(name, origin, boundary, area_m2, found, drawn=not given)
    _write(files, force)
    return list(notes(found, len(table.rows), shape, complete="url" not in origin))


def _read(
    source: str | None, hints: Hints, bounds: Bounds | None, output: Path
) -> tuple[RawTable, dict[str, str | None]]:
    """The source's rows, and the keys that will name it."""
    if source is None:
        from crimeforecast.sources.database import Database

        assert hints.database_env and hints.query
        try:
            variable_name(hints.database_env)
        except ValueError as error:
            raise InputError(f"--database-env: {error}") from None
        table = Database(hints.database_env, hints.query).page(None, None).table
        return table, {"database_env": hints.database_env, "query": hints.query}
    if re.match(r"(?i)https?://", source.strip()):
        from crimeforecast.sources.portals import sample_url

        table = sample_url(source, hints.token_env, bounds, hints.layer)
        return table, {"url": source.strip(), "token_env": hints.token_env, "layer": hints.layer}
    if re.match(r"[\w+]{2,}://", source.strip()):
        raise InputError(
            "SOURCE is no file or web address. A database's URL may hold a password, so put it in an "
            "environment variable, and give --database-env VARIABLE and --query instead."
        )
    path = Path(source).expanduser()
    return _read_files(path, hints.layer), {"path": _relative(path, output), "layer": hints.layer}


def _read_files(path: Path, layer: str | None) -> RawTable:
    tables = [read_file(file, layer) for file in matching_files(path)]
    try:
        rows = pa.concat_tables([table.rows for table in tables], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The files of {path} do not have the same columns: {error}") from None
    return replace(tables[0], rows=rows, origin=path.name)


def _require_one_region(found: Survey, origin: str) -> None:
    if places := regions(found.lon, found.lat):
        raise InputError(
            f"{origin} has incidents in places far apart, such as near "
            f"{'; '.join(f'{lat:.1f}, {lon:.1f}' for lat, lon in places)}. A configuration is for one area: "
            "pick its sheet or zipped file with --layer, or give its --boundary."
        )


def _relative(path: Path, output: Path) -> str:
    """Relative to the configuration if they are near each other, so that they can be moved together."""
    path, folder = path.parent.resolve() / path.name, output.resolve().parent
    near = any(path.is_relative_to(above) for above in (folder, *folder.parents[:-1][:1]))
    return Path(os.path.relpath(path, folder) if near else path).as_posix()


def _refuse_existing(paths: list[Path], force: bool) -> None:
    for path in paths:
        if path.is_dir() or (path.exists() and not force):
            raise InputError(
                f"{path} exists already. Choose another name with -o, or replace it with --force."
            )


def _write(files: dict[Path, str], force: bool) -> None:
    _refuse_existing(list(files), force)
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
