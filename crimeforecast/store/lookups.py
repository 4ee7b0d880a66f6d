"""Finds the stored list or trial that a command means."""

from crimeforecast.errors import InputError
from crimeforecast.store.database import Row, Store


def list_in_force_id(store: Store, forecast: str) -> int | None:
    """The id of a forecast's current list, or None if it has none."""
    return next((row["list_id"] for row in store.records("forecast_summary", forecast=forecast)), None)


def issued_list(store: Store, list_id: int | None) -> Row:
    """A list's row of `hotspot_lists`. Raises InputError if there is no such list with hotspots."""
    lists = {row["list_id"]: row for row in store.records("hotspot_lists")}
    if not store.records("hotspot_history", list_id=list_id):
        newest = ", ".join(map(str, sorted(lists)[-10:]))
        advice = f"`hotspot_lists` has {newest}" if lists else "none has been issued"
        raise InputError(f"There is no such list of hotspots: {advice}. Give --list ID or --areas FILE.")
    return lists[list_id]


def chosen_trial(store: Store, trial_id: int | None, forecast: str | None) -> Row:
    """The newest row of `trials` with this id and forecast (None fits any), or else an InputError."""
    trials = store.records("trials")
    fitting = [
        row for row in trials if trial_id in (None, row["trial_id"]) and forecast in (None, row["forecast"])
    ]
    if not fitting:
        known = ", ".join(f"{row['trial_id']} ({row['forecast']})" for row in trials)
        advice = f"The store has {known}." if known else "Start one with `crimeforecast trial start`."
        raise InputError(f"There is no such trial. {advice}")
    return max(fitting, key=lambda row: row["trial_id"])
