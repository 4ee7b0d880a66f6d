"""How forecasts and districts are named in file names and in text, and the order in which they are listed."""

import hashlib
import re
from collections.abc import Iterable


def slug(name: str) -> str:
    """`name` in a form that is safe in a file name on any system.

    If that changes it, a hash is added, so that names which differ only in case or punctuation stay apart.
    """
    safe = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:32]
    if safe and safe == name:
        return safe
    return f"{safe}.{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip(".")


def page_name(kind: str, forecast: str, district: str | None = None) -> str:
    """The file name of one of a forecast's pages. `kind` is "briefing", "accuracy" or "models"."""
    return f"{kind}-{slug(forecast)}{'' if district is None else '-' + slug(district)}.html"


def district_title(district: str) -> str:
    """A district's name for readers: the code "4" becomes "District 4", and "Northeast" stays as it is."""
    return f"District {district}" if len(district) <= 3 or district.isdigit() else district


def natural_sort(names: Iterable[str]) -> list[str]:
    """The names sorted with their digits read as numbers, so that "2" comes before "10"."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name))
