"""The work of `crimeforecast init`, which spares a new user from writing a configuration by hand.

It takes a file, a portal's address or a database query. It writes a commented configuration, a boundary if
none is given, and a page that shows how the rows were read. `sample` reads some of the rows, `survey` works
out what their columns hold, and `config_text` and `check_page` write the results.
"""

import json
import os
import re
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import shapely

from crimeforecast.addresses.references import read_reference
from crimeforecast.config import load_config
from crimeforecast.config.area import known_zone
from crimeforecast.config.sources import known_encoding
from crimeforecast.errors import InputError
from crimeforecast.sources.files import read_file
from crimeforecast.sources.geometry import polygons_in
from crimeforecast.sources.positions import LON_LAT, unwrap_longitudes, utm_zone
from crimeforecast.sources.presets import preset
from crimeforecast.sources.table import RawTable
from crimeforecast.starting.area_name import area_name
from crimeforecast.starting.check_page import write_check_page
from crimeforecast.starting.config_text import config_text, toml_value
from crimeforecast.starting.guess_cases import beyond_the_sample
from crimeforecast.starting.notes import notes
from crimeforecast.starting.outline import outline, regions
from crimeforecast.starting.sample import Hints, read_all, sample_of
from crimeforecast.starting.survey import Survey, survey
from crimeforecast.starting.visits import visits_table

__all__ = ["Hints", "add_visits", "start_from_preset", "start_from_source"]


def start_from_preset(city: str, output: Path, boundary: Path | None, force: bool) -> None:
    """Writes the built-in configuration of a `city` to `output`.

    A `boundary`, if given, replaces its own. `force` allows an existing file to be replaced.
    """
    text = preset(city)
    if boundary:
        polygons_in(read_file(boundary), LON_LAT)
        line = f"boundary = {toml_value(_relative(boundary, output))}"
        text = re.sub(r"(?m)^boundary = .*", lambda _: line, text, count=1)
    _write({output: text}, force)


def start_from_source(source: str | None, output: Path, hints: Hints, force: bool) -> list[str]:
    """Writes a configuration for a source of incidents to `output`, and returns notes on what was found.

    `source` is a path or a web address, or None if the hints name a database. `force` allows existing files
    to be replaced.
    """
    outline_path = output.with_name(f"{output.stem}-boundary.geojson")
    _refuse_existing([output] if hints.boundary else [output, outline_path], force)
    _check_options(hints)
    boundary_table = read_file(hints.boundary) if hints.boundary else None
    shape = boundary_table and shapely.union_all(polygons_in(boundary_table, LON_LAT))
    references = [read_reference(read_all(path)) for path in hints.addresses]
    extents = [
        outline(unwrap_longitudes(lon), lat)[0]
        for lon, lat in (reference.lon_lat() for reference in references)
    ]
    area = shape or (shapely.union_all(extents) if extents else None)
    table, origin = sample_of(source, hints, area.bounds if area else None)
    found = survey(table, hints.crs, hints.timezone, hints.date_format, area, references, hints.ignore_zone)
    found = _with_all_cases(found, table, origin.get("path"), hints)

    files = {}
    if boundary_table and shape:
        if shape.bounds[2] > 180:
            found = replace(found, lon=found.lon % 360)
        if not shapely.intersects_xy(shape, found.lon, found.lat).any():
            raise InputError(
                f"No incident in {table.origin} is inside {boundary_table.origin}. "
                "Check --crs and --boundary."
            )
        area_m2 = shapely.union_all(polygons_in(boundary_table, utm_zone(*shape.centroid.coords[0]))).area
    else:
        _require_one_region(found, table.origin)
        shape, area_m2 = outline(found.lon, found.lat)
        feature = {"type": "Feature", "properties": {}, "geometry": shapely.geometry.mapping(shape)}
        files[outline_path] = json.dumps({"type": "FeatureCollection", "features": [feature]})
    inputs = [path for path in (origin.get("path"), hints.boundary) if isinstance(path, Path)]
    folders = [path.resolve().parent for path in inputs]
    folders = [folder for folder in folders if folder not in (Path.home(), output.resolve().parent)]
    name = area_name(table, boundary_table, [output, *inputs[::-1], *folders[::-1]])
    files[output] = config_text(
        name,
        _with_relative_paths(origin, output),
        _relative(hints.boundary or outline_path, output),
        area_m2,
        found,
        is_outline=not boundary_table,
        references={
            _relative(path, output): reference.kind
            for path, reference in zip(hints.addresses, references, strict=True)
        },
    )
    _write(files, force)
    page = write_check_page(load_config(output), table, boundary_table or read_file(outline_path), references)
    return [
        *notes(found, table, name, shape, complete="url" not in origin),
        f"To check how the rows were read, open {page}",
    ]


def add_visits(source: str, output: Path, hints: Hints) -> str:
    """Appends a `[[visits]]` table for `source` to the configuration `output`, and says what was found."""
    _check_options(hints)
    config = load_config(output)
    table, origin = sample_of(source, hints, None)
    if any(
        existing.url == source or (existing.path and existing.path.resolve() == Path(source).resolve())
        for existing in config.visits
    ):
        raise InputError(f"{output} already reads visits from {source}. Edit that [[visits]] table instead.")
    boundary = config.area.boundary
    taken = {existing.name.lower() for existing in (*config.sources, *config.visits)}
    area = (
        shapely.union_all(polygons_in(read_file(boundary), LON_LAT)) if isinstance(boundary, Path) else None
    )
    name = next(name for name in chain(["visits"], map("visits_{}".format, count(2))) if name not in taken)
    keys = {"name": name, **_with_relative_paths(origin, output), "ignore_zone": hints.ignore_zone}
    text, summary = visits_table(
        table, keys, area, config.area.timezone, crs=hints.crs, date_format=hints.date_format
    )
    with output.open("a", encoding="utf-8") as file:
        file.write(text)
    return summary


def _check_options(hints: Hints) -> None:
    for option, value, check in (
        ("--timezone", hints.timezone, known_zone),
        ("--encoding", hints.encoding, known_encoding),
    ):
        try:
            if value:
                check(value)
        except ValueError as error:
            raise InputError(f"{option}: {error}") from None


def _with_all_cases(found: Survey, sample: RawTable, path: object, hints: Hints) -> Survey:
    """The survey, allowing for cases with several rows that the sample does not show."""
    if not isinstance(path, Path):
        return replace(found, cases=beyond_the_sample(found.cases, found.dates, found.timezone, None))
    if sample.share == 1:
        return found

    def read(columns: list[str]) -> RawTable:
        return read_all(path, hints.layer, hints.encoding, columns=columns)

    return replace(found, cases=beyond_the_sample(found.cases, found.dates, found.timezone, read))


def _require_one_region(found: Survey, origin: str) -> None:
    if places := regions(found.lon, found.lat):
        raise InputError(
            f"{origin} has incidents in places far apart, such as near "
            f"{'; '.join(f'{lat:.1f}, {lon:.1f}' for lat, lon in places)}. A configuration is for one area: "
            "pick its sheet or zipped file with --layer, or give its --boundary."
        )


def _relative(path: Path, output: Path) -> str:
    """The path for the configuration to give: relative if the two are near, so they can move together."""
    path, folder = path.parent.resolve() / path.name, output.resolve().parent
    near = any(path.is_relative_to(above) for above in (folder, *folder.parents[:-1][:1]))
    return Path(os.path.relpath(path, folder) if near else path).as_posix()


def _with_relative_paths(keys: dict[str, object], output: Path) -> dict[str, object]:
    return {
        key: _relative(value, output) if isinstance(value, Path) else value for key, value in keys.items()
    }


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
