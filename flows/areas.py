"""Loads the configurations given to `serve`, and gives each area its output folder and Prefect name."""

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
    """The configurations at `paths`. One with a mistake is logged and left out, so that the others still run.

    `out` is the output folder of a single area, or the folder that holds one for each of several. Raises
    `InputError` if no area is usable, or if two would share a folder.
    """
    # Adding or removing an area must not move another to an empty folder, without its history.
    several = len(paths) > 1
    if out and several and (out / STATE_FILE).exists():
        raise InputError(
            f"{out} is one area's output folder. For several, give --out the folder above theirs."
        )
    holds_area_folder = (
        out and not (out / STATE_FILE).exists() and (out / paths[0].stem / STATE_FILE).exists()
    )
    if out and holds_area_folder and not several:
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
    """The area's name in the characters that Prefect's keys allow, made unique by a hash of its folder."""
    words = re.findall(r"[a-z0-9]+", config.area.name.lower())
    return "-".join([*words, hashlib.sha256(bytes(config.out)).hexdigest()[:6]])
