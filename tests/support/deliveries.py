"""The rules of `incidents.deliveries` alone, on tables in memory, with no store and no files."""

from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from crimeforecast.config.sources import IncidentSource
from crimeforecast.incidents.deliveries.comparison import compare
from crimeforecast.incidents.deliveries.facts import numbered, read_facts
from crimeforecast.row_states import State, is_in
from crimeforecast.sources.table import RawTable


class MemoryLog:
    """A plain stand-in for the log: every distinct row that has come, with its state."""

    def __init__(self, rows=None, **keys):
        keys = {"date": "date", "x": "lon", "y": "lat", "offence": "offence"} | keys
        self.source, self.states = IncidentSource(name="a", path=Path(), **keys), np.zeros(0, np.int8)
        self.keys, self.raw, self.facts = np.zeros(0, np.uint64), [], []
        if rows is not None:
            self.receive(rows)

    def receive(self, *files, accept=False):
        """Returns why it is held, if it is."""
        rows = pd.concat(files, ignore_index=True)
        if not len(rows):
            return "It has no rows"
        keys = numbered(pd.util.hash_pandas_object(rows, index=False).to_numpy())
        if (is_new := ~np.isin(keys, self.keys)).any():
            self.keys = np.append(self.keys, keys[is_new])
            self.states = np.append(self.states, np.zeros(is_new.sum(), np.int8))
            self.raw.append(rows[is_new])
            table = RawTable(pa.Table.from_pandas(rows[is_new], preserve_index=False))
            self.facts.append(read_facts(table, self.source, "UTC"))
        numbers = np.split(pd.Index(self.keys).get_indexer(keys), np.cumsum([len(own) for own in files])[:-1])
        facts, sent = pa.concat_tables(self.facts).to_pandas(), [np.sort(own) for own in numbers]
        self.verdict = compare(facts, self.states, sent, today=date.today(), reconciled=accept)
        if self.verdict.fault and not accept:
            return self.verdict.fault
        self.states = self.verdict.states
        return None

    def current(self):
        return pd.concat(self.raw)[is_in(self.states, State.CURRENT, State.KEPT)]

    def rows(self, columns=("date", "offence", "lon", "lat")):
        return Counter(self.current()[list(columns)].itertuples(index=False, name=None))
