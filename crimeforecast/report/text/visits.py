"""Sentences on the stops that cars made, for the morning page, hotspot cards and the weekly sheet.

They describe places and days. None names a unit, so no page can be used to follow an officer.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from crimeforecast.report.formats import counted, first_few, number, period, sentence_case
from crimeforecast.report.names import district_title, natural_sort
from crimeforecast.store.database import Row, Store

MOST_NAMED = 5


def stops_made_words(store: Store, forecast: str, day: date, district: str | None = None) -> list[str]:
    """Sentences on how many of the stops planned for `day` were made, in a district or (None) the whole area.

    There are none without `[[visits]]` or a plan.
    """
    stops = store.query_records("visits/made_on", forecast=forecast, day=day)
    stops = [stop for stop in stops if district in (None, stop["district"])]
    if not stops:
        return []
    outcomes, planned = Counter(stop["outcome"] for stop in stops), counted(len(stops), "planned stop")
    if outcomes["unknown"] == len(stops):
        return [f"It is not known whether the {planned} {'was' if len(stops) == 1 else 'were'} made."]
    minutes = sum(stop["minutes"] or 0 for stop in stops)
    due = sum(stop["planned_minutes"] for stop in stops if stop["outcome"] != "unknown")
    text = [
        f"{number(outcomes['made'])} of {planned} {'was' if outcomes['made'] == 1 else 'were'} made, for "
        f"{counted(round(minutes), 'minute')} against {number(due)} planned."
    ]
    if outcomes["unknown"]:
        text.append(f"Of {number(outcomes['unknown'])} nothing is known yet.")
    if missed := [stop["label"] for stop in stops if stop["outcome"] == "missed"]:
        text.append(f"Missed: {first_few(list(dict.fromkeys(missed)), MOST_NAMED)}.")
    return text


def card_words(patrols: Row) -> str:
    """The recent stops at a hotspot, for its card. `patrols` is its row of `hotspot_patrols`."""
    when = period(patrols["period_start"], patrols["period_end"])
    if not patrols["known_days"]:
        return f"Nothing is known of {when}."
    text = sentence_case(f"{_stops(patrols['visits'], patrols['minutes'])} from {when}")
    if patrols["known_days"] < 7:
        text += f", on the {counted(patrols['known_days'], 'day')} known"
    if patrols["known_days_28"] > patrols["known_days"]:
        longer = _stops(patrols["visits_28"], patrols["minutes_28"])
        text += f"; {longer} in the last {patrols['known_days_28']} known days"
    remark = {"none": " It is one of the busier places.", "too_much": " That is far more than its share."}
    return f"{text}.{remark.get(patrols['attention'], '')}"


def impact_words(treated: Row) -> str:
    """The minutes of stops before and during an intervention, from its "treated" row of `impacts`."""
    before, after = treated["minutes_before"], treated["minutes_after"]
    if before is None and after is None:
        return "Nothing is known of whether cars went, since no visits cover these areas and days."
    during, earlier = ("not known" if value is None else number(value, 1) for value in (after, before))
    return f"Minutes of stops for an area and day: {earlier} just before the period, and {during} in it."


@dataclass(frozen=True)
class PatrolWeek:
    """The week's stops at one forecast's hotspots, for the weekly sheet."""

    forecast: str
    hotspots: list[Row]  # of `hotspot_patrols`, by rank

    @property
    def period(self) -> str:
        return period(self.hotspots[0]["period_start"], self.hotspots[0]["period_end"])

    @property
    def remarks(self) -> list[str]:
        days = max(row["known_days"] for row in self.hotspots)
        if not days:
            return [f"Nothing is known of patrols at these hotspots from {self.period}."]
        total = _sums("", self.hotspots)
        text = [f"From {self.period}, the hotspots had {_stops(total['visits'], total['minutes'])}."]
        if days < 7:
            text.append(f"That is for the {counted(days, 'day')} known.")
        if none := [row["label"] for row in self.hotspots if row["attention"] == "none"]:
            text.append(f"Busy places with no stop: {first_few(none, MOST_NAMED)}.")
        if much := [row for row in self.hotspots if row["attention"] == "too_much"]:
            daily = [
                f"{row['label']} ({number(row['minutes'] / row['known_days'])} minutes a day)" for row in much
            ]
            text.append(f"Far more than their share: {first_few(daily, MOST_NAMED)}.")
        return text

    @property
    def districts(self) -> list[Row]:
        """The totals of each district's hotspots."""
        names = natural_sort({row["district"] for row in self.hotspots} - {None})
        return [
            _sums(district_title(name), [row for row in self.hotspots if row["district"] == name])
            for name in names
        ]


def patrol_weeks(store: Store) -> list[PatrolWeek]:
    rows = sorted(store.records("hotspot_patrols"), key=lambda row: (row["forecast"], row["rank"]))
    forecasts = dict.fromkeys(row["forecast"] for row in rows)
    return [PatrolWeek(name, [row for row in rows if row["forecast"] == name]) for name in forecasts]


def _sums(label: str, hotspots: list[Row]) -> Row:
    """The hotspots' total stops and minutes. A total is None if it is unknown for every hotspot."""
    sums: Row = {"label": label, "hotspots": len(hotspots)}
    for name in ("visits", "minutes", "minutes_28"):
        known = [row[name] for row in hotspots if row[name] is not None]
        sums[name] = sum(known) if known else None
    return sums


def _stops(visits: int, minutes: float) -> str:
    return f"{counted(visits, 'stop')} ({counted(round(minutes), 'minute')})" if visits else "no stop"
