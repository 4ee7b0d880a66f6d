"""Mails each briefing to those who have not had it yet, and tells the operator of a failed run."""

import hashlib
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import make_msgid
from functools import partial
from pathlib import Path
from typing import Any

from crimeforecast.config import Config
from crimeforecast.config.email import Email
from crimeforecast.errors import CrimeForecastError, InputError, suggest
from crimeforecast.report import mail_log
from crimeforecast.report.mail_server import DeliveryError, MailServer, ServerUnusableError
from crimeforecast.report.site import page_name, slug
from crimeforecast.store.database import Store

log = logging.getLogger(__name__)

NEXT = {
    "failed": "The next run tries again, as does `crimeforecast email`.",
    "unknown": "It may still arrive; if not, use `crimeforecast email --retry-unknown`.",
}


@dataclass(frozen=True)
class Mailing:
    """One briefing, and who is to get it."""

    summary: dict[str, Any]
    district: str | None
    recipients: dict[str, Address]  # by Message-ID


def send_mail(config: Config, store: Store, dry_run: bool = False, retry_unknown: bool = False) -> list[Path]:
    """Send what is due; if any of it fails, raise after trying the rest. Call it outside a transaction.

    A dry run sends and logs nothing. It writes every message, due or not, and returns the files.
    """
    if config.email is None:
        return []
    if not dry_run and store.records("forecast_summary", replay=True):
        log.info("A replay is not mailed")
        return []
    mailings, mistakes = _mailings(config, config.email, store)
    drafts, failures = [], []
    if dry_run:
        drafts = [
            path for mailing in mailings for path in _write_drafts(config.email, store, config.out, mailing)
        ]
    else:
        mail_log.catch_up(store, config.out)
        due = [_still_due(store, mailing, retry_unknown) for mailing in mailings]
        failures = _send(config.email, store, config.out, [mailing for mailing in due if mailing.recipients])
    if failures:
        heading = "The forecast is published, but some mail did not go out:"
        raise CrimeForecastError("\n  ".join([heading, *failures, *mistakes]))
    if mistakes:
        raise InputError("\n  ".join([f"{config.path} names a briefing that does not exist:", *mistakes]))
    return drafts


def mail_failure(config: Config, message: str) -> None:
    """Tell the operator that a run failed. Opens no store, and raises nothing to hide that failure."""
    if config.email is None:
        return
    for operator in config.email.operators:
        message_id = make_msgid(domain=config.email.sender.domain)
        notice = _addressed(
            config.email, operator, f"{config.area.name}: the forecast run failed", message_id
        )
        attempt = _attempt(notice, operator)
        try:
            server = MailServer(config.email)
            notice.set_content(
                f"The scheduled crimeforecast run for {config.area.name} failed:\n\n"
                f"{server.without_password(message)[:4000]}\n\n"
                f"Configuration: {config.path}\nOutput folder: {config.out}\n\n"
                "What was last published is still in place. `crimeforecast status` shows the latest runs.\n"
            )
            attempt |= {"outcome": "sent", "detail": server.deliver(notice, operator, lambda: None)}
        except (DeliveryError, InputError) as error:
            log.error("Could not tell %s of the failure: %s", operator.addr_spec, error)
            attempt |= {"outcome": getattr(error, "outcome", "failed"), "detail": str(error)}
        with suppress(OSError):  # a full disk may be why the run failed
            mail_log.write_journal(config.out, attempt)


def _mailings(config: Config, settings: Email, store: Store) -> tuple[list[Mailing], list[str]]:
    """The briefings that have recipients, and a line for each name in `recipients` that matches none."""
    summaries = {row["forecast"]: row for row in store.records("forecast_summary")}
    forecasts = [forecast.name for forecast in config.forecasts]
    districts = sorted({row["district"] for row in store.records("briefing_headlines")} - {None})
    mailings: dict[tuple[str, str | None], Mailing] = {}
    mistakes: list[str] = []
    for audience in settings.audiences:
        chosen = (
            _matching(audience.forecast, forecasts, "forecast", mistakes) if audience.forecast else forecasts
        )
        parts = _matching(audience.district, districts, "district", mistakes) if audience.district else [None]
        for forecast in filter(summaries.__contains__, chosen):
            for district in parts:
                mailing = mailings.setdefault(
                    (forecast, district), Mailing(summaries[forecast], district, {})
                )
                edition = _edition(config.area.name, settings, store, mailing)
                for recipient in audience.to:
                    digest = hashlib.sha256(f"{edition} {recipient.addr_spec.lower()}".encode()).hexdigest()
                    mailing.recipients.setdefault(f"<{digest[:32]}@crimeforecast.invalid>", recipient)
    return [mailing for mailing in mailings.values() if mailing.recipients], mistakes


def _matching(names: tuple[str, ...], known: list[str], key: str, mistakes: list[str]) -> list[str]:
    """The known names that were meant, in any letter case."""
    spelling = {name.casefold(): name for name in known} | {name: name for name in known}
    found = {name: spelling.get(name) or spelling.get(name.casefold()) for name in names}
    for name in (name for name, match in found.items() if match is None):
        fix = suggest(name, known) if known else "Give area.districts, or a `district` column."
        mistakes.append(f"email.recipients.{key}: there is no {key} {name!r}. {fix}")
    return [match for match in found.values() if match]


def _edition(area: str, settings: Email, store: Store, mailing: Mailing) -> str:
    """What makes a briefing a new one. Not the list's number, which a restored store may give out again."""
    summary = mailing.summary
    [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
    shapes = sorted(row["wkt"] for row in store.records("hotspot_history", list_id=summary["list_id"]))
    # A list's first day is its first as-of date, so a change of `when` repeats no mail of that day.
    day = summary["as_of"] if settings.when == "every_run" else issued["period_start"]
    return repr([area, summary["forecast"], mailing.district, issued["period_end"], day, shapes])


def _still_due(store: Store, mailing: Mailing, retry_unknown: bool) -> Mailing:
    due = {}
    for message_id, recipient in mailing.recipients.items():
        outcomes = mail_log.outcomes(store, message_id)
        if "sent" in outcomes:
            continue
        if "unknown" in outcomes and not retry_unknown:
            log.warning(
                "The server never confirmed the %s briefing for %s, so it is not sent again. "
                "If it did not arrive, use `crimeforecast email --retry-unknown`.",
                mailing.summary["forecast"],
                recipient.addr_spec,
            )
            continue
        due[message_id] = recipient
    return Mailing(mailing.summary, mailing.district, due)


def _send(settings: Email, store: Store, out: Path, mailings: list[Mailing]) -> list[str]:
    """Return a line for each failure."""
    if not mailings:
        log.info("No mail is due")
        return []
    # Drawing takes time to import, and most runs mail nothing.
    from crimeforecast.report.archive import keep_briefing
    from crimeforecast.report.mail_letter import write_letter

    server, unusable = MailServer(settings), None
    failed: dict[str, list[str]] = {}
    for mailing in mailings:
        about = {key: mailing.summary[key] for key in ("forecast", "list_id", "as_of")}
        kept = keep_briefing(store, out, about["forecast"], mailing.district)
        letter = write_letter(store, about["forecast"], mailing.district, kept.html)
        for message_id, recipient in mailing.recipients.items():
            message = _addressed(settings, recipient, letter.subject, message_id)
            letter.fill(message)
            attempt = (
                _attempt(message, recipient) | about | {"district": mailing.district, "report": kept.path}
            )
            # If the process dies after committing, this is the outcome that stays.
            unconfirmed = attempt | {"outcome": "unknown", "detail": "stopped before the server answered"}
            try:
                if unusable:
                    raise unusable
                reply = server.deliver(message, recipient, partial(mail_log.record, store, out, unconfirmed))
            except DeliveryError as error:
                unusable = error if isinstance(error, ServerUnusableError) else None
                mail_log.record(store, out, attempt | {"outcome": error.outcome, "detail": str(error)})
                failed.setdefault(f"{str(error).rstrip('.')}. {NEXT[error.outcome]}", []).append(
                    recipient.addr_spec
                )
            else:
                mail_log.record(store, out, attempt | {"outcome": "sent", "detail": reply})
                log.info("Mailed %s: %s", recipient.addr_spec, message["Subject"])
    return [f"{', '.join(dict.fromkeys(recipients))}: {reason}" for reason, recipients in failed.items()]


def _write_drafts(settings: Email, store: Store, out: Path, mailing: Mailing) -> list[Path]:
    from crimeforecast.report.mail_letter import standalone_briefing, write_letter

    forecast, district = mailing.summary["forecast"], mailing.district
    letter = write_letter(store, forecast, district, standalone_briefing(store, forecast, district))
    (out / "mail").mkdir(exist_ok=True)
    paths = []
    for message_id, recipient in mailing.recipients.items():
        message = _addressed(settings, recipient, letter.subject, message_id)
        letter.fill(message)
        name = page_name("briefing", forecast, district).removesuffix(".html")
        paths.append(out / "mail" / f"{name}-to-{slug(recipient.addr_spec)}.eml")
        paths[-1].write_bytes(message.as_bytes())
    return paths


def _addressed(settings: Email, recipient: Address, subject: str, message_id: str) -> EmailMessage:
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    message["From"], message["To"] = settings.sender, recipient
    # A district's name comes from a feed. "=?" would start an encoded word, which can hide a line break.
    printable = "".join(letter if letter.isprintable() else " " for letter in subject)
    message["Subject"] = re.sub(" +", " ", printable.replace("=?", "= ?"))[:200]
    message["Date"] = datetime.now(UTC)
    message["Message-ID"] = message_id
    message["Auto-Submitted"] = "auto-generated"  # no out-of-office replies (RFC 3834)
    return message


def _attempt(message: EmailMessage, recipient: Address) -> mail_log.Attempt:
    return {
        "attempted_at": datetime.now(UTC).replace(tzinfo=None),
        "recipient": recipient.addr_spec,
        "subject": str(message["Subject"]),
        "message_id": str(message["Message-ID"]),
    }
