"""Reads a plain file on the web as a `Feed` of one page.

It is used for any address that is no known portal's.
"""

import mimetypes
import re
from email.message import Message
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import requests

from crimeforecast.errors import InputError
from crimeforecast.sources.feed import Feed, FeedOptions, Page, Window
from crimeforecast.sources.files import read_file
from crimeforecast.sources.http import Client, chunks, raise_for_status
from crimeforecast.sources.table import RawTable

ADDRESS = re.compile("")
FILTER = None  # the whole address is sent, so the server applies any filter
TOKEN = {"header": "Authorization"}
MAX_DOWNLOAD_BYTES = 5 * 10**9
_SUFFIXES = re.compile(r"\.(csv|tsv|txt|xlsx?|parquet|geojson|json|jsonl|gpkg|kml|zip|fgb)(\.gz)?$", re.I)


def connect(url: str, client: Client, options: FeedOptions) -> Feed:
    return Download(url, client, options)


class Download(Feed):
    def __init__(self, url: str, client: Client, options: FeedOptions) -> None:
        self._url, self._client, self._options = url, client, options

    def stamp(self) -> str | None:
        """The file's ETag, date and length.

        They come from a GET that is closed unread, since HEAD may fail.
        """
        return self._client.request(self._url, None, None, _stamp)

    def page(self, window: Window | None, cursor: Any) -> Page:
        return Page(self._client.request(self._url, None, None, self._read))

    def _read(self, reply: requests.Response) -> RawTable:
        raise_for_status(reply)
        with TemporaryDirectory() as folder:
            path = Path(folder, f"download{self._suffix(reply)}")
            with path.open("wb") as file:
                file.writelines(chunks(reply, MAX_DOWNLOAD_BYTES))
            try:
                return read_file(path, self._options.layer, encoding=self._options.encoding)
            except InputError as error:
                message = str(error).replace(str(path), path.name).replace(path.name, self._url)
                raise InputError(message) from None

    def _suffix(self, reply: requests.Response) -> str:
        headers = Message()
        for name in ("Content-Type", "Content-Disposition"):
            headers[name] = reply.headers.get(name, "")
        if headers.get_content_type() == "text/html":
            raise InputError(
                f"{self._url} is a web page, and of no portal that crimeforecast knows. "
                "Give the address of the dataset itself, of its API or of its download."
            )
        names = [PurePosixPath(urlsplit(url).path).name for url in (reply.url, self._url)]
        by_type = mimetypes.guess_extension(headers.get_content_type()) or ""
        for name in (headers.get_filename(""), *names, by_type):
            if found := _SUFFIXES.search(name):
                return found[0]
        return ".geojson" if "json" in headers.get_content_type() else ".csv"


def _stamp(reply: requests.Response) -> str | None:
    raise_for_status(reply)
    marks = [reply.headers.get(name) for name in ("ETag", "Last-Modified", "Content-Length")]
    return repr(marks) if any(marks[:2]) else None
