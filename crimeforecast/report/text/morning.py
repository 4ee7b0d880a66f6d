"""What the morning page and the morning mail say, for the whole area or one district.

A flare-up is described by blocks, days and ranges of hours. It is never given a point or an exact time, which
could identify an incident.
"""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from crimeforecast.config.offences import ALL_CRIME, CATEGORIES
from crimeforecast.patrol.places import same_places
from crimeforecast.report.formats import (
    change,
    counted,
    first_few,
    join_with_and,
    number,
    percent,
    readable_label,
    sentence_case,
    short_day,
)
from crimeforecast.report.maps.small import SmallMap, StreetMaps
from crimeforecast.report.names import district_title
from crimeforecast.report.pages.navigation import site
from crimeforecast.report.pages.plans import current_plans
from crimeforecast.report.text.data_warnings import troubles
from crimeforecast.report.text.places import flare_up_facts, usual_count
from crimeforecast.report.text.visits import stops_made_words
from crimeforecast.store.database import Row, Store

MOST_IN_FULL, MOST_NAMED = 3, 3  # so that the page can be read in a minute
MAP_HEIGHTS = (130, 170)
OUTLOOKS = {True: "Here this kind tends to go on.", False: "Here this kind has not clearly gone on."}
MAX_AGE_DAYS = 21  # a morning whose data is older than this has nothing to act on, and is not mailed
DEFINITION = "A flare-up is a few incidents of one kind, closer in place and time than is usual there."
ALL_REPORTED = 0.95  # once this share of the reports is in, late ones and gaps are not mentioned


@dataclass(frozen=True, kw_only=True)
class FlareUpText:
    """What a morning says about one flare-up."""

    flare_up_id: int
    news: str | None  # "New"; "More" if it has grown; None if it only continues
    offence: str
    where: str
    incidents: int
    facts: list[str]
    outlook: list[str]  # whether such flare-ups tend to go on, and whether a stop is planned
    map: SmallMap


@dataclass(frozen=True, kw_only=True)
class Morning:
    """The contents of one morning page or mail."""

    day: date
    district: str | None
    place: str
    headline: str
    troubles: list[str]
    recent_counts: list[str]  # the latest day and week, against their usual counts
    in_full: list[FlareUpText]  # the flare-ups that are shown with their facts and map
    in_brief: list[FlareUpText]  # the other flare-ups, which get a line each
    hotspot_trends: list[str]  # the hotspots that are quieter or busier than forecast
    stops_heading: str
    stops_made: list[str]
    plans_heading: str
    plans: list[Row]  # of `current_plans`; none for a whole area whose districts have their own
    plan_notes: list[str]
    small_print: list[str]


class Mornings:
    """Builds the `Morning` of the area or of any district, and reads what they share only once."""

    def __init__(self, store: Store) -> None:
        self.store, self.site = store, site(store)
        self.summary = min(store.records("forecast_summary"), key=lambda row: row["forecast"])
        self.day: date = self.summary["as_of"]
        today = datetime.now(ZoneInfo(self.site.area["timezone"])).date()
        self.is_current = not self.site.replay and (today - self.day).days <= MAX_AGE_DAYS
        # The data may be a few days behind, but patrols are for today. Old data uses its as-of day.
        self._patrol_day = max(today, self.day) if self.is_current else self.day
        self._flare_ups = store.query_records("morning/flare_ups")
        self._texts: dict[int, FlareUpText] = {}

    def of(self, district: str | None) -> Morning:
        """The morning of a district, or of the whole area if None."""

        def in_district(rows: list[Row]) -> list[Row]:
            return [row for row in rows if district in (None, row["district"])]

        # New and growing flare-ups come first. Otherwise they keep the query's order.
        flare_ups = sorted(
            in_district(self._flare_ups), key=lambda row: row["status"] != "new" and not row["grown"]
        )
        plans, days = in_district(self._plans), self.store.records("recent_days", district=district)
        texts = [self._flare_up_text(row, in_area=district is None) for row in flare_ups]
        shown = max(min(sum(bool(text.news) for text in texts), MOST_IN_FULL), 1)
        return Morning(
            day=self.day,
            district=district,
            place=district_title(district) if district else self.site.area["name"],
            headline=self._headline(flare_ups, days),
            troubles=troubles(self.store),
            recent_counts=self._recent_counts(days),
            in_full=texts[:shown],
            in_brief=texts[shown:],
            hotspot_trends=_hotspot_trends(in_district(self.store.records("tonight"))),
            stops_heading=self._stops_heading(),
            stops_made=self._stops_made(district),
            plans_heading=self._plans_heading(),
            plans=[plan for plan in plans if plan["district"] == district],
            plan_notes=_plan_notes(plans, district),
            small_print=[DEFINITION, *dict.fromkeys(row["outlook"] for row in flare_ups), self._maps.credit]
            if texts
            else [],
        )

    def _headline(self, flare_ups: list[Row], days: list[Row]) -> str:
        new = sum(row["status"] == "new" for row in flare_ups)
        old = len(flare_ups) - new
        if new:
            return counted(new, "new flare-up") + (f", and {old} continuing" if old else "")
        if old:
            grown = sum(row["grown"] for row in flare_ups)
            return f"More incidents in {counted(grown, 'flare-up')}" if grown else "No new flare-up"
        if not self.store.records("flare_up_checks"):
            return "The data cannot show flare-ups"
        if any(row["verdict"] == "above" for row in days):
            return "No flare-ups, but more incidents than usual"
        yesterday = [row for row in days if row["period_end"] == self.day and row["covered_share"]]
        return "A quiet morning: no flare-ups" if yesterday else "No flare-ups in the data so far"

    def _recent_counts(self, rows: list[Row]) -> list[str]:
        totals = {row["days"]: row for row in rows if row["category"] == ALL_CRIME}
        if not totals:
            return ["No day can be compared with the usual."]
        newest, reported = totals[1]["period_start"], totals[1]["reported_share"]
        lines, names = [], {1: "yesterday", 7: "last 7 days"}
        if totals[1]["period_end"] < self._patrol_day:
            names = {1: f"{newest:%A} {short_day(newest)}", 7: "the week to then"}
            lines.append(f"Nothing is known yet after {names[1]}.")
        lines += [f"{sentence_case(names[days])}: {_against_usual(totals[days])}." for days in sorted(totals)]
        if (covered := min(row["covered_share"] or 1 for row in totals.values())) < ALL_REPORTED:
            lines.append(
                f"The data has gaps, and covers as little as {percent(covered, 0)} of these days' incidents. "
                "Both the counts and the usual leave the gaps out."
            )
        marked = [
            row for row in rows if row["verdict"] in ("above", "below") and row["category"] != ALL_CRIME
        ]
        marked.sort(key=lambda row: (row["verdict"], row["days"], row["category"]))
        for row in marked[:MOST_NAMED]:
            lines.append(
                f"{sentence_case(CATEGORIES[row['category']])}, {names[row['days']]}: {_against_usual(row)}."
            )
        if reported < ALL_REPORTED and totals[1]["usual"] is not None:
            lines.append("More reports will come in. The usual counts only those that would be in by now.")
        elif any(row["verdict"] == "below" for row in rows):
            lines.append("A low count may only mean that some reports are not in yet.")
        return lines

    def _flare_up_text(self, row: Row, *, in_area: bool) -> FlareUpText:
        if (key := row["flare_up_id"]) not in self._texts:
            record = self.store.records("flare_up_record", category=row["category"])
            outlook = [OUTLOOKS[each["goes_on"]] for each in record if each["goes_on"] is not None]
            self._texts[key] = FlareUpText(
                flare_up_id=key,
                news="New" if row["status"] == "new" else "More" if row["grown"] else None,
                offence=readable_label(row["offence"]),
                where=row["label"],
                incidents=row["incidents"],
                facts=flare_up_facts(row),
                outlook=outlook + self._planned_stops(row),
                map=self._maps.draw([row], MAP_HEIGHTS),
            )
        district = f", {district_title(row['district'])}" if in_area and row["district"] else ""
        return replace(self._texts[key], where=row["label"] + district)

    def _planned_stops(self, flare_up: Row) -> list[str]:
        plans = sorted(self._plans, key=lambda plan: plan["starts"])
        stops = [(plan["shift"], stop["wkt"]) for plan in plans for stop in plan["stops"]]
        there = same_places([wkt for _, wkt in stops], [flare_up["wkt"]])
        if shifts := list(dict.fromkeys(shift for (shift, _), [at] in zip(stops, there, strict=True) if at)):
            return [f"A stop is planned on the {join_with_and(shifts)} shift{'s' * (len(shifts) > 1)}."]
        in_district = [plan for plan in plans if plan["district"] in (None, flare_up["district"])]
        ranked = self.store.records("tonight", flare_up_id=flare_up["flare_up_id"])
        planned_for = {plan["forecast"] for plan in in_district if plan["stops"]}
        was_a_candidate = any(row["forecast"] in planned_for for row in ranked)
        if was_a_candidate and not any(plan["follows"] for plan in in_district):
            return ["No stop is planned, as other places come first."]
        return ["No stop is planned."] if in_district else []

    @cached_property
    def _maps(self) -> StreetMaps:
        return StreetMaps(self.store, self.summary["forecast"])

    @cached_property
    def _plans(self) -> list[Row]:
        """Today's plans or, if there are none, those of the next day that has any."""
        plans = [plan for plan in current_plans(self.store) if plan["day"] >= self._patrol_day]
        # A plan from the `plan` command comes after the nightly plan of its shift, and so replaces it here.
        first = (plan for plan in plans if plan["day"] == plans[0]["day"])
        return list({(plan["forecast"], plan["district"], plan["shift"]): plan for plan in first}.values())

    def _stops_made(self, district: str | None) -> list[str]:
        forecasts, day = sorted(self.site.titles), self._patrol_day - timedelta(1)
        return [line for name in forecasts for line in stops_made_words(self.store, name, day, district)]

    def _stops_heading(self) -> str:
        day = self._patrol_day - timedelta(1)
        return "Yesterday's patrols" if day < self.day else f"Patrols of {day:%A} {short_day(day)}"

    def _plans_heading(self) -> str:
        day = self._plans[0]["day"] if self._plans else self.day
        return "Tonight's plans" if day == self.day else f"Plans for {day:%A} {short_day(day)}"


def _against_usual(row: Row) -> str:
    if row["incidents"] is None or not row["covered_share"]:
        return "missing from the data"
    seen = counted(row["incidents"], "incident") if row["days"] == 1 else number(row["incidents"])
    if row["usual"] is None:
        return f"{seen}, too little data to compare"
    how = {"above": "well above", "below": "well below", "usual": "against"}[row["verdict"]]
    return f"{seen}, {how} the usual {usual_count(row['usual'])}"


def _hotspot_trends(tonight: list[Row]) -> list[str]:
    lines = []
    for trend, heading in (("falling", "Quieter than forecast"), ("rising", "Busier than forecast")):
        rows = [row for row in tonight if row["hotspot_id"] is not None and row["trend"] == trend]
        rows.sort(key=lambda row: -abs(row["expected"] - row["usual"]))
        changes = {row["label"]: change(row["expected"] / row["usual"] - 1) for row in rows if row["usual"]}
        if names := [f"{label} ({by})" for label, by in changes.items()]:
            lines.append(f"{heading}: {first_few(names, MOST_NAMED)}.")
    return lines


def _plan_notes(plans: list[Row], district: str | None) -> list[str]:
    notes = []
    district_plans = [plan for plan in plans if plan["district"] and plan["stops"]]
    if district is None and district_plans:
        stops = [stop for plan in district_plans for stop in plan["stops"]]
        districts = {plan["district"] for plan in district_plans}
        flaring = sum(bool(stop["flare_up"]) for stop in stops)
        among = f", {number(flaring)} of them in flare-ups" if flaring else ""
        notes.append(f"{counted(len(stops), 'stop')} in {counted(len(districts), 'district')}{among}.")
    if pinned := [stop["label"] for plan in plans for stop in plan["stops"] if stop["pinned"]]:
        notes.append(f"Pinned: {first_few(list(dict.fromkeys(pinned)), MOST_NAMED)}.")
    return notes
