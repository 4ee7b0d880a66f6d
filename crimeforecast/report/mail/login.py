"""Logs in to the SMTP server, by password or with an OAuth token, and explains a refusal."""

import os
import re
import smtplib
import time

from crimeforecast.config.email import Email, OAuth
from crimeforecast.errors import InputError

OTHER_WAYS = "Add [email.oauth], or send through a relay that needs no login: see docs/mail.md."
# Microsoft 365's error messages. They may come at the login, or only when a message is sent.
PASSWORDS_OFF = re.compile(r"5\.7\.30 |basic authentication is (disabled|not supported)", re.IGNORECASE)
LOGINS_OFF = re.compile(r"SmtpClientAuthentication is disabled", re.IGNORECASE)
POLICY = re.compile(r"did not meet the criteria|security defaults", re.IGNORECASE)
TOKEN_MARGIN_SECONDS = 120  # a token is renewed this long before it ends


class TokenError(OSError):
    """The token server gave no token."""


class Login:
    """The credentials for the SMTP server. The secret is read from an environment variable."""

    def __init__(self, settings: Email) -> None:
        self.settings = settings
        self._user = settings.username or (settings.sender.addr_spec if settings.oauth else None)
        self._secret = os.environ.get(settings.secret_variable, "")
        self._token, self._token_ends = "", 0.0
        if self._user and not self._secret:
            needs = "oauth needs the client secret" if settings.oauth else "username needs a password"
            raise InputError(f"email.{needs}. Put it in the environment variable {settings.secret_variable}.")
        if self._user and not (self._user + self._secret).isascii():
            raise InputError(f"email.username and {settings.secret_variable} must be ASCII for the login.")

    def log_in(self, smtp: smtplib.SMTP) -> None:
        if self.settings.oauth:
            answer = f"user={self._user}\1auth=Bearer {self._current_token(self.settings.oauth)}\1\1"
            # A token is too long for the AUTH line. A challenge with text is a refusal, and gets none.
            smtp.auth(
                "XOAUTH2", lambda challenge=None: "" if challenge else answer, initial_response_ok=False
            )
        elif self._user:
            smtp.login(self._user, self._secret)

    def without_secrets(self, text: str) -> str:
        for secret in filter(None, (self._secret, self._token)):
            text = text.replace(secret, "***")
        return text

    def advice(self, error: OSError) -> str | None:
        """What the user should do about an error. None if it has nothing to do with logging in."""
        said, oauth = str(error), self.settings.oauth
        if isinstance(error, TokenError):
            return f"Check [email.oauth], and that {self.settings.secret_variable} has not expired."
        if LOGINS_OFF.search(said):
            return (
                "SMTP logins of every kind are turned off. Have the mail administrator turn on Authenticated "
                "SMTP for this mailbox, or send through a relay: see docs/mail.md."
            )
        if not oauth and (PASSWORDS_OFF.search(said) or "No suitable authentication method" in said):
            return f"This server has turned off login by password, so no password will work. {OTHER_WAYS}"
        if not isinstance(error, smtplib.SMTPAuthenticationError):
            return None
        if oauth:
            return (
                "The token was refused. Check that the application has SMTP.SendAsApp and access "
                f"to the mailbox {self._user}: see docs/mail.md."
            )
        if POLICY.search(said):
            return f"A policy of the organisation forbids this login. {OTHER_WAYS}"
        return f"Check email.username and {self.settings.password_env}."

    def _current_token(self, oauth: OAuth) -> str:
        """An access token, fetched when needed by the client credentials grant (RFC 6749, section 4.4)."""
        import requests

        if time.monotonic() < self._token_ends:
            return self._token
        form = {"grant_type": "client_credentials", "client_id": oauth.client_id, "scope": oauth.scope}
        try:
            # A redirect would hand the secret to another host.
            reply = requests.post(
                oauth.url,
                data=form | {"client_secret": self._secret},
                timeout=self.settings.timeout_seconds,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise TokenError(f"could not reach {oauth.url}: {error}") from None
        try:
            answer = dict(reply.json())
            token, seconds = answer.get("access_token"), float(answer.get("expires_in", 0))
        except (ValueError, TypeError):
            answer, token = {}, None
        if not (isinstance(token, str) and token and token.isascii()):
            said = answer.get("error_description") or answer.get("error") or f"HTTP {reply.status_code}"
            raise TokenError(f"the token server gave no token: {said}")
        self._token, self._token_ends = token, time.monotonic() + seconds - TOKEN_MARGIN_SECONDS
        return token
