"""Sends all the mail that is due: briefings, the morning mail, plans, and notices to the operator.

Every attempt is recorded (see `journal.py`), so a rerun sends only what has not gone out.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import make_msgid
from functools import cache, partial
from itertools import chain, product
from pathlib import Path

from crimeforecast.config import Config
from crimeforecast.config.email import Email
from crimeforecast.errors import HELD, STALE, CrimeForecastError, InputError
from crimeforecast.periods import utc_now
from crimeforecast.report.mail import journal
from crimeforecast.report.mail.due import Mailing, all_mailings, still_due
from crimeforecast.report.mail.letter import ID_DOMAIN, DailyLetter, Letter, id_hash
from crimeforecast.report.mail.server import DeliveryError, MailServer, ServerUnusableError
from crimeforecast.report.names import page_name, slug
from crimeforecast.store.database import Row, Store

log = logging.getLogger(__name__)

Outgoing = tuple[Address, EmailMessage, Row]  # the Row is for `mail_log`, and has no outcome yet

RESTORED = "the store was restored, and the old folder may have sent it"
TROUBLE_SUBJECTS = {STALE: "{} has gone stale", HELD: "a delivery of {} is held"}
NEXT_STEPS = {
    "failed": "The next run tries again, as does `crimeforecast email`.",
    "unknown": "It may still arrive; if not, use `crimeforecast email --retry-unknown`.",
}


def send_mail(config: Config, store: Store, dry_run: bool = False, retry_unknown: bool = False) -> list[Path]:
    """Send what is due. If any of it fails, raise after trying the rest. Call it outside a transaction.

    With `retry_unknown`, messages that the server never confirmed are sent again. A dry run sends and logs
    nothing: it writes every message, due or not, as a file, and returns the files.
    """
    if config.email is None:
        return []
    if not dry_run and store.records("forecast_summary", replay=True):
        log.info("A replay is not mailed")
        return []
    mailings, errors = all_mailings(config, config.email, store)
    drafts, failures = [], []
    if dry_run:
        drafts = [
            path for mailing in mailings for path in _write_drafts(config.email, store, config.out, mailing)
        ]
        for recipient, message, attempt in _daily_mail(config, store, skip_outcomes=()):
            kind = "morning" if attempt["message_id"].startswith("<morning.") else "plans"
            name = f"{kind}-{attempt['as_of']}-{slug(attempt['district'] or 'all')}"
            drafts.append(_write_draft(config.out, name, recipient, message))
    else:
        due = _due_mailings(config, config.email, store, mailings, retry_unknown)
        daily = _daily_mail(config, store, skip_outcomes=("sent",) if retry_unknown else ("sent", "unknown"))
        _mail_troubles(config, config.email, store)
        failures = _send(
            config.email, store, config.out, chain(_briefings(config.email, store, config.out, due), daily)
        )
    if failures:
        heading = "The forecast is published, but some mail did not go out:"
        raise CrimeForecastError("\n  ".join([heading, *failures, *errors]))
    if errors:
        raise InputError("\n  ".join([f"{config.path} names a briefing that does not exist:", *errors]))
    return drafts


def mail_failure(config: Config, message: str) -> None:
    """Tell the operators that a run failed, quoting the error `message`.

    It opens no store, and raises nothing that would hide the failure.
    """
    if config.email is None:
        return
    for operator in config.email.operators:
        attempt = _tell_operator(
            config,
            config.email,
            operator,
            subject="the forecast run failed",
            text=f"The scheduled crimeforecast run for {config.area.name} failed:\n\n{message}",
            message_id=make_msgid(domain=config.email.sender.domain),
        )
        with suppress(OSError):  # a full disk may be why the run failed
            journal.write_journal(config.out, attempt)


def _mail_troubles(config: Config, settings: Email, store: Store) -> None:
    """Tell the operators of each source that is stale or unreadable, or has a delivery held.

    Each such trouble is mailed once, however long it lasts. The next run tries a failed mail again.
    """
    if not (troubles := store.records("private.troubles")):
        return
    told = {row["message_id"] for row in store.records("mail_log") if row["outcome"] != "failed"}
    for trouble, operator in product(troubles, settings.operators):
        message_id = f"<{id_hash(repr([config.area.name, trouble, operator.addr_spec]))}@{ID_DOMAIN}>"
        if message_id not in told:
            source, kind = trouble["source"], trouble["kind"]
            attempt = _tell_operator(
                config,
                settings,
                operator,
                subject=TROUBLE_SUBJECTS.get(kind, "{} could not be read").format(source),
                text="\n".join(
                    row["message"] for row in store.records("data_warnings", source=source, kind=kind)
                ),
                message_id=message_id,
            )
            journal.record(store, config.out, attempt)


def _tell_operator(
    config: Config, settings: Email, operator: Address, *, subject: str, text: str, message_id: str
) -> Row:
    """Send one notice, and return its row for `mail_log`."""
    full_subject = f"{config.area.name}: {subject}"
    attempt = _attempt(operator, message_id, None) | {"subject": full_subject}
    try:
        server = MailServer(settings)
        body = (
            f"{server.login.without_secrets(text)[:4000]}\n\n"
            f"Configuration: {config.path}\nOutput folder: {config.out}\n\n"
            "Nothing stored is lost. `crimeforecast status` shows the latest runs.\n"
        )
        notice = Letter(subject=full_subject, text=body).message(settings.sender, operator, message_id)
        return attempt | {"outcome": "sent", "detail": server.deliver(notice, operator, lambda: None)}
    except (DeliveryError, InputError) as error:
        log.error("Could not tell %s that %s: %s", operator.addr_spec, subject, error)
        return attempt | {"outcome": getattr(error, "outcome", "failed"), "detail": str(error)}


def _due_mailings(
    config: Config, settings: Email, store: Store, mailings: list[Mailing], retry: bool
) -> list[Mailing]:
    """The mailings of lists that are still in force, each with only the readers who have not had it.

    It also brings `mail_log` up to date from the journal, so it must run before any mail is sent. If the
    store was restored without its journal, the briefings and daily mail that are due are recorded as
    possibly sent already.
    """
    today = config.area.today
    current, over = [], set()
    for mailing in mailings:
        if mailing.issued["period_end"] <= today:
            over.add(mailing.summary["forecast"])
        elif not mailing.issued["withdrawn_on"]:
            current.append(mailing)
    for forecast in sorted(over):
        log.warning("The %s list's period is over, so it is not mailed", forecast)
    has_gap = journal.has_a_gap(store, config.out)
    journal.catch_up(store, config.out)
    if has_gap:
        for mailing in current:
            for reader in still_due(settings, store, mailing, retry_unknown=False).readers:
                attempt = _attempt(reader.address, reader.message_id, None) | _briefing_columns(mailing)
                journal.record(store, config.out, attempt | {"outcome": "unknown", "detail": RESTORED})
        for _, _, attempt in _daily_mail(config, store, skip_outcomes=("sent", "unknown")):
            journal.record(store, config.out, attempt | {"outcome": "unknown", "detail": RESTORED})
        journal.close_gap(store, config.out)
    due = [still_due(settings, store, mailing, retry) for mailing in current]
    return [mailing for mailing in due if mailing.readers]


def _briefings(settings: Email, store: Store, out: Path, mailings: list[Mailing]) -> Iterator[Outgoing]:
    for mailing in mailings:
        # These are slow to import, and most runs mail no briefing.
        from crimeforecast.report.mail.briefing import write_letter
        from crimeforecast.report.pages.archive import keep_briefing

        forecast = mailing.summary["forecast"]
        kept = keep_briefing(store, out, forecast, mailing.district)
        letters = cache(partial(write_letter, store, forecast, mailing.district, kept.html))
        for reader in mailing.readers:
            message = letters(reader.correction).message(settings.sender, reader.address, reader.message_id)
            attempt = _attempt(reader.address, reader.message_id, message) | _briefing_columns(mailing)
            yield reader.address, message, attempt | {"report": kept.path}


def _daily_mail(config: Config, store: Store, skip_outcomes: tuple[str, ...]) -> Iterator[Outgoing]:
    """The morning mail and the plans. A message logged with one of `skip_outcomes` is left out."""
    assert config.email
    letters: list[Iterable[DailyLetter]] = []
    if config.email.morning:
        from crimeforecast.report.mail.morning import morning_letters

        letters.append(morning_letters(config, store, skip_outcomes=skip_outcomes))
    if config.patrol:
        from crimeforecast.report.mail.plans import plan_letters

        letters.append(plan_letters(config, store, skip_outcomes=skip_outcomes))
    for letter, recipient, message_id, day, district in chain(*letters):
        message = letter.message(config.email.sender, recipient, message_id)
        attempt = _attempt(recipient, message_id, message)
        yield recipient, message, attempt | {"as_of": day, "district": district}


def _send(settings: Email, store: Store, out: Path, outgoing: Iterable[Outgoing]) -> list[str]:
    """Send and record each message. Returns a line for each reason why some failed."""
    server, unusable = None, None
    failed: dict[str, list[str]] = {}
    for recipient, message, attempt in outgoing:
        server = server or MailServer(settings)
        # Exchange recognises a duplicate only if its Date is the same, as well as its Message-ID.
        earlier = store.records("mail_log", message_id=attempt["message_id"])
        first_attempt = min(row["attempted_at"] for row in [attempt, *earlier])
        message.replace_header("Date", first_attempt.replace(tzinfo=UTC))
        # This is recorded just before the server takes the message, and stays if the process then dies.
        unconfirmed = attempt | {"outcome": "unknown", "detail": "stopped before the server answered"}
        try:
            if unusable:
                raise unusable
            reply = server.deliver(message, recipient, partial(journal.record, store, out, unconfirmed))
        except DeliveryError as error:
            unusable = error if isinstance(error, ServerUnusableError) else None
            journal.record(store, out, attempt | {"outcome": error.outcome, "detail": str(error)})
            reason = f"{str(error).rstrip('.')}. {NEXT_STEPS[error.outcome]}"
            failed.setdefault(reason, []).append(recipient.addr_spec)
        else:
            journal.record(store, out, attempt | {"outcome": "sent", "detail": reply})
            log.info("Mailed %s: %s", recipient.addr_spec, message["Subject"])
    if not server:
        log.info("No mail is due")
    return [f"{', '.join(dict.fromkeys(recipients))}: {reason}" for reason, recipients in failed.items()]


def _write_drafts(settings: Email, store: Store, out: Path, mailing: Mailing) -> list[Path]:
    from crimeforecast.report.mail.briefing import standalone_briefing, write_letter

    forecast, district = mailing.summary["forecast"], mailing.district
    letter = write_letter(store, forecast, district, standalone_briefing(store, forecast, district))
    paths = []
    for reader in mailing.readers:
        message = letter.message(settings.sender, reader.address, reader.message_id)
        name = page_name("briefing", forecast, district).removesuffix(".html")
        paths.append(_write_draft(out, name, reader.address, message))
    return paths


def _write_draft(out: Path, name: str, recipient: Address, message: EmailMessage) -> Path:
    path = out / "mail" / f"{name}-to-{slug(recipient.addr_spec)}.eml"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(message.as_bytes())
    return path


def _attempt(recipient: Address, message_id: str, message: EmailMessage | None) -> Row:
    """A row for `mail_log`, dated now, with no outcome yet."""
    return {
        "attempted_at": utc_now(),
        "recipient": recipient.addr_spec,
        "subject": str(message["Subject"]) if message else None,
        "message_id": message_id,
    }


def _briefing_columns(mailing: Mailing) -> Row:
    return {key: mailing.summary[key] for key in ("forecast", "list_id", "as_of")} | {
        "district": mailing.district
    }
