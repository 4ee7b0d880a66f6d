"""Each district's plans for a day, as one message for each of its readers."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from email.headerregistry import Address
from email.message import EmailMessage
from functools import cache
from zoneinfo import ZoneInfo

from crimeforecast.config import Config
from crimeforecast.report.formats import day
from crimeforecast.report.mail.due import ID_DOMAIN
from crimeforecast.report.names import district_title
from crimeforecast.report.pages.plans import TRAVEL_NOTE, PlanPages, plan_heading, plan_name
from crimeforecast.report.pages.render import render
from crimeforecast.report.text.data_warnings import troubles
from crimeforecast.store.database import Row, Store
from crimeforecast.store.plans import stops_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlanLetter:
    recipient: Address
    message_id: str
    subject: str
    day: date
    district: str | None
    text: str
    pages: dict[str, str]

    def fill(self, message: EmailMessage) -> None:
        message.set_content(self.text, cte="quoted-printable")
        for name, page in self.pages.items():
            kind = name.rpartition(".")[2]  # html or csv
            message.add_attachment(page.encode(), "text", kind, filename=name, params={"charset": "utf-8"})


def plan_letters(config: Config, store: Store, *, settled: tuple[str, ...]) -> Iterator[PlanLetter]:
    """For the days that are not over. A message whose last outcome is one of `settled` is left out."""
    now = datetime.now(ZoneInfo(config.area.timezone)).replace(tzinfo=None)
    days: dict[tuple[date, str | None], list[Row]] = {}
    for plan in store.query_records("patrol/to_mail", now=now, latest=now.date() + timedelta(1)):
        days.setdefault((plan["day"], plan["district"]), []).append(plan)
    writers = cache(lambda forecast: PlanPages(store, forecast))
    for (planned, district), plans in days.items():
        stops = stops_of(store, plans)
        edition = [list(map(_as_told, each)) for each in stops]
        if not (readers := _readers(config, plans[0]["forecast"], district)):
            log.warning(
                "Nobody gets the plans of %s. Add [[email.recipients]] for it, or patrol.to.", district
            )
        had = store.records("mail_log", forecast=None, as_of=planned, district=district)
        to_come = [(plan, each) for plan, each in zip(plans, stops, strict=True) if plan["ends"] > now]
        for reader in readers:
            about = f"{config.area.name} {planned} {district} {edition} {reader.addr_spec.lower()}"
            theirs = [row for row in had if row["recipient"].lower() == reader.addr_spec.lower()]
            message_id, replaces = _message_id(hashlib.sha256(about.encode()).hexdigest()[:32], theirs)
            if any(row["message_id"] == message_id and row["outcome"] in settled for row in theirs):
                continue
            writer = writers(plans[0]["forecast"])
            labels = "[Correction] " * replaces + "[Simulated] " * config.area.simulated
            place = config.area.name + (f", {district_title(district)}" if district else "")
            title = writer.site.title(plans[0]["forecast"])
            yield PlanLetter(
                recipient=reader,
                message_id=message_id,
                subject=f"{labels}{place}: {title}, patrol plans for {planned:%A} {day(planned)}",
                day=planned,
                district=district,
                text=render(
                    "plan_mail.txt.j2",
                    plans=[(plan_heading(plan), plan, each) for plan, each in to_come],
                    replaces=replaces,
                    warnings=troubles(store),
                    travel_note=TRAVEL_NOTE,
                ),
                pages={
                    f"{planned}-{plan_name(plan)}-{name}": page
                    for plan, each in to_come
                    for name, page in writer.pages(plan, each).items()
                },
            )


def _message_id(digest: str, attempts: list[Row]) -> tuple[str, bool]:
    """From one reader's `attempts` of that day and district; and whether it replaces another message.

    Plans can change and change back. They then need a new id, since mail systems drop a repeated one.
    """
    stem, attempts = f"<plan.{digest}", sorted(attempts, key=lambda row: row["attempted_at"])
    sent = [row["message_id"] for row in attempts if row["outcome"] != "failed"]
    had = [each for each in dict.fromkeys(sent) if each.startswith("<plan.")]
    if had and had[-1].startswith(stem):
        return had[-1], len(had) > 1
    repeats = sum(each.startswith(stem) for each in had)
    return f"{stem}{f'.{repeats}' * bool(repeats)}@{ID_DOMAIN}>", bool(had)


def _as_told(stop: Row) -> tuple:
    """A change in any of this needs a correction."""
    return stop["car"], stop["wkt"], str(stop["arrive"]), *filter(None, [stop["note"]])


def _readers(config: Config, forecast: str, district: str | None) -> list[Address]:
    """Those who get this district's briefing, or the whole area's where there are no districts."""
    assert config.email
    assert config.patrol
    addresses = list(config.patrol.to)
    for audience in config.email.audiences:
        forecasts, districts = (
            {name.casefold() for name in names} for names in (audience.forecast, audience.district)
        )
        theirs = district.casefold() in districts if district else not districts
        if theirs and (not forecasts or forecast.casefold() in forecasts):
            addresses += audience.to
    return list({address.addr_spec.lower(): address for address in addresses}.values())
