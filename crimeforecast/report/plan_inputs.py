"""Reads what a patrol plan is made from."""

from datetime import date, timedelta

import numpy as np

from crimeforecast.config import Config
from crimeforecast.config.shifts import Shifts
from crimeforecast.errors import InputError, suggest
from crimeforecast.patrol.shift_plan import ListInForce
from crimeforecast.periods import Period
from crimeforecast.report.rota import rest_days
from crimeforecast.store.database import Store


def list_in_force(config: Config, store: Store, forecast: str | None) -> ListInForce:
    summaries = {row["forecast"]: row for row in store.records("forecast_summary")}
    forecast = forecast or (min(summaries) if len(summaries) == 1 else "")
    if summaries and forecast not in summaries:
        raise InputError(f"Name a published forecast with --forecast. {suggest(forecast, summaries)}")
    shifts = store.records("shifts", forecast=forecast)
    if not shifts or Shifts.parse({row["shift"]: row["starts"] for row in shifts}) != config.shifts:
        raise InputError("No forecast for these shifts is published yet. Use `crimeforecast run` first.")
    [issued] = store.records("hotspot_lists", list_id=summaries[forecast]["list_id"])
    if issued["withdrawn_on"]:
        raise InputError(
            f"The list is withdrawn. {issued['withdrawn_because']} Use `crimeforecast run` for a new one."
        )
    if not (hotspots := store.query_records("patrol/hotspots", forecast=forecast)):
        raise InputError(f"The list of {forecast!r} has no hotspots to plan for. {issued['note']}")
    by_hour = np.ravel(store.execute("patrol/by_hour", forecast=forecast).fetchall())
    return ListInForce(
        issued=issued,
        hotspots=hotspots,
        below=store.query_records("patrol/below_the_list", forecast=forecast),
        shifts=config.shifts,
        basis=shifts[0]["basis"],
        by_hour=by_hour if by_hour.size else None,
    )


def closed_hotspots(store: Store, listed: ListInForce, day: date) -> list[int] | None:
    """Those that a trial keeps free of extra patrols on that day; None if no trial runs then."""
    one_day = Period(day, day + timedelta(1))
    if not store.query_records("trials/overlapping", start=one_day.start, end=one_day.end):
        return None
    return [hotspot for hotspot, days in rest_days(store, listed.places, one_day).items() if days]
