"""Reads a CSV or other delimited text file into a table of text, or a sample of it.

The encoding, the separator and the header's row are worked out from the file, since exports vary in all
three. Arrow's parser is used for speed, and Python's for the files that Arrow cannot read.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from crimeforecast.errors import InputError
from crimeforecast.sources.headers import HEAD_ROWS, column_names, empty_rows, header_row, without_empty_rows
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.wkt_columns import WKT_SHAPE

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".psv")
PIECE_BYTES = 1 << 14  # a sample is made of pieces this long, which hold a few dozen rows each
# Chinese and Japanese words are runs of such bytes. An accented letter in Windows-1252 stands nearly alone.
_ASIAN_WORD = re.compile(rb"[\x80-\xff]{4}")
Wanted = Callable[[str], bool]  # says, given its name, whether a column is needed

csv.field_size_limit(10**8)  # one cell may spell out a whole city's boundary


@dataclass(frozen=True)
class TextFile:
    """How a text file is written, as its first lines show."""

    path: Path
    encoding: str
    separator: str
    head: list[list[str]]  # its first rows
    top: int  # the header's position among them
    suits_arrow: bool  # False if a space comes before a quote, which Arrow's parser does not accept

    @classmethod
    def at(cls, path: Path, encoding: str | None) -> "TextFile":
        """Inspects the file at `path`. Its encoding is detected unless one is given."""
        encoding = encoding or _encoding(path)
        with path.open(encoding=encoding, errors="replace", newline="") as file:
            lines = file.read(1 << 20).lstrip("\ufeff").splitlines(keepends=True)[: 5 * HEAD_ROWS]
        separator = max(",;\t|", key=lambda mark: _regularity(_head(lines, mark)))
        head, spaced = _head(lines, separator), any(f'{separator} "' in line for line in lines)
        return cls(path, encoding, separator, head, header_row(head, path.name), not spaced)

    @cached_property
    def names(self) -> list[str]:
        return column_names(self.head[self.top])

    @cached_property
    def shapes(self) -> set[str]:
        """The columns that hold areas or lines as WKT."""
        cells = (pair for row in self.head for pair in zip(self.names, row, strict=False))
        return {name for name, cell in cells if WKT_SHAPE.match(cell)}

    def arrow_options(self, columns: list[str], block_bytes: int) -> tuple:
        """The options with which Arrow's parser reads these columns as text."""
        return (
            pyarrow.csv.ReadOptions(
                column_names=self.names,
                skip_rows=sum(1 + "".join(row).count("\n") for row in self.head[: self.top + 1]),
                encoding=self.encoding.replace("utf_8", "utf8"),
                block_size=block_bytes,
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(self.names, pa.string()),
                include_columns=columns,
                strings_can_be_null=True,
                null_values=[""],
            ),
        )

    def has_open_quote(self, rows: pa.Table) -> bool:
        """Whether an unclosed quote in the last column has swallowed later rows, unnoticed by Arrow."""
        last, mark, width = rows[self.names[-1]], re.escape(self.separator), len(self.names)
        if (pc.max(pc.binary_length(last)).as_py() or 0) <= 2 * width:
            return False
        last = last.filter(pc.match_substring(last, "\n"))
        return bool(pc.any(pc.match_substring_regex(last, rf"\n([^\n{mark}]*{mark}){{{width - 1}}}")).as_py())

    def uneven_batches(self, skip: int = 0) -> Iterator[pa.RecordBatch]:
        """The rows after the first `skip`, read by Python's parser, which also accepts short rows."""
        schema = pa.schema(dict.fromkeys(self.names, pa.string()))
        with self.path.open(encoding=self.encoding, newline="") as file:
            rows = _padded_rows(file, self.separator, len(self.names), self.top + 1, self.path.name)
            rows = islice(rows, skip, None)
            while batch := list(islice(rows, 50_000)):
                yield pa.record_batch(list(zip(*batch, strict=True)), schema=schema)


def read_delimited(
    path: Path, wanted: Wanted, encoding: str | None = None, sample_bytes: int | None = None
) -> RawTable:
    """The wanted columns, as text. Of a file larger than `sample_bytes`, only about so much is read."""
    pieces = _pieces(path, sample_bytes) if sample_bytes else []
    if pieces and all(piece.isascii() for piece in pieces):
        encoding = encoding or "utf_8"  # to find the file's own may take reading all of it
    text = TextFile.at(path, encoding)
    names, encoding = text.names, text.encoding
    if pieces:
        sample = _read_pieces(pieces, text)
        share = len(pieces) * PIECE_BYTES / path.stat().st_size
        return RawTable(without_empty_rows(sample), origin=path.name, encoding=encoding, share=share)
    chosen = [name for name in names if wanted(name) or name in text.shapes] or names
    rows = _read_with_arrow(text, chosen) if text.suits_arrow else None
    if rows is None:
        rows = pa.Table.from_batches(text.uneven_batches(), pa.schema(dict.fromkeys(names, pa.string())))
    return RawTable(without_empty_rows(rows), origin=path.name, encoding=encoding)


def _encoding(path: Path) -> str:
    """The file's encoding, judged from its first stretch that is not plain ASCII."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(1 << 20) + file.readline(1 << 20), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
    choices = ["utf_8", "utf_16", "cp1252"]
    if _ASIAN_WORD.search(sample) and b"\0" not in sample:
        sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
        choices = ["utf_8", "cp1252", "cp950", "cp932"]  # Windows's Big5 and Shift-JIS
    sample += b" " * (len(sample) % 2)  # keeps the last character of UTF-16 whole
    matches = from_bytes(sample, cp_isolation=choices, threshold=10)
    # Text is never valid UTF-8 by chance, though signs such as a minus make it look the less likely.
    match = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    if match is None:
        raise InputError(
            f"{path.name} is not text in an encoding that can be recognised. Name it with `encoding` (to "
            "`init`, --encoding), or save the file as CSV UTF-8."
        )
    return match.encoding


def _head(lines: list[str], separator: str) -> list[list[str]]:
    return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEAD_ROWS))


def _regularity(head: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest number of cells, and that number.

    The true separator scores highest.
    """
    widths = Counter(len(row) for row in head if len(row) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))


def _pieces(path: Path, total: int) -> list[bytes]:
    """Evenly spaced stretches of about `total` bytes in all, from the file's start to its end.

    A small file gives an empty list. Whether the file is sorted by date forwards or backwards, the stretches
    hold its oldest and newest rows, and rows that lie side by side.
    """
    if path.stat().st_size <= max(total, 4 * PIECE_BYTES):
        return []
    starts = np.linspace(0, path.stat().st_size - PIECE_BYTES, max(2, total // PIECE_BYTES))
    pieces = []
    with path.open("rb") as file:
        for start in starts.astype(int) // 2 * 2:  # keeps the characters of UTF-16 whole
            file.seek(start)
            pieces.append(file.read(PIECE_BYTES))
    return pieces


def _read_pieces(pieces: list[bytes], file: TextFile) -> pa.Table:
    """The whole rows in the pieces. Those that a piece's start or end has cut are dropped."""
    encoding, separator, names, head, top = file.encoding, file.separator, file.names, file.head, file.top
    widths = {len(row) for row in head[top:-1] if len(row) > 1}

    def parsed(text: str) -> list[list[str]]:
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))

    def whole_rows(text: str) -> list[list[str]]:
        return [row for row in parsed(text)[1:-1] if len(row) in widths]

    mark = codecs.BOM_UTF16_BE if pieces[0].startswith(codecs.BOM_UTF16_BE) else b""
    first, *others = ((mark + piece).decode(encoding, "replace").lstrip("\ufeff") for piece in pieces)
    rows = parsed(first)[top + 1 : -1]
    for text in others:
        found = whole_rows(text)
        # A piece that begins within a quoted value may read all of its quotes the wrong way round.
        if len(found) < text.count("\n") / 2:
            found = max(found, whole_rows(f'"{text}'), key=len)
        rows += found
    columns = islice(zip_longest(names, *rows), len(names))
    return pa.table(
        {name: pa.array([cell or None for cell in cells], pa.string()) for name, *cells in columns}
    )


def _read_with_arrow(text: TextFile, chosen: list[str]) -> pa.Table | None:
    """The `chosen` columns and the last one, or None if some row does not fit the header."""
    columns = [name for name in text.names if name in chosen or name == text.names[-1]]
    try:
        with pa.OSFile(str(text.path)) as file:
            rows = pyarrow.csv.read_csv(file, *text.arrow_options(columns, 1 << 22))
    except pa.ArrowInvalid:
        return None
    if text.has_open_quote(rows):
        return None
    if len(columns) < len(text.names) and pc.any(empty_rows(rows)).as_py():
        # Only the other columns can tell an empty row from an incident with nothing known.
        return _read_with_arrow(text, text.names)
    return rows


def _padded_rows(
    lines: Iterable[str], separator: str, width: int, skip: int, origin: str
) -> Iterator[list[str | None]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in islice(reader, skip, None):
            if any(cell.strip() for cell in row[width:]):
                raise csv.Error(f"{len(row)} values under {width} column names")
            if row:  # Arrow passes over blank lines too, so both count rows alike
                yield [cell or None for cell in row[:width]] + [None] * (width - len(row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{origin}, line {max(line, skip + 1)}: {error}. Put values that hold {separator!r} in double "
            "quotes, and close every quote."
        ) from None
