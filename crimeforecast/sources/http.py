"""The HTTP client through which all data is fetched. Only the login for mail does without it.

It identifies the program, paces its requests, limits their time and size, and retries passing failures. A
token is sent only to its own site, and appears in no log or error.
"""

import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote_plus, urlencode, urljoin, urlsplit

import requests
import urllib3

from crimeforecast import __version__
from crimeforecast.config.values import LOOPBACK_HOSTS
from crimeforecast.errors import CrimeForecastError, InputError

log = logging.getLogger(__name__)
T = TypeVar("T")

USER_AGENT = f"crimeforecast/{__version__} (scheduled open-data client)"
TIMEOUT_SECONDS = (15, 240)  # to connect, and between bytes
PAUSE_SECONDS = 0.1  # between requests; the strictest portal allows 15 a second
ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1.0
MAX_WAIT_SECONDS = 300
MAX_REPLY_SECONDS = 2 * 3600
MAX_REDIRECTS = 5
MAX_REPLY_BYTES = 500 * 10**6

SERVICES = {
    "ARCGIS": "https://www.arcgis.com",
    "CENSUS": "https://api.census.gov",
    "HUB": "https://hub.arcgis.com",
    "OVERPASS": "https://overpass-api.de/api/interpreter",
    "TIGERWEB": "https://tigerweb.geo.census.gov/arcgis/rest/services/TIGERweb",
}


def service_url(service: str) -> str:
    """The address of one of `SERVICES`, unless the variable CRIMEFORECAST_<SERVICE>_URL gives another."""
    return os.environ.get(f"CRIMEFORECAST_{service}_URL", SERVICES[service]).rstrip("/")


def site(url: str) -> str:
    """The start of an address: its scheme, host and port."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"


class PortalError(CrimeForecastError):
    """A service failed, or its answer cannot be trusted."""


class BusyError(PortalError):
    """A failure that may pass, after `wait` seconds if the server said how long."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RefusedError(InputError):
    """The server understood the request and said no."""


@dataclass(frozen=True)
class Token:
    """A secret, the one site that may see it, and the header or else the parameter that carries it."""

    value: str = field(repr=False)
    site: str
    header: str | None = None
    parameter: str | None = None

    @classmethod
    def from_environment(cls, variable: str, url: str, **carrier: str) -> "Token":
        """The token in `variable`, for the site of `url`. `carrier` gives its `header` or `parameter`."""
        value = os.environ.get(variable, "").strip()
        if not (value and value.isascii() and value.isprintable()):
            raise InputError(f"Set the environment variable {variable} to the token for {site(url)}.")
        parts = urlsplit(url)
        if parts.scheme != "https" and parts.hostname not in LOOPBACK_HOSTS:
            raise InputError(f"{variable} is not sent to {site(url)} unencrypted. Use an https:// address.")
        return cls(value, site(url), **carrier)


class Client:
    """A session with an optional token. Its errors quote the site and the server, but no query string."""

    def __init__(self, token: Token | None = None, follow_redirects: bool = True) -> None:
        self._token = token
        self._follow_redirects = follow_redirects
        self._not_before = 0.0
        self._session = requests.Session()
        self._session.headers["User-Agent"] = USER_AGENT

    def json(
        self,
        url: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        form: Mapping[str, str] | None = None,
        check: Callable[[requests.Response, Any], None] | None = None,
    ) -> Any:
        """The parsed JSON of a GET, or of a POST of `form`.

        `check` is first given each reply and its JSON (or None), and may raise a more exact error.
        """

        def read(reply: requests.Response) -> Any:
            content = b"".join(chunks(reply, MAX_REPLY_BYTES))
            try:
                body = json.loads(content)
            except (ValueError, RecursionError):
                body = None
            if check:
                check(reply, body)
            raise_for_status(reply, body)
            if body is None:
                raise BusyError(f"{site(reply.url)} answered with something other than JSON.")
            return body

        return self.request(url, parameters, form, read)

    def request(
        self,
        url: str,
        parameters: Mapping[str, Any] | None,
        form: Mapping[str, str] | None,
        read: Callable[[requests.Response], T],
    ) -> T:
        """Sends the request and returns `read(reply)`. It tries again after a `BusyError`, from either.

        urllib3's own retries would miss errors inside HTTP 200 and bodies that break off, and log the URL.
        """
        attempt = 1
        while True:
            try:
                with self._secret_hidden(url), self._send(url, parameters or {}, form) as reply:
                    return read(reply)
            except BusyError as error:
                wait = FIRST_WAIT_SECONDS * 2 ** (attempt - 1) if error.wait is None else error.wait
                if attempt == ATTEMPTS or wait > MAX_WAIT_SECONDS:
                    raise
                log.info("%s Asking again in %.0f s.", error, wait)
                time.sleep(wait)
                attempt += 1

    def _send(
        self, url: str, parameters: Mapping[str, Any], form: Mapping[str, str] | None
    ) -> requests.Response:
        time.sleep(max(0.0, self._not_before - time.monotonic()))
        self._not_before = time.monotonic() + PAUSE_SECONDS
        # requests would follow a redirect with our headers, whatever the host.
        for _ in range(MAX_REDIRECTS + 1):
            headers, token = {}, self._token
            if token and site(url) == token.site:
                headers = {token.header: token.value} if token.header else {}
                parameters = {**parameters, token.parameter: token.value} if token.parameter else parameters
            prepared = self._session.prepare_request(
                requests.Request("POST" if form else "GET", url, headers, data=form, params=parameters)
            )
            settings: Any = self._session.merge_environment_settings(prepared.url, {}, True, None, None)
            # The session's own send reads a redirect's whole body, of any size.
            reply = self._session.get_adapter(url).send(prepared, timeout=TIMEOUT_SECONDS, **settings)
            if not (reply.is_redirect and self._follow_redirects):
                return reply
            reply.close()
            url, parameters = self._without_token(urljoin(url, reply.headers["Location"])), {}
        raise PortalError(f"{site(url)} redirects without end.")

    def _without_token(self, url: str) -> str:
        parts = urlsplit(url)
        pairs = parse_qsl(parts.query, keep_blank_values=True)
        kept = [(name, value) for name, value in pairs if self._hide(value) == value]
        return url if kept == pairs else parts._replace(query=urlencode(kept)).geturl()

    def _hide(self, text: str) -> str:
        for spelling in (self._token.value, quote_plus(self._token.value)) if self._token else ():
            text = text.replace(spelling, "[token]")
        return text

    @contextmanager
    def _secret_hidden(self, url: str) -> Iterator[None]:
        """Keep the token out of errors, and out of urllib3's debug log, which prints each address."""

        def is_harmless(record: logging.LogRecord) -> bool:
            return self._hide(record.getMessage()) == record.getMessage()

        loggers = [logging.getLogger(f"urllib3.{name}") for name in ("connectionpool", "connection")]
        for logger in loggers:
            logger.addFilter(is_harmless)
        try:
            yield
        except requests.exceptions.SSLError:
            raise PortalError(f"The certificate of {site(url)} could not be verified.") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise BusyError(f"No whole answer came from {site(url)} ({type(error).__name__}).") from None
        except CrimeForecastError as error:
            error.args = (self._hide(str(error))[:600],)
            raise
        finally:
            for logger in loggers:
                logger.removeFilter(is_harmless)


def chunks(reply: requests.Response, max_bytes: int) -> Iterator[bytes]:
    """Yields the reply's body, decompressed.

    Raises `PortalError` once it passes `max_bytes` or takes too long.
    """
    declared = reply.headers.get("Content-Length", "")
    too_large = PortalError(f"{site(reply.url)} sends more than the limit of {max_bytes / 1e6:,.0f} MB.")
    if declared.isdecimal() and int(declared) > max_bytes:
        raise too_large
    size, deadline = 0, time.monotonic() + MAX_REPLY_SECONDS
    while chunk := reply.raw.read1(2**20, decode_content=True):
        size += len(chunk)
        if size > max_bytes:
            raise too_large
        if time.monotonic() > deadline:
            raise PortalError(f"{site(reply.url)} took over {MAX_REPLY_SECONDS / 3600:.0f} hours to answer.")
        yield chunk


def raise_for_status(reply: requests.Response, body: Any = None) -> None:
    """Raises the `failure` for any status but 200, quoting the message in the JSON `body` if it has one."""
    status = reply.status_code
    if status == 200:
        return
    words = (body.get("message") or body.get("error")) if isinstance(body, dict) else None
    raise failure(reply, status, str(words or reply.reason), retry_after(reply))


def failure(reply: requests.Response, code: int, words: str, wait: float | None = None) -> CrimeForecastError:
    """The error for a status code, whether it came in the status line or inside the body."""
    message = f"{site(reply.url)} answered {code}: {' '.join(words.split()).rstrip('.')}."
    if code in (202, 408, 429) or code >= 500:
        return BusyError(message, wait)
    if code in (401, 403, 498, 499):
        return RefusedError(f"{message} If it needs a token, check `token_env` and the variable it names.")
    return RefusedError(f"{message} Check the address.")


def retry_after(reply: requests.Response) -> float | None:
    """The seconds that the reply's Retry-After header asks for, or None."""
    with suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().parse_retry_after(reply.headers.get("Retry-After", ""))
    return None


@contextmanager
def expected_shape(origin: str) -> Iterator[None]:
    """Turns an error from code that takes a reply apart into a `PortalError` that blames `origin`."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise PortalError(f"{origin} answered in an unexpected form ({type(error).__name__}).") from None
