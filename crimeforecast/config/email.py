"""`[email]`: the mail server, and who gets which report."""

from typing import Literal

from crimeforecast.config.values import Strings, Table


class Email(Table):
    host: str
    port: int | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    sender: str
    to: Strings = ()
