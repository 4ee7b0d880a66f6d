"""Geographic files and workbooks, which GDAL reads."""

import re
import warnings
from pathlib import Path
from zipfile import ZipFile

import pyarrow as pa

from crimeforecast.errors import InputError, suggest
from crimeforecast.sources.delimited import HEAD_ROWS, column_names, header_row, without_empty_rows
from crimeforecast.sources.table import RawTable


def read_layer(path: Path, layer: str | None) -> RawTable:
    import pyogrio

    if path.suffix.lower() in (".gpkg", ".kml"):
        layers = pyogrio.list_layers(path)
        spatial = [name for name, shape in layers if shape]
        if layer is None and len(spatial) == 1:
            layer = spatial[0]
        elif len(layers) > 1:
            _require_layer(path, layer, list(layers[:, 0]))
    with warnings.catch_warnings():
        # GDAL warns of each broken shape. Those rows are counted as having no position.
        warnings.simplefilter("ignore")
        # As text, each time keeps its own zone; typed, those of Esri JSON would lose theirs.
        meta, rows = pyogrio.read_arrow(path, layer=layer, datetime_as_string=True)
    if path.suffix.lower() in (".geojson", ".json"):
        _require_all_features(path, len(rows))
    geometry = (meta["geometry_name"] or "wkb_geometry") if meta["geometry_type"] else None
    return RawTable(rows, geometry, meta["crs"], path.name)


def _require_all_features(path: Path, rows: int) -> None:
    """GDAL passes over a GeoJSON feature with a wrong `type` without a word."""
    text = path.read_bytes()
    features = min(text.count(b'"geometry"'), text.count(b'"properties"') - text.count(b'"crs"'))
    if features > rows and len(re.findall(rb'"type"\s*:\s*"Feature"', text)) < features:
        raise InputError(
            f'{path.name}: {features - rows:,} of its features lack "type": "Feature". Export it again.'
        )


def read_workbook(path: Path, layer: str | None) -> RawTable:
    """The named sheet, or else the largest together with all that have the same columns."""
    import pyogrio

    with ZipFile(path) as workbook:
        if "xl/workbook.xml" not in workbook.namelist():
            raise ValueError("it is not an Excel workbook.")
        if re.search(rb'date1904="(1|true)"', workbook.read("xl/workbook.xml")):
            raise InputError(
                f"{path.name} uses the 1904 date system, whose dates would be read four years early. "
                "Save it as CSV."
            )
    # Given as open options, these would reach only the first sheet.
    pyogrio.set_gdal_config_options({"OGR_XLSX_HEADERS": "DISABLE", "OGR_XLSX_FIELD_TYPES": "STRING"})
    names = list(pyogrio.list_layers(path)[:, 0])
    if layer is not None:
        _require_layer(path, layer, names)
    cells = {name: pyogrio.read_arrow(path, layer=name)[1] for name in ([layer] if layer else names)}
    most = max((len(sheet) for sheet in cells.values()), default=0)
    if not most:
        raise InputError(f"{path.name} is empty. Export it again.")
    sheets = {
        name: _below_header(sheet, path.name) for name, sheet in cells.items() if len(sheet) > 1 or most == 1
    }
    largest = max(sheets.values(), key=len)
    alike = {
        name: sheet for name, sheet in sheets.items() if set(sheet.column_names) == set(largest.column_names)
    }
    if any(
        len(sheet) > most / 5 and sheet.num_columns > 2 for name, sheet in sheets.items() if name not in alike
    ):
        _require_layer(path, None, names)
    return RawTable(pa.concat_tables(alike.values(), promote_options="default"), origin=path.name)


def _below_header(cells: pa.Table, origin: str) -> pa.Table:
    head = [[cell or "" for cell in row.values()] for row in cells.slice(0, HEAD_ROWS).to_pylist()]
    top = header_row(head, origin)
    return without_empty_rows(cells.slice(top + 1).rename_columns(column_names(head[top])))


def _require_layer(path: Path, layer: str | None, names: list[str]) -> None:
    if layer not in names:
        raise InputError(
            f"{path.name} has several layers or sheets, or not the one named. Name one with `layer`, or save "
            f"it as a file of its own. {suggest(layer or '', names)}"
        )
