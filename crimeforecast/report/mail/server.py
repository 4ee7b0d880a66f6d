"""Hands messages to the SMTP server. Each has its own connection, so one failure affects no other."""

import logging
import re
import smtplib
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from email.headerregistry import Address
from email.message import EmailMessage

from crimeforecast.config.email import Email
from crimeforecast.errors import InputError
from crimeforecast.report.mail.login import Login

log = logging.getLogger(__name__)

# Exchange takes five messages a minute by default, and answers the rest with 421.
BUSY_WAIT_SECONDS = 61
BUSY_WAITS = 3


class DeliveryError(Exception):
    """The server did not take the message."""

    outcome = "failed"


class ServerUnusableError(DeliveryError):
    """No message would get through, so no more are tried: repeated logins could lock the account."""


class ServerBusyError(ServerUnusableError):
    """The server answered 421: it takes no mail just now."""


class UnconfirmedError(DeliveryError):
    """The server has the whole message and has not answered. It may still deliver it."""

    outcome = "unknown"


class MailServer:
    """The server of `[email]`. Making one checks the login settings, but does not connect."""

    def __init__(self, settings: Email) -> None:
        self.settings = settings
        self.login = Login(settings)
        try:
            self._tls = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise InputError(
                f"email.ca_file: cannot read PEM certificates from {settings.ca_file}: {error.strerror}."
            ) from None

    def deliver(self, message: EmailMessage, recipient: Address, committing: Callable[[], None]) -> str:
        """Send a message and return the server's reply, or raise a `DeliveryError`.

        `committing` is called just before the last step, after which the message may be delivered.
        """
        for _ in range(BUSY_WAITS):
            try:
                return self._hand_over(message, recipient, committing)
            except ServerBusyError as error:
                log.info("Waiting a minute to send more mail, since %s", error)
                time.sleep(BUSY_WAIT_SECONDS)
        return self._hand_over(message, recipient, committing)

    def _hand_over(self, message: EmailMessage, recipient: Address, committing: Callable[[], None]) -> str:
        with self._session() as smtp:
            try:
                _expect(smtp.mail(self.settings.sender.addr_spec), 250, 251)
                _expect(smtp.rcpt(recipient.addr_spec), 250, 251)
                _expect(smtp.docmd("DATA"), 354)
                # As `SMTP.data` does, but holding back the final dot, before which a server keeps nothing.
                smtp.send(re.sub(rb"(?m)^\.", b"..", message.as_bytes()))
            except OSError as error:
                raise self._refusal(error) from None
            committing()
            try:
                return self._one_line(_expect(smtp.docmd("."), 250))
            except OSError as error:
                # A server that hangs up has given up; one that is slow is usually still at work (RFC 1047).
                if isinstance(error.__context__, TimeoutError):
                    raise UnconfirmedError(self._describe(error)) from None
                raise self._refusal(error) from None

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        settings = self.settings
        host, port, timeout = settings.host, settings.server_port, settings.timeout_seconds
        with ExitStack() as stack:
            try:
                if settings.security == "tls":
                    smtp: smtplib.SMTP = smtplib.SMTP_SSL(host, port, timeout=timeout, context=self._tls)
                else:
                    smtp = smtplib.SMTP(host, port, timeout=timeout)
                stack.callback(smtp.close)
                if settings.security == "starttls":
                    smtp.starttls(context=self._tls)
                smtp.ehlo_or_helo_if_needed()
                self.login.log_in(smtp)
            except OSError as error:
                if _is_busy(error):
                    raise ServerBusyError(self._describe(error)) from None
                advice = self._advice(error)
                raise ServerUnusableError(f"{host}:{port}: {self._describe(error)}. {advice}") from None
            yield smtp
            with suppress(OSError):  # the message is delivered even if QUIT fails
                smtp.quit()

    def _refusal(self, error: OSError) -> DeliveryError:
        if _is_busy(error):
            return ServerBusyError(self._describe(error))
        if advice := self.login.advice(error):
            return ServerUnusableError(f"{self._describe(error)}. {advice}")
        return DeliveryError(self._describe(error))

    def _advice(self, error: OSError) -> str:
        if advice := self.login.advice(error):
            return advice
        if isinstance(error, ssl.SSLCertVerificationError):
            return "If your organisation signs its own certificates, name its authority in email.ca_file."
        return "Check email.host, email.port and email.security."

    def _describe(self, error: OSError) -> str:
        if isinstance(error, smtplib.SMTPResponseException):
            reply = error.smtp_error
            text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
            return self._one_line(f"the server answered {error.smtp_code} {text}")
        return self._one_line(str(error))

    def _one_line(self, text: str) -> str:
        return " ".join(self.login.without_secrets(text).split())[:300].rstrip(".")


def _is_busy(error: OSError) -> bool:
    return isinstance(error, smtplib.SMTPResponseException) and error.smtp_code == 421


def _expect(reply: tuple[int, bytes], *codes: int) -> str:
    code, text = reply
    if code not in codes:
        raise smtplib.SMTPResponseException(code, text)
    return f"{code} {text.decode(errors='replace')}"
