"""`[email]`: the mail server, and who gets which report."""

import re
from email.headerregistry import Address
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from crimeforecast.config.values import (
    LOOPBACK_HOSTS,
    RelativePath,
    Table,
    VariableName,
    as_list,
)

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = rf"({_ATOM}(?:\.{_ATOM})*)@([A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*)"


def _address(given: object) -> Address:
    text = str(given).strip()
    match = re.fullmatch(rf"(){_MAILBOX}", text) or re.fullmatch(rf"([^<>@]*)<{_MAILBOX}>", text)
    if not match or not text.isprintable():
        raise ValueError(
            f'{given!r} is not one mail address. Write "name@example.org" or "Name <name@example.org>", '
            "and give several as a list."
        )
    return Address(match[1].strip().strip('"'), match[2], match[3])


def _host(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|([\da-fA-F.]*:){2,7}[\da-fA-F.]*", name, re.ASCII):
        raise ValueError(f'{name!r} is no host. Write a name such as "smtp.example.org", and `port` apart.')
    return name


Mailbox = Annotated[Address, PlainValidator(_address), PlainSerializer(str)]
Mailboxes = Annotated[tuple[Mailbox, ...], BeforeValidator(as_list)]
# Any text, since a district must be named as its feed spells it.
Names = Annotated[tuple[Annotated[str, BeforeValidator(str)], ...], BeforeValidator(as_list)]


class Recipients(Table):
    """Readers of briefings. By default they get the whole area's briefing for every forecast."""

    to: Mailboxes = Field(min_length=1, description="Their addresses.")
    forecast: Names = Field((), description="The forecasts that they get; by default all.")
    district: Names = Field(
        (), description="The districts whose briefings they get; by default the whole area's."
    )


class MorningReaders(Table):
    """Readers who get the morning page by mail every day. This gives them no briefings."""

    to: Mailboxes = Field(min_length=1, description="Their addresses.")
    district: Names = Field(
        (), description="The districts whose mornings they get; by default the whole area's."
    )


def _token_url(url: str) -> str:
    parts = urlsplit(url)
    if not (parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK_HOSTS)):
        raise ValueError("the secret would cross the network in the clear. Give an https:// address.")
    return url


class OAuth(Table):
    """Login with OAuth client credentials, which Microsoft 365 requires."""

    tenant: str | None = Field(
        None,
        pattern=r"^[\w.-]+$",
        description="Microsoft's directory (tenant) ID, or the organisation's domain.",
    )
    client_id: str = Field(min_length=1, description="The application (client) ID.")
    secret_env: VariableName = Field(
        "CRIMEFORECAST_OAUTH_SECRET", description="The environment variable that holds the client secret."
    )
    token_url: Annotated[str, AfterValidator(_token_url)] | None = Field(
        None, description="In place of `tenant`, the token address of a government cloud or another provider."
    )
    scope: str = Field(
        "https://outlook.office365.com/.default",
        description="The scope to ask for; by default Microsoft 365's.",
    )

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if bool(self.tenant) == bool(self.token_url):
            raise ValueError("give either `tenant` or `token_url`.")
        return self

    @property
    def url(self) -> str:
        return self.token_url or f"https://login.microsoftonline.com/{self.tenant}/oauth2/v2.0/token"


class Email(Table):
    host: Annotated[str, AfterValidator(_host)] = Field(description="The SMTP server.")
    port: int | None = Field(
        None, ge=1, le=65535, description="By default 587, 465 or 25, to suit `security`."
    )
    security: Literal["starttls", "tls", "none"] = Field(
        "starttls",
        description="How to encrypt. Certificates are always verified, with no fall-back to plain text.",
    )
    ca_file: RelativePath | None = Field(
        None, description="A PEM file, for a server with a private certificate."
    )
    username: str | None = Field(
        None, description="The login; with `oauth`, the mailbox, by default the sender's."
    )
    password_env: VariableName = Field(
        "CRIMEFORECAST_SMTP_PASSWORD", description="The environment variable that holds the password."
    )
    oauth: OAuth | None = Field(None, description="Log in with an OAuth token in place of a password.")
    timeout_seconds: float = Field(120, gt=0, le=3600, description="How long to wait for each answer.")
    sender: Mailbox = Field(description="As `name@example.org` or `Name <name@example.org>`.")
    to: Mailboxes = Field((), description="Who gets every forecast's briefing for the whole area.")
    recipients: tuple[Recipients, ...] = Field((), description="Who gets only some forecasts or districts.")
    morning: tuple[MorningReaders, ...] = Field((), description="Who has asked for the morning mail.")
    operator: Mailboxes = Field((), description="Who is told of trouble; by default `to`, or else `sender`.")
    when: Literal["issued", "every_run"] = Field(
        "issued", description="Mail when a list is issued, or once for each as-of date."
    )

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.to or self.recipients or self.morning or self.operator):
            raise ValueError(
                "nobody would get mail. Add `to`, `operator`, [[email.recipients]] or [[email.morning]]."
            )
        if (self.username or self.oauth) and self.security == "none" and self.host not in LOOPBACK_HOSTS:
            raise ValueError(
                'with security = "none" the login would cross the network in the clear. '
                'Choose "starttls" or "tls", or remove `username` and `oauth`.'
            )
        return self

    @property
    def secret_variable(self) -> str:
        """The environment variable with the secret for logging in: the client secret or the password."""
        return self.oauth.secret_env if self.oauth else self.password_env

    @property
    def server_port(self) -> int:
        return self.port or _PORTS[self.security]

    @property
    def audiences(self) -> tuple[Recipients, ...]:
        """Every group of readers of briefings, with those in `to` as the first."""
        return (Recipients.model_construct(to=self.to), *self.recipients)

    @property
    def operators(self) -> tuple[Address, ...]:
        """Who is told of trouble. It is never empty, since a failed run must reach somebody."""
        return self.operator or self.to or (self.sender,)
