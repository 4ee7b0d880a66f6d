"""Reads a query's millions of rows into a compact DataFrame, without ever holding a second copy.

The rows arrive a batch at a time and go straight into arrays of their final size. Text becomes categorical,
and a column with no value at all takes no memory.
"""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from crimeforecast.arrays import BATCH_ROWS


def narrow_frame(query: duckdb.DuckDBPyRelation) -> pd.DataFrame:
    """The query's rows. Columns of whole numbers must hold no NULL.

    The query is run several times, and must give the same rows each time. A column that is all NULL is
    read-only.
    """
    [(size,)] = query.count("*").fetchall()
    texts = [name for name, kind in zip(query.columns, query.types, strict=True) if kind == "VARCHAR"]
    # Text travels as its hash, which is several times quicker to fetch and to look up.
    hashed = {name: f'if("{name}" IS NULL, NULL, hash("{name}"))' for name in texts}
    labels = {
        name: query.filter(f'"{name}" IS NOT NULL')
        .select(name)
        .distinct()
        .select(f'"{name}", {hashed[name]}')
        .order(name)
        .df()
        for name in texts
    }
    keys = {name: pd.Index(found.iloc[:, 1], np.uint64) for name, found in labels.items()}
    columns = ", ".join(f'{hashed.get(name, name)} AS "{name}"' for name in query.columns)
    reader, start = query.select(columns).to_arrow_reader(BATCH_ROWS), 0
    blank = {
        field.name: np.int32(-1) if field.name in texts else _blank(field.type) for field in reader.schema
    }
    filled: dict[str, np.ndarray] = {}
    for batch in reader:
        for name, values in zip(batch.schema.names, batch.columns, strict=True):
            if values.null_count == len(values):
                continue
            if name not in filled:
                filled[name] = np.full(size, blank[name])
            # NULL text is looked up as 0, which is no label's hash, and so gets the missing code of -1.
            filled[name][start : start + len(batch)] = (
                keys[name].get_indexer(values.fill_null(0).to_numpy())
                if name in texts
                else values.to_numpy(zero_copy_only=False)
            )
        start += len(batch)

    def column(name: str) -> np.ndarray | pd.Categorical:
        values = filled.pop(name, np.broadcast_to(blank[name], size))
        if name not in texts:
            return values
        found = pd.Index(labels[name][name], dtype="str").rename(None)
        return pd.Categorical.from_codes(values, found, validate=False)

    return pd.DataFrame({name: column(name) for name in blank}, copy=False)


def _blank(kind: pa.DataType) -> np.generic:
    """NaT, NaN or 0, of the NumPy type that holds such a column."""
    return pa.array([0 if pa.types.is_integer(kind) else None], kind).to_numpy(zero_copy_only=False)[0]
