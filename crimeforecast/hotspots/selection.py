"""Choose the hotspot list: fitted rectangles where the data allows, else cells."""

from dataclasses import dataclass

import numpy as np

from crimeforecast.hotspots.request import MIN_INCIDENTS, Points, Request, Shape, best_of_groups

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
    listable = request.open_cells & (request.cell_counts >= MIN_INCIDENTS)
    cells = best_of_groups(request.prior, np.where(listable, request.groups, -1), request.quotas)
    return Selection(request.grid.polygons[cells], request.prior[cells], cells, "cells", None)


def top_cells(request: Request, score: np.ndarray, like: Selection | None = None) -> np.ndarray:
    """Indices of the cells with the highest score, best first, under the request's exclusions and quotas.

    With `like`, there are as many as that list has, district by district. Ties go to the lower cell id.
    """
    quotas = request.quotas
    if like is not None:
        quotas = np.bincount(request.groups[like.cells], minlength=len(quotas))
    return best_of_groups(score, np.where(request.open_cells, request.groups, -1), quotas)
