"""Connects the address finder to an area's reference files and store.

Looking an address up is slow, so the answers are stored and reused on later nights.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from crimeforecast.addresses.finder import Answer, Finder, Question, gives_blocks, positions_of
from crimeforecast.addresses.gazetteer import Miss
from crimeforecast.addresses.own_rows import FIRST_ROWS, OwnRows
from crimeforecast.addresses.references import Reference, read_reference
from crimeforecast.config import Config
from crimeforecast.errors import DataWarning
from crimeforecast.grid import Grid
from crimeforecast.sources.files import read_file
from crimeforecast.sources.paths import matching_files
from crimeforecast.store.database import Store
from crimeforecast.store.layers import load_grid

log = logging.getLogger(__name__)
ANSWERS = "private.placed_addresses"


def read_references(config: Config) -> list[Reference]:
    """Read every file that the `[[addresses]]` tables name."""
    return [
        read_reference(read_file(path, given.layer), given)
        for given in config.addresses
        for path in matching_files(given.path)
    ]


def renew_references(config: Config, store: Store) -> list[DataWarning]:
    """Check the reference files, and drop the stored answers. Called when they or the grid change."""
    store.delete(ANSWERS)
    for reference in read_references(config):
        reference.require_inside(load_grid(store))
        log.info("%s: %s", reference.origin, reference.description)
    return []


def finder_of(config: Config, grid: Grid) -> Finder:
    """A finder with no stored answers. It reads the reference files only if it needs them."""
    return Finder(grid, partial(read_references, config) if config.addresses else None)


@contextmanager
def remembering_finder(config: Config, store: Store, grid: Grid) -> Iterator[Finder]:
    """Yield a finder that starts with the stored answers, and store its answers afterwards.

    Answers that it was not asked for this time are deleted, so that a forgotten row's address is too.
    """
    finder = finder_of(config, grid)
    rows = store.read(ANSWERS)
    columns = (rows[name].tolist() for name in ("address", "in_blocks", "evidence", "x", "y", "miss"))
    for address, in_blocks, evidence, x, y, miss in zip(*columns, strict=True):
        finder.earlier[address, in_blocks, evidence] = Miss(miss) if miss else (x, y)
    yield finder
    if finder.earlier.keys() <= finder.answers.keys():
        new = {asked: answer for asked, answer in finder.answers.items() if asked not in finder.earlier}
        store.append(ANSWERS, _rows(new))
    else:
        store.replace(ANSWERS, _rows(finder.answers))


def _rows(answers: dict[Question, Answer]) -> pd.DataFrame:
    x, y = positions_of(list(answers.values()))
    misses = [str(answer) if isinstance(answer, Miss) else "" for answer in answers.values()]
    return pd.DataFrame(list(answers), columns=["address", "in_blocks", "evidence"]).assign(
        x=x, y=y, miss=misses
    )


def locate_addresses(
    config: Config, store: Store, texts: Sequence[str | None]
) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of each address in the grid's CRS, or NaN if it is not found. Nothing is stored.

    An address is looked up in the references, and then among the stored incidents that came with a position.
    """
    grid = load_grid(store)
    code, distinct = pd.factorize(pd.Series(texts, dtype="str"))
    finder, in_blocks = finder_of(config, grid), gives_blocks(distinct)
    answers: list[Answer] = [Miss.NO_ADDRESS] * (len(distinct) + 1)  # the last is for a blank
    if config.addresses:
        answers[:-1] = [finder.in_references(text, in_blocks) for text in distinct]
    missed = [at for at, answer in enumerate(answers[:-1]) if isinstance(answer, Miss)]
    if missed and len(rows := store.query("ingest/first_rows_by_address", rows=FIRST_ROWS)):
        address, known = pd.factorize(rows["address"])
        rows = (rows[["x", "y"]] * grid.unit_m).assign(address=address, since=1)
        own_rows = OwnRows(known.append(distinct), rows, gives_blocks(known))
        found, chosen = own_rows.find(
            len(known) + np.array(missed), np.full(len(missed), date.max.toordinal()), finder
        )
        for at, own in zip(missed, chosen, strict=True):
            answers[at] = found[own]
    x, y = positions_of(answers)
    return x[code] / grid.unit_m, y[code] / grid.unit_m
