"""Writes a first configuration, and a boundary if there is none."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import shapely

from crimeforecast.config.area import known_zone
from crimeforecast.errors import InputError
from crimeforecast.sources.files import read_file
from crimeforecast.sources.paths import matching_files
from crimeforecast.sources.polygons import polygons_in
from crimeforecast.sources.positions import LON_LAT, utm_zone
from crimeforecast.sources.presets import preset
from crimeforecast.sources.table import RawTable
from crimeforecast.starting.outline import outline
from crimeforecast.starting.starter import starter_text, toml_value
from crimeforecast.starting.survey import Survey, survey

MIN_DAYS = 28


@dataclass(frozen=True)
class Hints:
    """What the user can say about a source that it may not say itself."""

    crs: str | None = None
    boundary: Path | None = None
    date_format: str | None = None
    timezone: str | None = None
    layer: str | None = None
    token_env: str | None = None


def start_from_preset(city: str, output: Path, boundary: Path | None, force: bool) -> list[str]:
    text = preset(city)
    if boundary:
        polygons_in(read_file(boundary), LON_LAT)
        line = f"boundary = {toml_value(_relative(boundary, output))}"
        text = re.sub(r"(?m)^boundary = .*", lambda _: line, text, count=1)
    _write({output: text}, force)
    return []


def start_from_source(source: str, output: Path, hints: Hints, force: bool) -> list[str]:
    """Returns what was found, in lines for the user."""
    drawn = output.with_name(f"{output.stem}-boundary.geojson")
    _refuse_existing([output] if hints.boundary else [output, drawn], force)
    if hints.timezone:
        try:
            known_zone(hints.timezone)
        except ValueError as error:
            raise InputError(f"--timezone: {error}") from None
    given = read_file(hints.boundary) if hints.boundary else None
    shape = given and shapely.union_all(polygons_in(given, LON_LAT))
    if re.match(r"(?i)https?://", source.strip()):
        from crimeforecast.sources.portals import sample_url

        table = sample_url(source, hints.token_env, shape.bounds if shape else None, hints.layer)
        origin = {"url": source.strip(), "token_env": hints.token_env, "layer": hints.layer}
    else:
        table = _read_files(Path(source).expanduser(), hints.layer)
        origin = {"path": _relative(Path(source).expanduser(), output), "layer": hints.layer}
    found = survey(table, hints.crs, hints.timezone, hints.date_format)

    files = {}
    if given and shape:
        if not shapely.intersects_xy(shape, found.lon[::-1][:10_000], found.lat[::-1][:10_000]).any():
            raise InputError(
                f"No incident in {table.origin} is inside {given.origin}. Check --crs and --boundary."
            )
        area_m2 = shapely.union_all(polygons_in(given, utm_zone(*shape.centroid.coords[0]))).area
    else:
        shape, area_m2 = outline(found.lon, found.lat)
        feature = {"type": "Feature", "properties": {}, "geometry": shapely.geometry.mapping(shape)}
        files[drawn] = json.dumps({"type": "FeatureCollection", "features": [feature]})
    name = re.sub(r"[\W_]+", " ", output.stem).strip().title()[:100] or "City"
    boundary = _relative(hints.boundary or drawn, output)
    files[output] = starter_text(name, origin, boundary, area_m2, found, drawn=not given)
    _write(files, force)
    return _notes(found, table, complete="path" in origin)


def _read_files(path: Path, layer: str | None) -> RawTable:
    tables = [read_file(file, layer) for file in matching_files(path)]
    try:
        rows = pa.concat_tables([table.rows for table in tables], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The files of {path} do not have the same columns: {error}") from None
    return replace(tables[0], rows=rows, origin=path.name)


def _notes(found: Survey, table: RawTable, complete: bool) -> list[str]:
    position = " and ".join(name for name in (found.position.x, found.position.y) if name) or "the geometry"
    notes = [
        f"Looked at {len(table.rows):,} rows; {len(found.lon):,} have a position.",
        f"  position: {position}",
        f"  date: {' + '.join(found.dates.columns)}, in {found.timezone}",
        *(f"  {key}: {name}" for key, name in found.columns.items()),
    ]
    if found.dates.ignore_zone:
        notes.append(
            "Its times are marked as UTC, but have the daily rhythm of local times, and are read so."
        )
    if len(found.offences):
        commonest = (f"{label[:60]} ({share:.0%})" for label, share in found.offences.head(5).items())
        notes.append(f"Commonest offences: {', '.join(commonest)}")
    if complete and found.days < MIN_DAYS:
        notes.append(
            f"It spans about {found.days} days. `ingest` works, but a forecast needs {MIN_DAYS} or more."
        )
    return notes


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
