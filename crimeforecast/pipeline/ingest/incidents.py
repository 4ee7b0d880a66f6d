"""The ingest step that turns the log's raw rows into the stored incidents.

Each row is stored as usable, or as rejected for one reason. Withdrawn rows are listed apart.
"""

from collections.abc import Iterator
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa

from crimeforecast.config import Config
from crimeforecast.errors import DataWarning
from crimeforecast.incidents.deliveries.facts import DatedSource, ids_of, named_columns, read_facts
from crimeforecast.incidents.reading.intake import combine
from crimeforecast.incidents.reading.tidy import REASONS, as_one_table, tidy
from crimeforecast.pipeline.addresses import remembering_finder
from crimeforecast.pipeline.history.reading import Parser, SourceHistory, history_of
from crimeforecast.row_states import State, is_in
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import labels
from crimeforecast.store.database import Store
from crimeforecast.store.incident_rows import write_incident_rows
from crimeforecast.store.layers import load_districts, load_grid
from crimeforecast.store.sources import record_source


def store_incidents(config: Config, store: Store) -> list[DataWarning]:
    grid, districts, tidied = load_grid(store), load_districts(store), []
    parse = partial(tidy, grid=grid, timezone=config.area.timezone, districts=districts)
    store.delete("withdrawn_rows")
    for source in config.incidents:
        history = history_of(config, store, source)
        parts = list(_tidied(store, history, parse)) or [pa.table({"reason": np.zeros(0, np.int8)})]
        tidied += [(source.name, part) for part in parts]
        _store_withdrawn(store, history)
        history.save_settings()
    with remembering_finder(config, store, grid) as finder:
        screened = combine(tidied, grid, districts, finder=finder, corrections=config.offences)
    write_incident_rows(store, screened.parts)
    store.delete("sources", kind="incidents")
    for source in config.incidents:
        tally = screened.tallies[source.name]
        record_source(store, source, "incidents", tally.sum(), tally[0])
    return screened.warnings


def _tidied(store: Store, history: SourceHistory, parse: Parser) -> Iterator[pa.Table]:
    """A table for each layout of the history."""
    states = history.log.states()
    # Several sources may share one feed's log.
    purpose = "incidents" if history.source.path else f"incidents of {history.source.name}"
    version = (store.fingerprint("ingest/area"), history.source.depends_on_today and date.today())
    numbers = history.log.not_erased(is_in(states, State.CURRENT, State.KEPT, State.REPEAT))
    for own, rows in history.parsed(numbers, parse, purpose, version=version):
        if (repeats := states[own] == State.REPEAT).any():
            reasons = rows["reason"].to_numpy().copy()
            reasons[repeats & (reasons != REASONS.index("filtered"))] = REASONS.index("duplicate")
            rows = rows.set_column(rows.column_names.index("reason"), "reason", [reasons])
        yield as_one_table(rows)


def _store_withdrawn(store: Store, history: SourceHistory) -> None:
    """Fills `withdrawn_rows`, with no address or position: a row may be withdrawn to protect someone."""

    def withdrawn_columns(table: RawTable, source: DatedSource) -> pa.Table:
        facts = read_facts(table, source, history.area.timezone)
        offence = labels(table.optional_column(*named_columns(source, "offence"))).cast(pa.string())
        columns = {"id": ids_of(table, source), "occurred_at": facts["time"], "offence": offence}
        count = pa.array(np.nan_to_num(np.array(facts["count"])).astype(np.int32))
        return pa.table(columns | {"count": count, "wanted": facts["wanted"]})

    log = history.log
    numbers = log.not_erased(is_in(log.states(), State.WITHDRAWN, State.REMOVED))
    for own, rows in history.parsed(numbers, withdrawn_columns):
        rows = rows.append_column("delivery_id", [log.withdrawn_by(own)]).filter(rows["wanted"])
        store.append("withdrawn_rows", rows.drop_columns("wanted"), source=history.source.name)
