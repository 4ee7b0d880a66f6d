"""The areas that one `serve` looks after."""

import hashlib
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from crimeforecast.config import Config, load_config
from crimeforecast.errors import InputError
from crimeforecast.store import STATE_FILE

log = logging.getLogger(__name__)


def load_areas(paths: Sequence[Path], out: Path | None) -> list[Config]:
    """A configuration that is wrong is left out, so that after a restart it stops no other area."""
    # Adding or removing an area must not move another to an empty folder, without its history.
    several = len(paths) > 1
    if out and several and (out / STATE_FILE).exists():
        raise InputError(
            f"{out} is one area's output folder. For several, give --out the folder above theirs."
        )
    is_above = out and not (out / STATE_FILE).exists() and (out / paths[0].stem / STATE_FILE).exists()
    if out and is_above and not several:
        out /= paths[0].stem
    areas: dict[Path, Config] = {}
    mistakes = []
    for path in paths:
        try:
            config = load_config(path, out / path.stem if out and several else out)
        except InputError as error:
            mistakes.append(str(error))
            continue
        if other := areas.get(config.out.resolve()):
            raise InputError(
                f"{other.path} and {config.path} would both write to {config.out}. "
                "Give each area once, in a file with a name of its own."
            )
        areas[config.out.resolve()] = config
    if not areas:
        raise InputError("\n".join(mistakes))
    for mistake in mistakes:
        log.error("%s\nThat area is NOT scheduled. Put it right, and start `serve` again.", mistake)
    return list(areas.values())


def prefect_name(config: Config) -> str:
    """In the few characters that an artifact's key allows. Two areas may share a name, but not a folder."""
    words = re.findall(r"[a-z0-9]+", config.area.name.lower())
    return "-".join([*words, hashlib.sha256(bytes(config.out)).hexdigest()[:6]])
