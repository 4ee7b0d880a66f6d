"""The card that a briefing shows for each hotspot: where it is, what to expect, when, and why."""

from collections import defaultdict
from typing import Any

from markupsafe import Markup

from crimeforecast.report.formats import amount, hours, number, percent, period, words
from crimeforecast.report.maps.close_up import close_up
from crimeforecast.report.maps.overview import ForecastMap
from crimeforecast.report.names import district_title
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.shifts import HotspotWeeks
from crimeforecast.report.text.visits import card_words
from crimeforecast.store.database import Row

# Each is a view, hotspot_NAME.
DETAILS = ("profiles", "tenure", "trend", "offences", "places", "patrols")


def cards(source: ForecastMap, weeks: HotspotWeeks, forecast: str, first_list: bool) -> dict[int, Markup]:
    """Each card's HTML, by hotspot id. They are rendered once, and shared by all the forecast's briefings.

    `first_list` means that there is no earlier list, so no card says "New" or "Listed since".
    """
    details: dict[int, dict[str, list[Row]]] = defaultdict(lambda: {name: [] for name in DETAILS})
    for name in DETAILS:
        for row in source.base_map.store.records(f"hotspot_{name}", forecast=forecast):
            details[row["hotspot_id"]][name].append(row)
    one_offence = len(source.base_map.store.records("forecast_offences", forecast=forecast)) == 1
    return {
        hotspot["hotspot_id"]: Markup(
            render(
                "card.html.j2",
                hotspot=hotspot,
                first_list=first_list,
                one_offence=one_offence,
                district=hotspot["district"] and district_title(hotspot["district"]),
                weeks=weeks,
                week=weeks.card(hotspot["hotspot_id"]),
                map=close_up(source, index),
                **_history(details[hotspot["hotspot_id"]], source.base_map.area["name"]),
            )
        )
        for index, hotspot in enumerate(source.hotspots)
    }


def _history(details: dict[str, list[Row]], area: str) -> dict[str, Any]:
    """The template's variables about one hotspot's past, from its rows of each view in `DETAILS`."""
    [profile] = details["profiles"]
    return {
        "listed_since": details["tenure"][0]["listed_since"],
        "why": _why(profile, sorted(details["places"], key=lambda row: row["position"]), area),
        "quarters": sorted(details["trend"], key=lambda row: row["period_start"]),
        "trend": _trend(profile),
        "patrols": " ".join(map(card_words, details["patrols"])),
        "peak": _peak(profile),
        "offences": sorted(details["offences"], key=lambda row: row["position"]),
    }


def _why(profile: Row, places: list[Row], area: str) -> str:
    """The "Why" paragraph: past incidents in and around the hotspot, and the kinds of place close by."""
    # `too_few` is also set if most incidents are at one home, which the wording must not reveal.
    if profile["too_few"]:
        sentences = [
            f"Fewer than five incidents or addresses from {_span(profile)}, so there is no breakdown."
        ]
    else:
        sentences = [f"{number(profile['incidents'])} incidents since {profile['since']:%b %Y}"]
        sentences[0] += f", {amount(profile['times_average'])} times the {area} average for its size."
    reach = f"{number(profile['nearby_m'])} m"
    if profile["nearby_incidents"] is not None:
        sentences.append(
            f"Within {reach} there were {number(profile['nearby_incidents'])} more, "
            f"{amount(profile['nearby_times_average'])} times the average."
        )
    if places:
        listed = ", ".join(f"{words(row['class'])} ({number(row['places'])})" for row in places)
        sentences.append(f"Places close by: {listed}.")
    return " ".join(sentences)


def _span(profile: Row) -> str:
    return period(profile["since"], profile["until"])


def _trend(profile: Row) -> str:
    if profile["trend"] is None:
        return ""
    verdict = {"rising": "Rising", "falling": "Falling", "steady": "No clear change"}[profile["trend"]]
    years = f"{number(profile['last_year'])} in the last year"
    if profile["year_before"] is not None:
        years += f", {number(profile['year_before'])} the year before"
    now = profile["now_a_year"]
    return f"{verdict}: {years}" + ("." if now is None else f"; now about {number(now)} a year.")


def _peak(profile: Row) -> str:
    if profile["timed_incidents"] is None:
        return "Too few of its own incidents have a time of day to give its busiest hours."
    if profile["peak_share"] is None:
        return "No hours of the day stand out in its past incidents by more than chance."
    start, end = profile["peak_start_hour"], profile["peak_end_hour"]
    return f"{percent(profile['peak_share'])} of past incidents were from {hours(start, end)}."
