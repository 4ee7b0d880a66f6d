"""Keeps each `[[export]]` file current."""

from crimeforecast.config import Config
from crimeforecast.config.output import Export
from crimeforecast.errors import CrimeForecastError
from crimeforecast.store.database import Store


def refresh_exports(config: Config, store: Store) -> None:
    """Try them all before raising. A replay is no forecast, so it must not reach a live map."""
    if store.records("forecast_summary", replay=True):
        return
    failures = []
    for wanted in config.exports:
        name = f"export {wanted.path}"
        if _state(store, wanted) == store.fingerprint(name):
            continue
        from crimeforecast.report.exports.files import refresh

        try:
            refresh(store, wanted)
            store.set_fingerprint(name, _state(store, wanted))
        except OSError as error:
            failures.append(f"{wanted.path}: {error.strerror or error}. The next run tries again.")
    if failures:
        heading = "The forecast is published, but these files could not be replaced and are out of date:"
        raise CrimeForecastError("\n  ".join([heading, *failures]))


def _state(store: Store, wanted: Export) -> str:
    written = wanted.path.exists() and wanted.path.stat().st_mtime_ns
    return repr((store.records("store_version"), wanted, written))
