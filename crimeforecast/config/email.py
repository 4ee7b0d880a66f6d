"""`[email]`: the mail server, and who gets which report."""

import re
from email.headerregistry import Address
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from crimeforecast.config.values import RelativePath, Table, VariableName

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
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


def _one_or_many(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


Mailbox = Annotated[Address, PlainValidator(_address), PlainSerializer(str)]
Mailboxes = Annotated[tuple[Mailbox, ...], BeforeValidator(_one_or_many)]
# Districts are often numbers.
Names = Annotated[tuple[Annotated[str, BeforeValidator(str)], ...], BeforeValidator(_one_or_many)]


class Recipients(Table):
    """Without `forecast` they get every forecast; without `district`, the whole area's briefing."""

    to: Mailboxes = Field(min_length=1)
    forecast: Names = ()
    district: Names = ()


class Email(Table):
    host: Annotated[str, AfterValidator(_host)]
    port: int | None = Field(None, ge=1, le=65535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    ca_file: RelativePath | None = None
    username: str | None = None
    password_env: VariableName = "CRIMEFORECAST_SMTP_PASSWORD"
    timeout_seconds: float = Field(120, gt=0, le=3600)
    sender: Mailbox
    to: Mailboxes = ()
    recipients: tuple[Recipients, ...] = ()
    operator: Mailboxes = ()
    when: Literal["issued", "every_run"] = "issued"

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.to or self.recipients or self.operator):
            raise ValueError("nobody would get mail. Add `to`, `operator` or [[email.recipients]].")
        if self.username and self.security == "none" and self.host not in _THIS_MACHINE:
            raise ValueError(
                'with security = "none" the password would cross the network in the clear. '
                'Choose "starttls" or "tls", or remove `username`.'
            )
        return self

    @property
    def server_port(self) -> int:
        return self.port or _PORTS[self.security]

    @property
    def audiences(self) -> tuple[Recipients, ...]:
        return (Recipients.model_construct(to=self.to), *self.recipients)

    @property
    def operators(self) -> tuple[Address, ...]:
        """A failed run must reach somebody."""
        return self.operator or self.to or (self.sender,)
