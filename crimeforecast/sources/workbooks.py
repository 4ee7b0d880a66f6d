"""Reads an Excel workbook (.xlsx or .xls) into a table of text, as if it had been saved as CSV.

`layer` names a sheet. Without it, the largest is read, with any others that have the same columns.
"""

import io
import re
import struct
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

import pyarrow as pa

from crimeforecast.errors import InputError
from crimeforecast.sources.headers import HEAD_ROWS, column_names, header_row, without_empty_rows
from crimeforecast.sources.layers import require_layer

if TYPE_CHECKING:
    import xlrd


def read_xlsx(path: Path, layer: str | None) -> pa.Table:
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
    names = _wanted_sheets(path, layer, list(pyogrio.list_layers(path)[:, 0]))
    return _joined({name: pyogrio.read_arrow(path, layer=name)[1] for name in names}, path)


def read_xls(path: Path, layer: str | None) -> pa.Table:
    import xlrd

    try:
        book = xlrd.open_workbook(path, logfile=io.StringIO())
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, LookupError, AssertionError):
        raise ValueError("it is damaged or locked, or is a web page that was only named .xls.") from None
    cells = {}
    for name in _wanted_sheets(path, layer, book.sheet_names()):
        sheet = book.sheet_by_name(name)
        columns = [
            [_cell_text(cell, book.datemode) for cell in sheet.col(index)] for index in range(sheet.ncols)
        ]
        cells[name] = pa.table(
            {str(index): pa.array(texts, pa.string()) for index, texts in enumerate(columns)}
        )
    return _joined(cells, path)


def _cell_text(cell: "xlrd.sheet.Cell", date_system: int) -> str | None:
    import xlrd

    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 200_000:
        moment = xlrd.xldate_as_datetime(round(cell.value * 86400) / 86400, date_system)
        return f"{moment:%H:%M:%S}" if cell.value < 1 else f"{moment:%Y-%m-%d %H:%M:%S}"
    if cell.ctype == xlrd.XL_CELL_ERROR or cell.value == "":
        return None
    return str(cell.value).removesuffix(".0") if cell.ctype == xlrd.XL_CELL_NUMBER else str(cell.value)


def _wanted_sheets(path: Path, layer: str | None, names: list[str]) -> list[str]:
    if layer is None:
        return names
    require_layer(path, layer, names)
    return [layer]


def _joined(cells: dict[str, pa.Table], path: Path) -> pa.Table:
    """The largest sheet, together with all that have the same columns.

    Raises `InputError`, which asks for a `layer`, if a sheet with other columns is also large.
    """
    most = max((len(sheet) for sheet in cells.values()), default=0)
    if not most:
        raise InputError(f"{path.name} is empty. Export it again.")
    sheets = {
        name: _below_header(sheet, path.name) for name, sheet in cells.items() if len(sheet) >= min(2, most)
    }
    largest = max(sheets.values(), key=len)
    alike = {
        name: sheet for name, sheet in sheets.items() if set(sheet.column_names) == set(largest.column_names)
    }
    if any(
        len(sheet) > most / 5 and sheet.num_columns > 2 for name, sheet in sheets.items() if name not in alike
    ):
        require_layer(path, None, list(cells))
    return pa.concat_tables(alike.values(), promote_options="default")


def _below_header(cells: pa.Table, origin: str) -> pa.Table:
    head = [[cell or "" for cell in row.values()] for row in cells.slice(0, HEAD_ROWS).to_pylist()]
    top = header_row(head, origin)
    return without_empty_rows(cells.slice(top + 1).rename_columns(column_names(head[top])))
