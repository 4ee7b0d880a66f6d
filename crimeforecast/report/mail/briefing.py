"""Writes a briefing's mail: its opening, the top hotspots, a map, and the whole page as an attachment.

The templates shorten long text, to stay under the size at which Gmail clips a message.
"""

from typing import Any

from crimeforecast.report.cached_store import CachedStore
from crimeforecast.report.formats import amount, counted, hours, percent, words
from crimeforecast.report.mail.letter import ID_DOMAIN, Letter, subject_tags
from crimeforecast.report.maps.base_map import BaseMap
from crimeforecast.report.maps.image import map_png
from crimeforecast.report.names import page_name
from crimeforecast.report.pages.briefing import Briefings
from crimeforecast.report.pages.navigation import site
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.weekly_sheet import MAIL_KEY, sheets
from crimeforecast.report.text.district_lists import places_below, shown_hotspots
from crimeforecast.report.text.opening import briefing_opening
from crimeforecast.store.database import Store

MOST_HOTSPOTS, MOST_GROUPS = 15, 12


def standalone_briefing(store: Store, forecast: str, district: str | None) -> str:
    """The page that a dry run attaches. Unlike a page that is sent, it is not archived."""
    return Briefings(BaseMap(CachedStore(store)), forecast).kept_page(district)


def write_letter(
    store: Store, forecast: str, district: str | None, report: str, correction: str | None = None
) -> Letter:
    """The mail of a forecast's briefing for a district, or for the whole area if that is None.

    `report` is the HTML of the page to attach. `correction` is a sentence that says which earlier list this
    one replaces. A district that has no hotspot of its own is also shown its best places below the list.
    """
    store = CachedStore(store)
    opening, header = briefing_opening(store, forecast, district), site(store, forecast)
    hotspots = shown_hotspots(store, forecast, district)
    profiles = {row["hotspot_id"]: row for row in store.records("hotspot_profiles", forecast=forecast)}
    [summary] = store.records("forecast_summary", forecast=forecast)
    # The note on offences that never have a position is in every briefing, so it does not tag the subject.
    warned = any(warning != summary["unplaced"] for warning in opening.warnings)
    tags = {
        "Correction": correction,
        "Simulated": header.area["simulated"],
        "Replay": summary["replay"],
        "Data warning": warned,
    }
    place = opening.place if district is None else f"{header.area['name']}, {opening.place}"
    context = {
        "site": header,
        "opening": opening,
        "correction": correction,
        "place": place,
        "as_of": summary["as_of"],
        "hotspots": [
            row | {"remarks": _remarks(row, profiles[row["hotspot_id"]])} for row in hotspots[:MOST_HOTSPOTS]
        ],
        "below": places_below(store, forecast, district),
        "others": max(len(hotspots) - MOST_HOTSPOTS, 0),
        "small_print": [
            *opening.notes,
            *(["A count should fall within its range nine times in ten."] if hotspots else []),
            *([] if district else _residents(store.records("exposure_audit", forecast=forecast))),
        ],
        "map_id": f"map@{ID_DOMAIN}",
        "sheet": sheets(store, district=district).get(district),
        "sheet_key": MAIL_KEY,
    }
    listed = counted(opening.figures["hotspots"], "hotspot")
    return Letter(
        subject=f"{subject_tags(tags)}{place}: {opening.subject}, {listed} for {opening.period}",
        text=render("mail.txt.j2", **context),
        html=render("mail.html.j2", **context),
        images={"map": map_png(store, forecast, district, numbered=MOST_HOTSPOTS)},
        attachments={page_name("briefing", forecast, district): report},
    )


def _residents(audit: list[dict[str, Any]]) -> list[str]:
    """A sentence with each group's share of the hotspots' residents and of the area's, or an empty list."""
    shares = [
        f"{words(row['group_name'])[:60]}, {percent(row['hotspot_share'])} of their residents and "
        f"{percent(row['area_share'])} of all"
        for row in audit[:MOST_GROUPS]
    ]
    return [f"Who lives in the hotspots: {'; '.join(shares)}."] if shares else []


def _remarks(hotspot: dict[str, Any], profile: dict[str, Any]) -> list[str]:
    """The short notes on a hotspot. Its `bounds` are words, such as "Main from Oak to Elm"."""
    remarks = [hotspot["bounds"]] if hotspot["bounds"] else []
    if hotspot["harm"] is not None:
        remarks.append(f"Harm score {amount(hotspot['harm'])}")
    if hotspot["neighbour"]:
        remarks.append(f"On the border, and counted in {hotspot['neighbour']}")
    if profile["peak_start_hour"] is not None:
        remarks.append(f"Busiest {hours(profile['peak_start_hour'], profile['peak_end_hour'])}")
    if profile["trend"] in ("rising", "falling"):
        remarks.append(profile["trend"].title())
    return remarks
