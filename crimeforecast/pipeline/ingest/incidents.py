"""Takes in what the files deliver, and stores each row of history, usable or rejected for one reason."""

from collections.abc import Iterator

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import HELD, DataWarning, HeldError, InputError
from crimeforecast.incidents.deliveries.parts import Part, chosen_rows, joined, resettled
from crimeforecast.incidents.reading.intake import take_in
from crimeforecast.pipeline.addresses import remembering_finder
from crimeforecast.pipeline.pull.receiving import admit
from crimeforecast.sources.table import MissingColumnError, RawTable
from crimeforecast.store.database import Store
from crimeforecast.store.file_history import FileHistory
from crimeforecast.store.incident_rows import write_incident_rows
from crimeforecast.store.layers import load_districts, load_grid
from crimeforecast.store.sources import record_source, tables_of


def store_incidents(config: Config, store: Store, stamps: dict[str, str], accept: bool) -> list[DataWarning]:
    """`stamps` marks the content of each source of files."""
    warnings: list[DataWarning] = []

    def tables() -> Iterator[tuple[IncidentSource, RawTable]]:
        for source in config.incidents:
            if source.path:
                parts, notices = _receive(config, store, source, stamps, accept)
                for kind, said in notices.items():
                    warnings.append(DataWarning(source.name, kind, f"{source.name}: {said}"))
            else:
                parts = [Part(table, source) for table in tables_of(source, store)]
            for part in parts:
                assert isinstance(part.source, IncidentSource)
                yield part.source, part.table

    grid = load_grid(store)
    with remembering_finder(config, store, grid) as finder:
        screened = take_in(tables(), grid, config.area.timezone, load_districts(store), finder=finder)
    write_incident_rows(store, screened.parts)
    store.delete("sources", kind="incidents")
    for source in config.incidents:
        tally = screened.tallies[source.name]
        record_source(store, source, "incidents", tally.sum(), tally[0])
    return warnings + screened.warnings


def _receive(
    config: Config, store: Store, source: IncidentSource, stamps: dict[str, str], accept: bool
) -> tuple[list[Part], dict[str, str]]:
    """The source's history, with its files' rows unless they are held; and what to say, by kind."""
    timezone, stamp = config.area.timezone, stamps[source.name]
    history = FileHistory(store, source, stamp, configured=list(stamps))
    parts, notices = [Part(*stored) for stored in history.read()], {}
    is_new, settings_work = stamp != history.mirror.state["stamp"], bool(parts) and parts[0].source == source
    if settings_work and not is_new:
        return parts, history.notices
    try:
        delivered = [Part(table, source) for table in tables_of(source, store, all_columns=True)]
        parts = [resettled(part, delivered, timezone) for part in parts]
        if is_new:
            verdict = admit(config, history.mirror, parts, delivered, accept=accept)
            kept, taken = chosen_rows(parts, verdict.keep), chosen_rows(delivered, verdict.take)
            parts, notices = joined(kept, taken, timezone), verdict.notices
    except (HeldError, InputError) as error:
        is_users_to_fix = accept or not settings_work or isinstance(error, MissingColumnError)
        if isinstance(error, InputError) and is_users_to_fix:
            raise
        # Inherited rows are in `incident_rows` alone, which is about to be written anew.
        history.write(parts, stamp=None if history.is_inherited else history.mirror.state["stamp"])
        return parts, {HELD: f"the new delivery is held. {error} The stored rows are used."}
    history.write(parts, stamp, notices if is_new else None)
    return parts, history.notices
