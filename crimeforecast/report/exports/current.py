"""Rewrites the files that `[[export]]` tables name, so that a GIS that reads them stays up to date."""

from crimeforecast.config import Config
from crimeforecast.config.output import Export
from crimeforecast.errors import CrimeForecastError
from crimeforecast.store.database import Store


def refresh_exports(config: Config, store: Store) -> None:
    """Rewrite each file if the store has changed or the file was touched. Raise only after trying all.

    Nothing is written after a replay, whose past forecast must not reach a live map.
    """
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
    """A fingerprint that changes when the store, the `[[export]]` table or the file does."""
    written = wanted.path.exists() and wanted.path.stat().st_mtime_ns
    return repr((store.records("store_version"), wanted, written))
