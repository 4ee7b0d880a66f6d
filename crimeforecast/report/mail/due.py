"""Works out who should be mailed which briefing: everybody whose last mail was not of the list in force.

A Message-ID is a hash of the list and the reader, so `mail_log` shows who has had what.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from email.headerregistry import Address

from crimeforecast.config import Config
from crimeforecast.config.email import Email
from crimeforecast.errors import suggest
from crimeforecast.report.formats import day
from crimeforecast.report.mail.letter import ID_DOMAIN, id_hash
from crimeforecast.report.text.trial_rota import trial_suffix
from crimeforecast.store.database import Row, Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reader:
    """One recipient of a briefing, and the id of their message."""

    address: Address
    message_id: str
    correction: str | None = None  # a sentence on the earlier list that this one replaces for them


@dataclass(frozen=True)
class Mailing:
    """One briefing, and who is to get it."""

    area: str
    summary: Row  # the forecast's row of `forecast_summary`
    issued: Row  # the list in force, from `hotspot_lists`
    shapes: list[str]  # the WKT of its hotspots
    district: str | None
    readers: list[Reader]
    trials: str = ""  # from `trial_suffix`, so that a trial's start or end makes a new mail

    def digest(self, address: Address, edition_day: object) -> str:
        """The hash in a reader's Message-ID, which changes when they need a new mail.

        It uses the list's shapes and dates, not its id, which a restored store may give out again. A new
        `edition_day` makes a new mail of the same list.
        """
        forecast, end = self.summary["forecast"], self.issued["period_end"]
        edition = [self.area, forecast, self.district, end, edition_day, self.shapes]
        return id_hash(f"{edition!r}{self.trials} {address.addr_spec.lower()}")


def all_mailings(config: Config, settings: Email, store: Store) -> tuple[list[Mailing], list[str]]:
    """Every briefing that has readers, and an error line for each name in `[email]` that matches nothing."""
    summaries = {row["forecast"]: row for row in store.records("forecast_summary")}
    forecasts = [forecast.name for forecast in config.forecasts]
    districts = sorted({row["district"] for row in store.records("briefing_headlines")} - {None})
    addresses: dict[tuple[str, str | None], dict[str, Address]] = defaultdict(dict)
    errors: list[str] = []
    for audience in settings.audiences:
        chosen = (
            _matching(audience.forecast, forecasts, "recipients.forecast", errors)
            if audience.forecast
            else forecasts
        )
        chosen_districts = (
            _matching(audience.district, districts, "recipients.district", errors)
            if audience.district
            else [None]
        )
        for forecast in filter(summaries.__contains__, chosen):
            for district in chosen_districts:
                for address in audience.to:
                    addresses[forecast, district].setdefault(address.addr_spec.lower(), address)
    morning_readers(settings, store, errors)  # only to check its districts' names
    mailings = []
    for (forecast, district), chosen_addresses in addresses.items():
        summary = summaries[forecast]
        [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
        shapes = sorted(row["wkt"] for row in store.records("hotspot_history", list_id=summary["list_id"]))
        mailing = Mailing(
            config.area.name, summary, issued, shapes, district, [], trial_suffix(store, forecast)
        )
        # On a list's first day the two dates agree, so a change of `when` repeats no mail of that day.
        edition_day = summary["as_of"] if settings.when == "every_run" else issued["period_start"]
        for address in chosen_addresses.values():
            mailing.readers.append(Reader(address, f"<{mailing.digest(address, edition_day)}@{ID_DOMAIN}>"))
        mailings.append(mailing)
    return mailings, errors


def morning_readers(settings: Email, store: Store, errors: list[str]) -> list[tuple[str | None, Address]]:
    """Each pair of district and address that gets the morning mail. Unknown names go to `errors`."""
    districts = {row["district"] for row in store.records("briefing_headlines")}
    readers: dict[tuple, tuple[str | None, Address]] = {}
    for group in settings.morning if districts else ():
        named = _matching(group.district, sorted(districts - {None}), "morning.district", errors)
        chosen = named if group.district else [None]
        readers |= {(part, to.addr_spec.lower()): (part, to) for part in chosen for to in group.to}
    return list(readers.values())


def still_due(settings: Email, store: Store, mailing: Mailing, retry_unknown: bool) -> Mailing:
    """The mailing with only the readers who have not had it.

    With `retry_unknown`, that includes those whose message the server never confirmed.
    """
    return replace(mailing, readers=list(_due_readers(settings, store, mailing, retry_unknown)))


def _due_readers(settings: Email, store: Store, mailing: Mailing, retry_unknown: bool) -> Iterator[Reader]:
    """The readers who need this mail, each with the Message-ID to use and any correction.

    A retry of an unconfirmed message keeps its id, so that mail systems can drop it if it did arrive.
    """
    forecast = mailing.summary["forecast"]
    lists = {row["list_id"]: row for row in store.records("hotspot_lists", forecast=forecast)}
    for reader in mailing.readers:
        received = store.query_records(
            "mail/had", forecast=forecast, district=mailing.district, recipient=reader.address.addr_spec
        )
        if received and _up_to_date(
            settings, mailing, reader, received[-1], lists.get(received[-1]["list_id"])
        ):
            last = received.pop()
            if last["confirmed"]:
                continue
            if not retry_unknown:
                log.warning(
                    "The %s briefing may have reached %s (%s), so it is not sent again. "
                    "If it did not arrive, use `crimeforecast email --retry-unknown`.",
                    *(forecast, reader.address.addr_spec, last["detail"]),
                )
                continue
        # Mail systems drop a message whose id they have seen, so a list that comes back needs another.
        stem = reader.message_id.split("@")[0]
        repeats = sum(mail["message_id"].startswith(stem) for mail in received)
        yield Reader(
            reader.address,
            message_id=f"{stem}.{repeats}@{ID_DOMAIN}>" if repeats else reader.message_id,
            correction=_correction(lists.get(received[-1]["list_id"]), mailing.issued) if received else None,
        )


def _up_to_date(settings: Email, mailing: Mailing, reader: Reader, last: Row, its_list: Row | None) -> bool:
    """Whether the `last` mail that a reader got, which was of `its_list`, needs no successor."""
    if its_list is None and last["as_of"] > mailing.summary["as_of"]:
        return True  # the store is an older backup, which no run has brought up to date
    if its_list and its_list["withdrawn_on"]:
        return False
    if last["message_id"].startswith(reader.message_id.split("@")[0]):
        return True
    # It may have been sent on a later day of the same list, while `when` was "every_run".
    return settings.when == "issued" and mailing.digest(reader.address, last["as_of"]) in last["message_id"]


def _correction(earlier: Row | None, issued: Row) -> str | None:
    """A sentence that tells a reader to stop using the `earlier` list. None if it ended as usual."""
    if earlier is None or earlier["list_id"] == issued["list_id"]:
        return None
    instead = f"Use this list in place of the one of {day(earlier['period_start'])}"
    if earlier["withdrawn_on"]:
        return f"{instead}, which is withdrawn. {earlier['withdrawn_because'] or ''}".strip()
    if earlier["period_start"] >= issued["period_start"]:
        return f"{instead} that you had last, which is no longer in force."
    return None


def _matching(names: tuple[str, ...], known: list[str], key: str, errors: list[str]) -> list[str]:
    """The `known` names that `names` mean, in any letter case. Each unknown one adds a line to `errors`."""
    spelling = {name.casefold(): name for name in known} | {name: name for name in known}
    found = {name: spelling.get(name) or spelling.get(name.casefold()) for name in names}
    for name in (name for name, match in found.items() if match is None):
        fix = suggest(name, known) if known else "Give area.districts, or a `district` column."
        errors.append(f"email.{key}: there is no {key.partition('.')[2]} {name!r}. {fix}")
    return [match for match in found.values() if match]
