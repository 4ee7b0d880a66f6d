"""A query's millions of rows as a narrow DataFrame, without ever holding them in a second form.

The rows arrive a batch at a time and go straight into arrays of their final size. Text becomes categorical,
and a column with no value at all takes no memory.
"""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

BATCH_ROWS = 2**19


def narrow_frame(query: duckdb.DuckDBPyRelation) -> pd.DataFrame:
    """Columns of whole numbers must hold no NULL."""
    [(size,)] = query.count("*").fetchall()
    reader, start = query.to_arrow_reader(BATCH_ROWS), 0
    labels = {field.name: pa.array([], pa.string()) for field in reader.schema if field.type == pa.string()}
    blank = {
        field.name: np.int32(-1) if field.name in labels else _blank(field.type) for field in reader.schema
    }
    filled: dict[str, np.ndarray] = {}
    for batch in reader:
        for name, values in zip(batch.schema.names, batch.columns, strict=True):
            if values.null_count == len(values):
                continue
            if name not in filled:
                filled[name] = np.full(size, blank[name])
            own = filled[name][start : start + len(batch)]
            if name in labels:
                # The labels so far come first, so they keep their codes.
                encoded = pa.concat_arrays([labels[name], values]).dictionary_encode()
                own[:], labels[name] = encoded.indices[len(labels[name]) :].fill_null(-1), encoded.dictionary
            else:
                own[:] = values.to_numpy(zero_copy_only=False)
        start += len(batch)

    def column(name: str) -> np.ndarray | pd.Categorical:
        values = filled.pop(name, np.broadcast_to(blank[name], size))
        return (
            pd.Categorical.from_codes(values, pd.Index(labels[name].to_pandas()))
            if name in labels
            else values
        )

    return pd.DataFrame({name: column(name) for name in blank}, copy=False)


def _blank(kind: pa.DataType) -> np.generic:
    """NaT, NaN or 0, of the NumPy type that holds such a column."""
    return pa.array([0 if pa.types.is_integer(kind) else None], kind).to_numpy(zero_copy_only=False)[0]
