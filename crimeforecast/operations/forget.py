"""The only way in which history shrinks."""

from collections.abc import Iterator

import pyarrow as pa

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import InputError, suggest
from crimeforecast.incidents.deliveries.forgetting import Forgetting
from crimeforecast.incidents.deliveries.parts import Part, chosen_rows
from crimeforecast.pipeline.commands import command
from crimeforecast.pipeline.ingest import mark_history_changed
from crimeforecast.pipeline.stages import pull_and_ingest
from crimeforecast.store import STATE_FILE, compact, locked, nothing_stored
from crimeforecast.store.database import Store
from crimeforecast.store.feeds import Mirror, unused_mirrors
from crimeforecast.store.file_history import FileHistory


def forget(config: Config, source_name: str | None, request: Forgetting | None) -> list[str]:
    """Without a request, forget the sources that are no longer configured. Returns what to tell the user."""
    if not (config.out / STATE_FILE).exists():
        raise nothing_stored(config.out)
    with locked(config.out):
        with command(config, "forget") as store:
            pull_and_ingest(config, store)  # so that each source's history is where it belongs
            with store.transaction():
                said = list(_forget(config, store, source_name, request))
                mark_history_changed(store)
            pull_and_ingest(config, store)
        compact(config.out)
    return said


def _forget(
    config: Config, store: Store, source_name: str | None, request: Forgetting | None
) -> Iterator[str]:
    unused = unused_mirrors(store, [source.name for source in config.incidents if source.path])
    if request is None:
        for mirror in unused:
            yield f"Forgot {mirror.state['origin']}."
            mirror.drop()
        return
    source = _source(config, source_name)
    files = FileHistory(store, source, "", [each.name for each in config.incidents]) if source.path else None
    mirror = files.mirror if files else Mirror.of(store, source.name)
    parts = [Part(*stored) for stored in files.read()] if files else [Part(mirror.table(), source)]
    chosen, marks = request.chosen(parts, config.area.timezone, mirror.erasures(source.name))
    store.append("private.erasures", pa.table({"mark": marks}), source=source.name, mirror=mirror.key)
    # Unless the rows are to stay away, the source is read anew for what it holds of their dates.
    if files:
        files.write(chosen_rows(parts, ~chosen), mirror.state["stamp"] if request.erases else None)
    else:
        mirror.stored.delete(chosen)
        mirror.note_version()
        if not request.erases:
            mirror.note(stamp=None, clock=None)
    yield f"{source.name}: {'erased' if request.erases else 'forgot'} {chosen.sum():,} rows."
    if unused and request.erases:
        yield "Sources that are no longer configured may hold them too: use `crimeforecast forget --unused`."


def _source(config: Config, name: str | None) -> IncidentSource:
    sources = {source.name: source for source in config.incidents}
    if name in sources or (name is None and len(sources) == 1):
        return sources[name] if name else config.incidents[0]
    raise InputError(f"Name a source of incidents with --source. {suggest(name or '', sources)}")
