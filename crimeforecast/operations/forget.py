"""The only way in which the log shrinks. It also takes away what was learnt from the rows."""

from pathlib import Path

from crimeforecast.config import Config
from crimeforecast.config.sources import IncidentSource
from crimeforecast.errors import InputError, suggest
from crimeforecast.operations.choosing_rows import Choice, Request, choose
from crimeforecast.operations.withdrawing import Evidence, withdraw
from crimeforecast.pipeline.commands import command
from crimeforecast.pipeline.history.judging import note_version, undo
from crimeforecast.pipeline.history.reading import History, history_of
from crimeforecast.pipeline.ingest import mark_history_changed
from crimeforecast.pipeline.stages import ingest_alone, pull_and_ingest, run_report
from crimeforecast.report.formats import counted
from crimeforecast.store import STATE_FILE, compact, locked, nothing_stored, open_state
from crimeforecast.store.database import Store
from crimeforecast.store.feeds import Mirror, unused_mirrors
from crimeforecast.store.internal_pages import remove_internal_pages
from crimeforecast.store.tables import lasting


def forget(config: Config, source_name: str | None, request: Request, dry_run: bool = False) -> list[str]:
    """Returns what to tell the user."""
    source = _source(config, source_name)
    with locked(_stored_folder(config)):
        # Outside any run, since a refusal quotes what the user asked for, and a run's message is stored.
        with open_state(config.out) as store:
            store.connection.begin()
            choice, unused = choose(history_of(config, store, source), request), _unused(config, store)
            store.connection.rollback()
        verb = (
            ("would erase" if dry_run else "erased")
            if request.erases
            else ("would forget" if dry_run else "forgot")
        )
        said = [f"{source.name}: {verb} {counted(choice.in_history, 'row')}{_others(choice)}.", *choice.cases]
        if dry_run:
            return said
        with command(config, "forget") as store:
            with store.transaction():
                before, had_forecasts = Evidence.of(store), bool(store.records("forecast_summary"))
                _take_out(history_of(config, store, source), request, choice)
                _unlearn(config, store)
                if request.erases or choice.deliveries:
                    ingest_alone(config, store, read_files=False)
                    said += withdraw(store, before, config.area.today) if request.erases else []
            if not (request.erases or choice.deliveries):
                pull_and_ingest(config, store)
                said.append("Those that the source still holds have been read again.")
            lost_forecasts = had_forecasts and not store.records("forecast_summary")
        compact(config.out)
        if lost_forecasts:
            run_report(config)  # or the pages would go on sending patrols to what was withdrawn
    if unused and request.erases:
        said.append(
            "Sources that are no longer configured may hold them too: use `crimeforecast forget --unused`."
        )
    return said


def forget_unused(config: Config, dry_run: bool = False) -> list[str]:
    """The sources that are no longer configured."""
    with locked(_stored_folder(config)):
        if dry_run:
            with open_state(config.out) as store:
                return [f"Would forget {mirror.state['origin']}." for mirror in _unused(config, store)]
        with command(config, "forget") as store:
            pull_and_ingest(config, store)  # so that a source that was only renamed has claimed its history
            with store.transaction():
                said = [f"Forgot {mirror.state['origin']}." for mirror in _unused(config, store)]
                for mirror in _unused(config, store):
                    mirror.drop()
                _unlearn(config, store)
        compact(config.out)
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


def _others(choice: Choice) -> str:
    others = len(choice.numbers) - choice.in_history
    return f", and {others:,} old versions, withdrawn or held rows" if others else ""


def _take_out(history: History, request: Request, choice: Choice) -> None:
    mirror, store = history.mirror, history.log.store
    for delivery_id in choice.deliveries:
        undo(history, delivery_id)
    if request == Request():
        history.log.discard()
    else:
        history.log.rows.erase(choice.numbers)
    note_version(History(mirror, history.source, history.area))
    if choice.orders is not None:
        store.append("private.erasures", choice.orders, source=history.source.name, mirror=mirror.key)
    elif not choice.deliveries:
        mirror.note(stamp=None, clock=None)  # so that the source is read anew for what it holds of them
    mark_history_changed(store)


def _unlearn(config: Config, store: Store) -> None:
    """What the next run makes anew, and could show a single row until then."""
    for table in lasting("run"):
        if not table.published:
            store.delete(table.name)
    store.delete("private.cache")
    for name in ("forecasts", "reports"):
        store.set_fingerprint(name, "")
    remove_internal_pages(config.out)
