"""A briefing as mail. The templates cut long text short, to stay under the size at which Gmail clips."""

from dataclasses import dataclass
from email.message import EmailMessage, MIMEPart
from typing import Any, cast

from crimeforecast.report.cached_store import CachedStore
from crimeforecast.report.formats import amount, counted, hours, percent, words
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
MAP_ID = "map@crimeforecast.invalid"


@dataclass(frozen=True)
class Letter:
    """A briefing as mail, before it is addressed."""

    subject: str
    text: str
    html: str
    map: bytes
    report_name: str
    report: str

    def fill(self, message: EmailMessage) -> None:
        message.set_content(self.text, cte="quoted-printable")
        message.add_alternative(self.html, subtype="html", cte="quoted-printable")
        html = cast(MIMEPart, message.get_body(["html"]))
        html.add_related(
            self.map, "image", "png", cid=f"<{MAP_ID}>", filename="map.png", disposition="inline"
        )
        # As bytes, so that the page arrives exactly as it is kept.
        message.add_attachment(
            self.report.encode(), "text", "html", filename=self.report_name, params={"charset": "utf-8"}
        )


def standalone_briefing(store: Store, forecast: str, district: str | None) -> str:
    """The page that would be attached, without keeping it."""
    return Briefings(BaseMap(CachedStore(store)), forecast).kept_page(district)


def write_letter(
    store: Store, forecast: str, district: str | None, report: str, correction: str | None = None
) -> Letter:
    store = CachedStore(store)
    opening, frame = briefing_opening(store, forecast, district), site(store, forecast)
    hotspots = shown_hotspots(store, forecast, district)
    profiles = {row["hotspot_id"]: row for row in store.records("hotspot_profiles", forecast=forecast)}
    [summary] = store.records("forecast_summary", forecast=forecast)
    labels = (
        ["Correction"] * bool(correction)
        + ["Simulated"] * frame.area["simulated"]
        + ["Replay"] * summary["replay"]
    )
    # Offences that are always masked are no news, and would dull the subject's warning.
    labels += ["Data warning"] * any(warning != summary["unplaced"] for warning in opening.warnings)
    place = opening.place if district is None else f"{frame.area['name']}, {opening.place}"
    context = {
        "site": frame,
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
            *["A count should fall within its range nine times in ten."] * bool(hotspots),
            *([] if district else _residents(store.records("exposure_audit", forecast=forecast))),
        ],
        "map_id": MAP_ID,
        "sheet": sheets(store, district=district).get(district),
        "sheet_key": MAIL_KEY,
    }
    listed = counted(opening.figures["hotspots"], "hotspot")
    return Letter(
        subject="".join(f"[{label}] " for label in labels)
        + f"{place}: {opening.subject}, {listed} for {opening.period}",
        text=render("mail.txt.j2", **context),
        html=render("mail.html.j2", **context),
        map=map_png(store, forecast, district, numbered=MOST_HOTSPOTS),
        report_name=page_name("briefing", forecast, district),
        report=report,
    )


def _residents(audit: list[dict[str, Any]]) -> list[str]:
    shares = [
        f"{words(row['group_name'])[:60]}, {percent(row['hotspot_share'])} of their residents and "
        f"{percent(row['area_share'])} of all"
        for row in audit[:MOST_GROUPS]
    ]
    return [f"Who lives in the hotspots: {'; '.join(shares)}."] if shares else []


def _remarks(hotspot: dict[str, Any], profile: dict[str, Any]) -> list[str]:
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
