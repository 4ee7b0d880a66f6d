"""Choose the hotspot list: fitted rectangles where the data allows, else cells."""

from dataclasses import dataclass

import numpy as np

from crimeforecast.hotspots.fitting import fit_shapes, survey
from crimeforecast.hotspots.request import MIN_INCIDENTS, Points, Request, Shape, best_of_groups
from crimeforecast.hotspots.sites import coarse_gap

__all__ = ["Points", "Request", "Selection", "select_hotspots", "top_cells"]


@dataclass(frozen=True, eq=False)
class Selection:
    """Arrays hold one entry a hotspot, best first."""

    shapes: np.ndarray
    expected: np.ndarray  # incidents in the coming period, on the prior's scale
    cells: np.ndarray  # the index of the cell that each belongs to, which gives its district
    shape: Shape
    note: str | None  # for the report: why cells were used, why the list is short


def select_hotspots(request: Request) -> Selection:
    notes = []
    if request.shape == "fitted" and len((search := survey(request)).seeds):
        gap = coarse_gap(search.sites)
        if gap is None:
            shapes, expected, cells = fit_shapes(request, search)
            return Selection(shapes, expected, cells, "fitted", " ".join(_shortfall(request, cells)) or None)
        notes.append(
            f"Hotspots are grid cells, because incidents are recorded at fixed points about "
            f"{gap * request.grid.size_m:,.0f} m apart: too coarse to fit shapes to the street."
        )
    listable = request.open_cells & (request.cell_counts >= MIN_INCIDENTS)
    cells = best_of_groups(request.prior, np.where(listable, request.groups, -1), request.quotas)
    note = " ".join(notes + _shortfall(request, cells)) or None
    return Selection(request.grid.polygons[cells], request.prior[cells], cells, "cells", note)


def top_cells(request: Request, score: np.ndarray, like: Selection | None = None) -> np.ndarray:
    """Indices of the cells with the highest score, best first, under the request's exclusions and quotas.

    With `like`, there are as many as that list has, district by district. Ties go to the lower cell id.
    """
    quotas = request.quotas
    if like is not None:
        quotas = np.bincount(request.groups[like.cells], minlength=len(quotas))
    return best_of_groups(score, np.where(request.open_cells, request.groups, -1), quotas)


def _shortfall(request: Request, cells: np.ndarray) -> list[str]:
    """Sentences on how the list differs from what was asked for."""
    notes = []
    if request.per_district is not None and not request.by_district:
        notes.append("No districts are known, so the hotspots were chosen for the area as a whole.")
    short = np.bincount(request.groups[cells], minlength=len(request.quotas)) < request.quotas
    if short.any():
        where = f" in {short.sum()} of the {len(short)} districts" if request.by_district else ""
        allowed = " outside the excluded places" if request.excluded is not None else ""
        notes.append(
            f"The list has {len(cells):,} of the {request.quotas.sum():,} hotspots asked for. A place is not "
            f"listed on the strength of one or two incidents, and no other place{where}{allowed} has "
            f"{MIN_INCIDENTS} or more on record and room for a hotspot."
        )
    return notes
