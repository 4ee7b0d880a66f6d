"""The private history of a source of files. Once a file is overwritten, this is the only copy."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet

from crimeforecast.config.sources import IncidentSource, Source
from crimeforecast.sources.table import RawTable
from crimeforecast.store.database import Store
from crimeforecast.store.feeds import Mirror

# Only the chunks whose rows have changed are written again.
CHUNK_ROWS = 100_000
# These keys say where the rows are. The others say how they are read.
_WHEREABOUTS = {"name", "path", "layer", "credit", "lookback", "stale_after"}


class Stored(Protocol):
    @property
    def table(self) -> RawTable: ...
    @property
    def source(self) -> Source: ...


class FileHistory:
    def __init__(self, store: Store, source: IncidentSource, stamp: str, configured: Sequence[str]) -> None:
        """Known by the source's name. A renamed source finds it by the name or the content of its file."""
        assert source.path
        kept = [row for row in store.records("private.mirrors") if row["file_source"]]
        own = [row for row in kept if row["file_source"] == source.name] or [
            row
            for row in kept
            if row["file_source"] not in configured
            and (row["origin"] == source.path.name or row["stamp"] == stamp)
        ]
        self._store, self._source = store, source
        self.mirror = Mirror(store, own[0]["mirror"] if own else f"file_{uuid4().hex[:12]}")
        self._on_disk: dict[int, pa.Table] = {}
        self._name_before = own[0]["file_source"] if own else source.name
        self.mirror.note(file_source=source.name, origin=source.path.name)

    @property
    def is_inherited(self) -> bool:
        return self.mirror.state["stamp"] == "inherited"

    @property
    def notices(self) -> dict[str, str]:
        """What was said of the last delivery that was accepted, by kind."""
        return json.loads(self.mirror.state["notices"] or "{}")

    def read(self) -> list[tuple[RawTable, IncidentSource]]:
        """Newest first."""
        if self.is_inherited:
            return self._inherited()
        chunks = sorted(self._records("private.file_chunks"), key=lambda row: row["chunk"])
        found = []
        for row in sorted(self._records("private.file_parts"), key=lambda row: -row["part"]):
            own = [pa.BufferReader(chunk["content"]) for chunk in chunks if chunk["part"] == row["part"]]
            rows = pa.concat_tables(pyarrow.parquet.ParquetFile(chunk).read() for chunk in own)
            self._on_disk[row["part"]] = rows
            table = RawTable(rows, row["geometry"], row["crs"], row["origin"])
            found.append((table, self._with_settings(json.loads(row["settings"]))))
        return found

    def write(
        self, parts: Sequence[Stored], stamp: str | None, notices: dict[str, str] | None = None
    ) -> None:
        """Call `read` first. `stamp` marks the files whose rows are all in these parts."""
        store, key = self._store, self.mirror.key
        store.delete("private.file_parts", mirror=key)
        tables = {number: part.table.rows for number, part in enumerate(reversed(parts))}
        for number, part in enumerate(reversed(parts)):
            table, source = part.table, part.source
            about = {"origin": table.origin, "geometry": table.geometry, "crs": table.crs}
            settings = source.model_dump_json(exclude=_WHEREABOUTS, exclude_defaults=True)
            store.insert("private.file_parts", mirror=key, part=number, settings=settings, **about)
        before, after = _chunks(self._on_disk), _chunks(tables)
        same = {place for place in before.keys() & after.keys() if before[place].equals(after[place])}
        for place in before.keys() - same:
            store.delete("private.file_chunks", mirror=key, part=place[0], chunk=place[1])
        changed = {place: rows for place, rows in after.items() if place not in same}
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            contents = list(threads.map(_parquet, changed.values()))
        numbers = {"part": [place[0] for place in changed], "chunk": [place[1] for place in changed]}
        written = pa.table(numbers | {"content": pa.array(contents, pa.large_binary())})
        store.append("private.file_chunks", written, mirror=key)
        self._on_disk = tables
        self.mirror.note(stamp=stamp, notices=json.dumps(self.notices if notices is None else notices))

    def _records(self, table: str) -> list[dict]:
        return self._store.records(table, mirror=self.mirror.key)

    def _with_settings(self, settings: dict) -> IncidentSource:
        keys: dict[str, Any] = {key: getattr(self._source, key) for key in _WHEREABOUTS}
        keys |= {key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()}
        return IncidentSource.model_construct(**keys)

    def _inherited(self) -> list[tuple[RawTable, IncidentSource]]:
        rows = self._store.relation("feeds/inherited_rows", source=self._name_before).to_arrow_table()
        needed = ("stored date", "stored x", "stored y")
        rows = rows.select(
            [name for name in rows.column_names if name in needed or rows[name].null_count < len(rows)]
        )
        keys = {name.removeprefix("stored "): name for name in rows.column_names}
        settings = {key: [name] if key.endswith("date") else name for key, name in keys.items()}
        table = RawTable(rows, origin="the stored history")
        return [(table, self._with_settings(settings))] if len(rows) else []


def _chunks(tables: dict[int, pa.Table]) -> dict[tuple[int, int], pa.Table]:
    """By the numbers of the part and the chunk. An empty part has one, for its columns."""
    return {
        (part, start // CHUNK_ROWS): rows.slice(start, CHUNK_ROWS)
        for part, rows in tables.items()
        for start in range(0, max(len(rows), 1), CHUNK_ROWS)
    }


def _parquet(rows: pa.Table) -> bytes:
    written = pa.BufferOutputStream()
    # A small dictionary is soon given up on a column of ids or times, where it would only cost time.
    pyarrow.parquet.write_table(
        rows,
        written,
        compression="zstd",
        compression_level=1,
        dictionary_pagesize_limit=2**16,
        write_statistics=False,
    )
    return written.getvalue().to_pybytes()
