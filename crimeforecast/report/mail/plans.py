"""Mails each district's plans for a day: one message for each reader, with the cars' pages attached."""

import logging
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from email.headerregistry import Address
from functools import cache
from zoneinfo import ZoneInfo

from crimeforecast.config import Config
from crimeforecast.report.formats import day
from crimeforecast.report.mail.letter import ID_DOMAIN, DailyLetter, Letter, id_hash, subject_tags
from crimeforecast.report.names import district_title
from crimeforecast.report.pages.plans import TRAVEL_NOTE, PlanPages, plan_heading, plan_name
from crimeforecast.report.pages.render import render
from crimeforecast.report.text.data_warnings import troubles
from crimeforecast.store.database import Row, Store
from crimeforecast.store.plans import stops_of

log = logging.getLogger(__name__)


def plan_letters(config: Config, store: Store, *, skip_outcomes: tuple[str, ...]) -> Iterator[DailyLetter]:
    """The mail for today's and tomorrow's plans whose shifts are not over.

    A message that is in `mail_log` with one of `skip_outcomes` is left out. A plan that has changed since it
    was mailed makes a new message, marked as a correction.
    """
    now = datetime.now(ZoneInfo(config.area.timezone)).replace(tzinfo=None)
    days: dict[tuple[date, str | None], list[Row]] = {}
    for plan in store.query_records("patrol/to_mail", now=now, latest=now.date() + timedelta(1)):
        days.setdefault((plan["day"], plan["district"]), []).append(plan)
    writers = cache(lambda forecast: PlanPages(store, forecast))
    for (planned, district), plans in days.items():
        stops = stops_of(store, plans)
        edition = [list(map(_essentials, each)) for each in stops]
        if not (readers := _readers(config, plans[0]["forecast"], district)):
            log.warning(
                "Nobody gets the plans of %s. Add [[email.recipients]] for it, or patrol.to.", district
            )
        earlier = store.records("mail_log", forecast=None, as_of=planned, district=district)
        to_come = [(plan, each) for plan, each in zip(plans, stops, strict=True) if plan["ends"] > now]
        for reader in readers:
            about = f"{config.area.name} {planned} {district} {edition} {reader.addr_spec.lower()}"
            theirs = [row for row in earlier if row["recipient"].lower() == reader.addr_spec.lower()]
            message_id, replaces = _message_id(id_hash(about), theirs)
            if any(row["message_id"] == message_id and row["outcome"] in skip_outcomes for row in theirs):
                continue
            writer = writers(plans[0]["forecast"])
            tags = subject_tags({"Correction": replaces, "Simulated": config.area.simulated})
            place = config.area.name + (f", {district_title(district)}" if district else "")
            title = writer.site.title(plans[0]["forecast"])
            letter = Letter(
                subject=f"{tags}{place}: {title}, patrol plans for {planned:%A} {day(planned)}",
                text=render(
                    "plan_mail.txt.j2",
                    plans=[(plan_heading(plan), plan, each) for plan, each in to_come],
                    replaces=replaces,
                    warnings=troubles(store),
                    travel_note=TRAVEL_NOTE,
                ),
                attachments={
                    f"{planned}-{plan_name(plan)}-{name}": page
                    for plan, each in to_come
                    for name, page in writer.pages(plan, each).items()
                },
            )
            yield DailyLetter(letter, reader, message_id, planned, district)


def _message_id(digest: str, attempts: list[Row]) -> tuple[str, bool]:
    """The Message-ID for the plans with this `digest`, and whether that message corrects an earlier one.

    `attempts` are the reader's rows of `mail_log` for that day and district. Plans that change and then
    change back need a new id, since mail systems drop a message whose id they have seen.
    """
    stem, attempts = f"<plan.{digest}", sorted(attempts, key=lambda row: row["attempted_at"])
    sent = [row["message_id"] for row in attempts if row["outcome"] != "failed"]
    earlier = [each for each in dict.fromkeys(sent) if each.startswith("<plan.")]
    if earlier and earlier[-1].startswith(stem):
        return earlier[-1], len(earlier) > 1
    repeats = sum(each.startswith(stem) for each in earlier)
    return f"{stem}{f'.{repeats}' * bool(repeats)}@{ID_DOMAIN}>", bool(earlier)


def _essentials(stop: Row) -> tuple:
    """The parts of a stop whose change must be mailed as a correction."""
    return stop["car"], stop["wkt"], str(stop["arrive"]), *filter(None, [stop["note"]])


def _readers(config: Config, forecast: str, district: str | None) -> list[Address]:
    """Those in `patrol.to`, and those who get the briefing of this district (of the whole area, if None)."""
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
