"""Prints rows and lines for a person, or as CSV or JSON for another program.

A feed's text may hold control characters, which a terminal would obey. Lines and tables have them replaced
by spaces. CSV is data for another program, so it keeps them, and escapes only spreadsheet formulas.
"""

import csv
import json
import re
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import TextIO

from crimeforecast.report.exports.spreadsheets import escape_formulas

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_rows(names: Sequence[str], rows: Sequence[Sequence[object]], style: str = "table") -> None:
    """Print `rows` under the column `names`. `style` is "table", "csv" or "json"."""
    if style == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(
            map(_spreadsheet_cell, row) for row in [names, *rows]
        )
    elif style == "json":
        print_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        _print_table(names, rows)


def print_json(value: object) -> None:
    print(json.dumps(value, default=str, indent=1))


def print_lines(*lines: str, file: TextIO | None = None) -> None:
    """Print each line, with its control characters replaced by spaces."""
    for line in lines:
        print(_printable(line), file=file)


def _spreadsheet_cell(value: object) -> object:
    return value if value is None or isinstance(value, int | float | Decimal) else escape_formulas(str(value))


def _print_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [[_printable(value) for value in row] for row in [names, *rows]]
    widths = [max(len(line[column]) for line in lines) for column in range(len(names))]
    numeric = [
        any(isinstance(row[column], int | float | Decimal) for row in rows) for column in range(len(names))
    ]
    for line in lines:
        cells = (
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(line, widths, numeric, strict=True)
        )
        print("  ".join(cells).rstrip())


def _printable(value: object) -> str:
    """A value as text without control characters, which a terminal would obey."""
    text = "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    return CONTROL_CHARACTERS.sub(" ", text)
