"""Turns the Python interface's keywords into a `Config`, so that they are checked as a TOML file is.

It also rewords error messages, which name TOML keys and command-line options, to name those keywords.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pyproj import CRS

from crimeforecast.config import Config, checked
from crimeforecast.config.area import Area
from crimeforecast.config.forecast import Forecast
from crimeforecast.errors import InputError, suggest
from crimeforecast.models import BLEND, BUILT_IN, DEFAULT_MODELS
from crimeforecast.models.base import Model

IN_MEMORY = "memory"  # each source must have a path; nothing opens this one
DEMOGRAPHIC_KEYS = ("predictors", "population", "groups")
# A keyword, and the TOML table that it stands for.
TABLES = {"corrections": "offences", "shifts": "shifts", "coverage": "coverage"}
# A pattern in the engine's messages, and what a Python caller should read in its place.
AS_KEYWORDS = {
    r"(?m)^  (area|(forecast|demographics)\[1\])\.": "  ",
    r"(?m)^  incidents\[1\]\.": "  columns.",
    r"\barea\.(?=[a-z])": "",
    "Forecast 'forecast'": "The forecast",
    r"(under|in) \[\[addresses\]\]( \(to `init`, --addresses\))?": "in `addresses`",
    "--as-of": "as_of",
    "If the publisher renamed it, put the new name in the configuration. |, _geometry": "",
}


@contextmanager
def errors_in_keywords() -> Iterator[None]:
    """Reword any `InputError` that is raised inside, with `in_keywords`."""
    try:
        yield
    except InputError as error:
        error.args = (in_keywords(str(error)),)
        raise


def in_keywords(message: str) -> str:
    """The message, naming Python keywords in place of TOML keys and command-line options."""
    for pattern, words in AS_KEYWORDS.items():
        message = re.sub(pattern, words, message)
    return message


def configuration(
    settings: dict[str, Any], incidents: dict, places: list[dict], demographics: bool
) -> Config:
    """The checked configuration of one call.

    `settings` holds the caller's keywords. `incidents` and `places` hold the keys of those source tables, and
    `demographics` says whether that frame was given.
    """
    settings = {key: value for key, value in settings.items() if value is not None}

    def pop_keys(keys: Any) -> dict[str, Any]:
        return {key: settings.pop(key) for key in list(settings) if key in keys}

    area, people, tables = pop_keys(Area.model_fields), pop_keys(DEMOGRAPHIC_KEYS), pop_keys(TABLES)
    if isinstance(area.get("crs"), int | CRS):
        area["crs"] = f"EPSG:{area['crs']}" if isinstance(area["crs"], int) else area["crs"].to_string()
    if unknown := settings.keys() - Forecast.model_fields.keys():
        known = [*Forecast.model_fields, *Area.model_fields, *DEMOGRAPHIC_KEYS, *TABLES, "columns"]
        raise InputError(f"There is no setting {min(unknown)!r}. {suggest(min(unknown), known)}")
    if bool(people) != demographics:
        raise InputError("Give `demographics` together with `predictors`, `population` or `groups`.")
    given = {
        "area": {"name": "The area", "boundary": IN_MEMORY} | area,
        "incidents": [{"name": "incidents", "path": IN_MEMORY} | incidents],
        "places": [{"path": IN_MEMORY} | keys for keys in places],
        "demographics": [{"name": "demographics", "path": IN_MEMORY} | people] if demographics else [],
        "forecast": [{"name": "forecast"} | settings],
    }
    return checked(given | {TABLES[key]: table for key, table in tables.items()}, "The call")


def named_models(
    models: Sequence[Any] | Mapping[str, Any] | None,
) -> tuple[list[str] | None, dict[str, type[Model]]]:
    """The value of the `models` setting (None for the default), and the caller's own models by name."""
    if models is None:
        return None, {}
    if isinstance(models, str) or hasattr(models, "fit"):
        models = [models]
    pairs = models.items() if isinstance(models, Mapping) else [(_name(model), model) for model in models]
    names: list[str] = []
    own: dict[str, type[Model]] = {}
    for name, model in pairs:
        if isinstance(model, str):
            names.append(model)
            continue
        from crimeforecast.models.plug_ins import as_model

        if name in (BLEND, *BUILT_IN, "hotspots", "baseline_list"):
            raise InputError(f"{name!r} is a built-in name. Give your model another.")
        name = name if name not in own else f"{name}_{len(own) + 1}"
        names.append(name)
        own[name] = as_model(name, model)
    return [*DEFAULT_MODELS, *names] if own and len(own) == len(names) else names, own


def _name(model: Any) -> str:
    return getattr(model, "__name__", type(model).__name__)
