"""The `forget` command, which is the only way in which the log shrinks.

It empties the chosen rows, takes out what was learnt from them, and has both stores written anew so that no
bytes remain. Rows picked by id or by a condition are *erased*: they also stay out if they are sent again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import InputError, suggest
from crimeforecast.operations.choosing_rows import Choice, Request, choose
from crimeforecast.operations.erased_places import erase_places, positions_of
from crimeforecast.operations.withdrawing import Evidence, withdraw
from crimeforecast.pipeline.commands import command, finish_publishing, to_be_published
from crimeforecast.pipeline.history.judging import note_version, undo
from crimeforecast.pipeline.history.reading import SourceHistory, history_of
from crimeforecast.pipeline.ingest import mark_history_changed
from crimeforecast.pipeline.stages import ingest_alone, pull_and_ingest, run_report
from crimeforecast.pipeline.visits import summarise_visits
from crimeforecast.pipeline.visits.updating import delete_read
from crimeforecast.report.formats import counted
from crimeforecast.store import FORGETTING_FILE, STATE_FILE, locked, nothing_stored, open_state
from crimeforecast.store.database import Row, Store
from crimeforecast.store.feeds import Mirror, unused_mirrors
from crimeforecast.store.internal_pages import remove_internal_pages
from crimeforecast.store.tables import tables_with_lifetime

WHAT_ELSE_GOES = "A list or flare-up that rests on them would go too, leaving no forecast until the next run."


def forget(config: Config, source_name: str | None, request: Request, dry_run: bool = False) -> list[str]:
    """Take the requested rows out of one source's history. Returns the lines to tell the user.

    `source_name` may be None if there is only one source. A `dry_run` only says what would go.
    """
    source = _source(config, source_name)
    with locked(_stored_folder(config)):
        finish_publishing(config)  # an earlier `forget` may have been killed
        # Outside any run, since a refusal quotes what the user asked for, and a run's message is stored.
        with open_state(config.out) as store:
            store.connection.begin()
            choice, unused = choose(history_of(config, store, source), request), _unused(config, store)
            store.connection.rollback()
        verb = ("would erase", "erased") if request.erases else ("would forget", "forgot")
        rows = counted(choice.in_history, "row") + _others(choice)
        said = [f"{source.name}: {verb[0] if dry_run else verb[1]} {rows}.", *choice.cases]
        if dry_run:
            return said + [WHAT_ELSE_GOES] * request.erases
        with command(config, "forget") as store:
            had_forecasts = bool(store.records("forecast_summary"))
            with _forgetting(config, store):
                _take_out(history_of(config, store, source), request, choice)
                if request.erases:
                    said += _erase_what_was_learnt(config, store, choice)
                elif choice.deliveries:
                    ingest_alone(config, store, read_files=False)
            if not (request.erases or choice.deliveries):
                pull_and_ingest(config, store)
                said.append("Those that the source still holds have been read again.")
            lost_forecasts = had_forecasts and not store.records("forecast_summary")
        if lost_forecasts:
            run_report(config)  # or the pages would go on sending patrols to what was withdrawn
    if unused and request.erases:
        said.append(
            "Sources that are no longer configured may hold them too: use `crimeforecast forget --unused`."
        )
    return said


def forget_unused(config: Config, dry_run: bool = False) -> list[str]:
    """Delete all that came from sources which are no longer configured. Returns what to tell the user."""
    with locked(_stored_folder(config)):
        if dry_run:
            with open_state(config.out) as store:
                return [f"Would forget {name}." for name in _unused_names(config, store)]
        with command(config, "forget") as store:
            pull_and_ingest(config, store)  # so that a source that was only renamed has claimed its history
            said = [f"Forgot {name}." for name in _unused_names(config, store)]
            with _forgetting(config, store):
                for mirror in _unused(config, store):
                    mirror.drop()
                for read in _unused_visit_reads(config, store):
                    delete_read(store, read["read_id"])
    return said


@contextmanager
def _forgetting(config: Config, store: Store) -> Iterator[None]:
    """A transaction that deletes for good. If the process is killed after it, the next command finishes."""
    (config.out / FORGETTING_FILE).touch()
    with to_be_published(config, store):
        # The next run makes all of these anew, and they could show a single row until then.
        for table in tables_with_lifetime("run"):
            if not table.published:
                store.delete(table.name)
        store.delete("private.cache")
        for name in ("forecasts", "reports"):
            store.set_fingerprint(name, "")
        remove_internal_pages(config.out)
        yield


def _erase_what_was_learnt(config: Config, store: Store, choice: Choice) -> list[str]:
    """Remove the names, places, lists and flare-ups that rested on the rows. Returns what to tell the user.

    Call it when the rows have left the log, but not yet `incident_rows`.
    """
    assert choice.marks is not None
    evidence, positions = Evidence.of(store), positions_of(store, choice.marks)
    ingest_alone(config, store, read_files=False)
    said = erase_places(store, config.out, choice.marks, positions)
    said += withdraw(store, evidence, config.area.today)
    summarise_visits(config, store)
    return said


def _stored_folder(config: Config) -> Path:
    if not (config.out / STATE_FILE).exists():
        raise nothing_stored(config.out)
    return config.out


def _source(config: Config, name: str | None) -> IncidentSource:
    sources = {source.name: source for source in config.incidents}
    if name in sources or (name is None and len(sources) == 1):
        return sources[name] if name else config.incidents[0]
    raise InputError(f"Name a source of incidents with --source. {suggest(name or '', sources)}")


def _unused(config: Config, store: Store) -> list[Mirror]:
    return unused_mirrors(store, [source.name for source in config.incidents if source.path])


def _unused_visit_reads(config: Config, store: Store) -> list[Row]:
    return store.query_records("forget/unused_visit_reads", sources=[source.name for source in config.visits])


def _unused_names(config: Config, store: Store) -> list[str]:
    visits = {f"the visits of {read['source']}" for read in _unused_visit_reads(config, store)}
    return [mirror.state["origin"] for mirror in _unused(config, store)] + sorted(visits)


def _others(choice: Choice) -> str:
    others = len(choice.numbers) - choice.in_history
    return f", and {others:,} old versions, withdrawn or held rows" if others else ""


def _take_out(history: SourceHistory, request: Request, choice: Choice) -> None:
    """Empty the chosen rows in the log."""
    mirror, store = history.mirror, history.log.store
    for delivery_id in choice.deliveries:
        undo(history, delivery_id)
    if request == Request():
        history.log.discard()
    else:
        history.log.rows.erase(choice.numbers)
    note_version(SourceHistory(mirror, history.source, history.area))
    if choice.erasures is not None:
        store.append("private.erasures", choice.erasures, source=history.source.name, mirror=mirror.key)
    elif not choice.deliveries:
        mirror.note(stamp=None, clock=None)  # so that the source is read anew for what it holds of them
    mark_history_changed(store)
