"""Ready-made configurations for cities: one TOML file each in this folder."""

from importlib import resources

from crimeforecast.errors import InputError, suggest
from crimeforecast.sources.table import plain_name

_SHARED = "_shared.toml"


def preset_names() -> list[str]:
    files = (file.name for file in resources.files(__name__).iterdir())
    return sorted(name.removesuffix(".toml") for name in files if name.endswith(".toml") and name != _SHARED)


def preset(name: str) -> str:
    """The commented text of a city's configuration: its own file, then what all cities share."""
    by_plain_name = {plain_name(known): known for known in preset_names()}
    if plain_name(name) not in by_plain_name:
        raise InputError(f"There is no preset for {name!r}. {suggest(name, preset_names())}")
    files = (f"{by_plain_name[plain_name(name)]}.toml", _SHARED)
    return "\n".join((resources.files(__name__) / file).read_text(encoding="utf-8") for file in files)
