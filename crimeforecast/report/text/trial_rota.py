"""A trial's rota: which hotspots get extra patrols on each day. Briefings and their mail show it."""

from dataclasses import dataclass
from datetime import date, timedelta

import shapely

from crimeforecast.periods import Period
from crimeforecast.report.formats import day, period
from crimeforecast.report.text.trial_results import CALLS_COME_FIRST, early_end
from crimeforecast.store.database import Row, Store

EARLY_END_SHOWN_FOR = timedelta(28)
MAIL_LENGTH = 400  # the most characters of ranks in a line of mail


@dataclass(frozen=True)
class Rota:
    """What a briefing says about the trials that overlap its list. Both lists are empty without a trial."""

    notices: list[str]
    # A day (or, in a trial by places, the period) and the ranks that get extra patrols.
    lines: list[tuple[str, str]]

    @property
    def for_mail(self) -> list[str]:
        """The lines as sentences. A list of ranks that the mail would cut short is left out entirely."""
        return [
            f"{when}, extra patrols at ranks: {ranks if len(ranks) <= MAIL_LENGTH else 'see the report'}."
            for when, ranks in self.lines
        ]


def _rest_days(store: Store, hotspots: list[Row], days: Period) -> dict[int, set[date]]:
    """The days on which each hotspot must get no extra patrols, by hotspot id.

    Hotspots are matched to the trial's places by shape, not by id. Otherwise another forecast's list would
    send cars to those places on their days off.
    """
    places = store.query_records("trials/rest_days", start=days.start, end=days.end)
    resting: dict[int, set[date]] = {row["hotspot_id"]: set() for row in hotspots}
    if places and hotspots:
        shapes, in_trial = (shapely.from_wkt([row["wkt"] for row in rows]) for rows in (hotspots, places))
        for hotspot, place in shapely.STRtree(in_trial).query(shapes, "intersects").T:
            resting[hotspots[hotspot]["hotspot_id"]].update(places[place]["days"])
    return resting


def _notice(trial: Row) -> str:
    rule = "only on its patrol days" if trial["unit"] == "days" else "only if it was drawn for them"
    when = period(trial["period_start"], trial["runs_until"])
    notice = f"Trial {trial['trial_id']} runs, {when}. A hotspot in it gets extra patrols {rule}."
    return f"{notice} {CALLS_COME_FIRST}"


def trial_suffix(store: Store, forecast: str) -> str:
    """Text that names the trials during the rest of the list's period; empty if there are none.

    It is part of a briefing's archive path and Message-ID, so readers get a new briefing when a trial starts
    or ends.
    """
    return "".join(f"-trial-{row['trial_id']}-{row['runs_until']}" for row in _remaining(store, forecast)[1])


def rota(store: Store, forecast: str, hotspots: list[Row]) -> Rota:
    """The rota for these `hotspots`, from the forecast's as-of date to the end of its list's period."""
    remaining, trials = _remaining(store, forecast)
    resting, lines = _rest_days(store, hotspots, remaining), []
    for trial in trials:
        enrolled = {row["hotspot_id"] for row in store.records("trial_places", trial_id=trial["trial_id"])}
        included = [row for row in hotspots if trial["forecast"] != forecast or row["hotspot_id"] in enrolled]
        first, end = max(trial["period_start"], remaining.start), min(trial["runs_until"], remaining.end)
        for when in (first + timedelta(later) for later in range((end - first).days)):
            ranks = ", ".join(str(row["rank"]) for row in included if when not in resting[row["hotspot_id"]])
            if trial["unit"] == "places":
                lines.append((period(first, end), ranks or "none"))
                break
            lines.append((f"{when:%a} {day(when)}", ranks or "none"))
    ended = [
        f"{early_end(trial)} From then, its patrol days no longer apply."
        for trial in store.records("trials", forecast=forecast)
        if trial["ended_on"]
        and remaining.start < min(trial["ended_on"] + EARLY_END_SHOWN_FOR, trial["period_end"])
    ]
    return Rota(notices=[*ended[-1:], *map(_notice, trials)], lines=lines if hotspots else [])


def _remaining(store: Store, forecast: str) -> tuple[Period, list[Row]]:
    """The remaining days of the list in force, and the trials that overlap them."""
    [summary] = store.records("forecast_summary", forecast=forecast)
    [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
    days = Period(summary["as_of"], issued["period_end"])
    return days, store.query_records("trials/overlapping", start=days.start, end=days.end)
