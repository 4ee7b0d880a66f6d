"""A real SMTP server on loopback that insists on TLS and a login, and misbehaves when told to."""

import email
import math
import socket
import ssl
from contextlib import contextmanager
from email import policy

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult, auth_mechanism

PASSWORD = "correct horse"
TOKEN = "eyJ" + "t0ken" * 100  # longer than a command may be


class Inbox:
    def __init__(self):
        self.messages, self.logins = [], 0
        self.refused, self.dropped_early, self.dropped_late = set(), set(), set()
        self.before_answering = None  # a coroutine function, awaited once the message is kept
        self.login_refusal = self.message_refusal = None  # a whole reply
        self.allowance = math.inf  # of messages, until a test lets a minute pass

    @property
    def recipients(self):
        return sorted(recipient for recipient, _ in self.messages)

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins += mechanism == "PLAIN"
        if self.login_refusal:
            return AuthResult(success=False, handled=False, message=self.login_refusal)
        return AuthResult(success=given == (b"analyst", PASSWORD.encode()), handled=False)

    @auth_mechanism("XOAUTH2")
    async def auth_XOAUTH2(self, server, arguments):
        given = await server.challenge_auth("")
        self.logins += 1
        right = f"user=analysis@example.org\x01auth=Bearer {TOKEN}\x01\x01".encode()
        return AuthResult(success=given == right, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.allowance <= 0:
            return "421 4.4.2 Message submission rate for this client has exceeded the configured limit"
        self.allowance -= 1
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.dropped_early:
            server.transport.abort()
        if address in self.refused:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.dropped_late & set(envelope.rcpt_tos):
            server.transport.abort()
            return "421 Closing"
        if self.message_refusal:
            return self.message_refusal
        message = email.message_from_bytes(envelope.content, policy=policy.default)
        self.messages += [(recipient, message) for recipient in envelope.rcpt_tos]
        if self.before_answering:
            await self.before_answering()
        return "250 Queued"


@contextmanager
def mail_server(folder, security="starttls"):
    """Yield its inbox, whose `port` is set. Its authority's certificate is written to ca.pem."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    inbox = Inbox()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        inbox.port = probe.getsockname()[1]
    settings = {
        "starttls": {"tls_context": tls, "require_starttls": True, "auth_required": True},
        "tls": {"ssl_context": tls, "auth_require_tls": False},
        "none": {"auth_require_tls": False},
    }[security]
    server = Controller(inbox, "127.0.0.1", inbox.port, authenticator=inbox.authenticate, **settings)
    server.start()
    try:
        yield inbox
    finally:
        server.stop()
