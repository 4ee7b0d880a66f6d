"""Where extra patrols may go on each day of a trial. Briefings and mail ask here."""

from dataclasses import dataclass
from datetime import date, timedelta

import shapely

from crimeforecast.periods import Period
from crimeforecast.report.formats import day, period
from crimeforecast.report.text.trial_results import CALLS_COME_FIRST, early_end
from crimeforecast.store.database import Row, Store

TOLD_FOR = timedelta(28)  # that a trial ended early
MAIL_LETTERS = 400


@dataclass(frozen=True)
class Rota:
    """Plain text, not yet escaped."""

    notices: list[str]
    lines: list[tuple[str, str]]  # a day or a run of like days, and the ranks that get extra patrols

    @property
    def for_mail(self) -> list[str]:
        """A list of ranks that mail would cut short is better not given."""
        return [
            f"{when}, extra patrols at ranks: {ranks if len(ranks) <= MAIL_LETTERS else 'see the report'}."
            for when, ranks in self.lines
        ]


def rest_days(store: Store, hotspots: list[Row], days: Period) -> dict[int, set[date]]:
    """By hotspot id, the days without extra patrols.

    It goes by shape, or another forecast's list would send cars to a trial's places on their days off.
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
    """Empty without a trial. It changes when one is started or is over, when readers need a new briefing."""
    return "".join(f"-trial-{row['trial_id']}-{row['runs_until']}" for row in _ahead(store, forecast)[1])


def rota(store: Store, forecast: str, hotspots: list[Row]) -> Rota:
    """From the forecast's date to the end of its list."""
    ahead, trials = _ahead(store, forecast)
    resting, lines = rest_days(store, hotspots, ahead), []
    for trial in trials:
        enrolled = {row["hotspot_id"] for row in store.records("trial_places", trial_id=trial["trial_id"])}
        own = [row for row in hotspots if trial["forecast"] != forecast or row["hotspot_id"] in enrolled]
        first, end = max(trial["period_start"], ahead.start), min(trial["runs_until"], ahead.end)
        for each in (first + timedelta(later) for later in range((end - first).days)):
            ranks = ", ".join(str(row["rank"]) for row in own if each not in resting[row["hotspot_id"]])
            if trial["unit"] == "places":
                lines.append((period(first, end), ranks or "none"))
                break
            lines.append((f"{each:%a} {day(each)}", ranks or "none"))
    ended = [
        f"{early_end(trial)} From then, its patrol days no longer apply."
        for trial in store.records("trials", forecast=forecast)
        if trial["ended_on"] and ahead.start < min(trial["ended_on"] + TOLD_FOR, trial["period_end"])
    ]
    return Rota(notices=[*ended[-1:], *map(_notice, trials)], lines=lines if hotspots else [])


def _ahead(store: Store, forecast: str) -> tuple[Period, list[Row]]:
    """What is left of the list in force, and the trials in those days."""
    [summary] = store.records("forecast_summary", forecast=forecast)
    [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
    days = Period(summary["as_of"], issued["period_end"])
    return days, store.query_records("trials/overlapping", start=days.start, end=days.end)
