"""DuckDB 1.2, the oldest client that the manual promises, which `make test` installs beside ours."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

READ_EVERYTHING = """
import json, sys
sys.path.insert(0, sys.argv[1])
import duckdb
assert duckdb.__version__.startswith("1.2.")
store = duckdb.connect(sys.argv[2], read_only=True)
names = [name for (name,) in store.sql("SHOW TABLES").fetchall()]
print(json.dumps({name: len(store.sql(f"FROM {name}").fetchall()) for name in names}))
"""


def rows_by_old_client(store):
    """The number of rows that it fetches from each table and view."""
    client = Path(sys.prefix, "oldest-duckdb")
    if not client.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("DuckDB 1.2 is not installed")
    command = [sys.executable, "-c", READ_EVERYTHING, client, store]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
