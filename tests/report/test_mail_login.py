"""Logging in, against an SMTP server and a token server on loopback. The refusals are Microsoft 365's."""

from email import policy
from email.message import EmailMessage

import pytest
from pydantic import ValidationError

from crimeforecast.config.email import Email
from crimeforecast.errors import InputError
from crimeforecast.report.mail.server import MailServer, ServerUnusableError
from tests.support.portal_server import Reply, Server
from tests.support.smtp import PASSWORD, TOKEN, mail_server

SECRET = "s3cret~&=+"
BASE = {"host": "127.0.0.1", "sender": "analysis@example.org", "to": "chief@example.org"}


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.setenv("CRIMEFORECAST_SMTP_PASSWORD", PASSWORD)
    monkeypatch.setenv("CRIMEFORECAST_OAUTH_SECRET", SECRET)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with mail_server(tmp_path) as inbox:
        inbox.settings = BASE | {"port": inbox.port, "ca_file": tmp_path / "ca.pem"}
        yield inbox


@pytest.fixture
def tokens():
    server = Server(lambda request: {"token_type": "Bearer", "expires_in": 3599, "access_token": TOKEN})
    server.settings = {"oauth": {"client_id": "app", "token_url": f"{server.url}/token"}}
    yield server
    server.close()


def send(settings, messages=1):
    email, message = Email(**settings), EmailMessage(policy.SMTP)
    message.set_content("Hello")
    server = MailServer(email)
    for _ in range(messages):
        server.deliver(message, email.to[0], lambda: None)


def test_one_token_logs_in_for_every_message(inbox, tokens):
    send(inbox.settings | tokens.settings, messages=2)
    assert (len(inbox.messages), inbox.logins) == (2, 2)
    [request] = tokens.requests
    assert request.query == {
        "grant_type": "client_credentials",
        "client_id": "app",
        "client_secret": SECRET,
        "scope": "https://outlook.office365.com/.default",
    }


def test_a_token_that_is_about_to_end_is_renewed(inbox, tokens):
    tokens.answer = lambda request: {"expires_in": "60", "access_token": TOKEN}
    send(inbox.settings | tokens.settings, messages=2)
    assert len(tokens.requests) == 2


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (
            Reply({"error_description": f"AADSTS7000215: Invalid secret {SECRET}"}, 401),
            r"AADSTS.* \*\*\*.*expired",
        ),
        (Reply(b"<html>Sign in to the proxy</html>"), "gave no token: HTTP 200"),
        (Reply([1]), "gave no token"),
        (Reply(status=307, headers={"Location": "/elsewhere"}), "HTTP 307"),
        (Reply({"access_token": "of another application"}), "535.*SMTP.SendAsApp.*analysis@example.org"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(inbox, tokens, reply, said):
    tokens.answer = lambda request: reply
    with pytest.raises(ServerUnusableError, match=said) as refusal:
        send(inbox.settings | tokens.settings)
    assert SECRET not in str(refusal.value)
    assert (len(tokens.requests), inbox.messages) == (1, [])


@pytest.mark.parametrize(
    ("step", "reply", "advice"),
    [
        (
            "login",
            "535 5.7.139 Authentication unsuccessful, basic authentication is disabled.",
            "no password will",
        ),
        (
            "login",
            "550 5.7.30 Basic authentication is not supported for Client Submission.",
            "no password will",
        ),
        ("message", "550 5.7.30 Basic authentication is not supported for Client Submission.", "email.oauth"),
        ("login", "535 5.7.139 SmtpClientAuthentication is disabled for the Tenant.", "Authenticated SMTP"),
        ("login", "535 5.7.139 The request did not meet the criteria to be authenticated.", "policy"),
    ],
)
def test_a_right_password_is_not_blamed(inbox, step, reply, advice):
    setattr(inbox, f"{step}_refusal", reply)
    with pytest.raises(ServerUnusableError, match=advice) as refusal:
        send(inbox.settings | {"username": "analyst"})
    assert "CRIMEFORECAST_SMTP_PASSWORD" not in str(refusal.value)


def test_a_missing_secret_is_named(inbox, tokens, monkeypatch):
    monkeypatch.delenv("CRIMEFORECAST_OAUTH_SECRET")
    with pytest.raises(InputError, match="CRIMEFORECAST_OAUTH_SECRET"):
        send(inbox.settings | tokens.settings)


def test_a_tenant_gives_microsofts_address():
    oauth = Email(**BASE, oauth={"client_id": "app", "tenant": "example.org"}).oauth
    assert oauth.url == "https://login.microsoftonline.com/example.org/oauth2/v2.0/token"


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"oauth": {"client_id": "app"}}, "either `tenant` or `token_url`"),
        ({"oauth": {"client_id": "app", "token_url": "http://login.invalid"}}, "in the clear"),
        ({"oauth": {"client_id": "app", "tenant": "t", "client_secret": "x"}}, "environment only"),
        (
            {"oauth": {"client_id": "app", "tenant": "t"}, "host": "a.invalid", "security": "none"},
            "in the clear",
        ),
    ],
)
def test_unsafe_settings_are_refused(settings, problem):
    with pytest.raises(ValidationError, match=problem):
        Email(**BASE | settings)
