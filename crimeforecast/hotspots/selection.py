"""Chooses the hotspot list: fitted rectangles where positions are precise enough, and otherwise grid cells.

A `Request` goes in and a `Selection` comes out, with a note if it differs from what was asked for. No hotspot
may reveal a victim's home, so shapes are fitted with each home counted once.
"""

from dataclasses import replace

import numpy as np
import shapely

from crimeforecast.hotspots.fitting import SearchArea, find_search_area, fit_shapes
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.rectangles import in_cells
from crimeforecast.hotspots.request import MIN_INCIDENTS, Points, Request, Selection, best_of_groups
from crimeforecast.hotspots.rescoring import rescore
from crimeforecast.hotspots.sites import coarse_gap
from crimeforecast.incidents.homes import NO_HOME, mostly_one_home

__all__ = ["Points", "Request", "Selection", "select_hotspots", "top_cells"]


def select_hotspots(request: Request) -> Selection:
    """The best hotspots under the request's quotas and exclusions, best first."""
    notes = []
    homes_once = request.one_incident_per_home()
    if request.shape == "fitted" and len((search := find_search_area(homes_once)).seeds):
        gap = coarse_gap(search.sites)
        if gap is None:
            fitted = _fit_around_homes(request, homes_once, search)
            return replace(fitted, note=" ".join(_shortfall(request, fitted.cells)) or None)
        notes.append(
            f"Hotspots are grid cells, because incidents are recorded at fixed points about "
            f"{gap * request.grid.size_m:,.0f} m apart: too coarse to fit shapes to the street."
        )
    listable = request.open_cells & ~request.revealing_cells & (request.cell_counts >= MIN_INCIDENTS)
    cells = best_of_groups(request.worth, np.where(listable, request.groups, -1), request.quotas)
    note = " ".join(notes + _shortfall(request, cells)) or None
    squares = Selection(request.grid.polygons[cells], request.prior[cells], cells, shape="cells", note=note)
    return rescore(request, squares)


def top_cells(request: Request, score: np.ndarray, like: Selection | None = None) -> np.ndarray:
    """The indices of the cells with the highest `score`, best first, within the request's limits.

    It makes the list of a baseline. With `like`, that list has the same area as `like` in each district, even
    if `like` was made with another size of cell. Ties go to the lower cell id.
    """
    quotas = request.quotas
    if like is not None:
        cells_each = round(shapely.area(like.shapes).max(initial=0) / request.grid.size**2, 2)
        listed = np.bincount(request.groups[like.cells], minlength=len(quotas))
        quotas = np.ceil(listed * cells_each).astype(int)
    listable = request.open_cells & ~request.revealing_cells
    return best_of_groups(score, np.where(listable, request.groups, -1), quotas)


def _fit_around_homes(request: Request, homes_once: Request, search: SearchArea) -> Selection:
    """Fits shapes to `homes_once`. The next best replace any whose incidents are mostly one home's."""
    fitted = fit_shapes(homes_once, search)
    points, home = request.points, request.points.home
    if home is None:
        return fitted

    inside = containing(fitted.shapes, points.x, points.y)
    revealing = mostly_one_home(inside, points.count, home, len(fitted.shapes))
    if revealing.any():
        # Twice as many spares as are needed, since some of them may reveal a home too.
        spare = 2 * int(np.bincount(request.groups[fitted.cells[revealing]]).max())
        per_district = request.per_district and request.per_district + spare
        longer = replace(homes_once, hotspots=request.hotspots + spare, per_district=per_district)
        fitted = fit_shapes(longer, find_search_area(longer))
        inside = containing(fitted.shapes, points.x, points.y)
        revealing = mostly_one_home(inside, points.count, home, len(fitted.shapes))
    fitted = _with_repeats_at_homes(request, fitted, inside)
    groups = np.where(revealing, -1, request.groups[fitted.cells])
    return fitted[best_of_groups(fitted.worth, groups, request.quotas)]


def _with_repeats_at_homes(request: Request, fitted: Selection, inside: np.ndarray) -> Selection:
    """Gives each shape back what `Request.one_incident_per_home` took from the forecast for the homes in it.

    That is, for each incident at a home beyond its first, an equal share of its cell's forecast. `inside` is
    the shape that holds each of the request's points, or -1.
    """
    every, cells = request.points, request.point_cells
    assert every.home is not None
    rows = np.flatnonzero((inside >= 0) & (every.home != NO_HOME) & (cells >= 0))
    points, home, cells = every[rows], every.home[rows], cells[rows]
    repeats = points.count * (1 - 1 / np.bincount(home, points.count)[home].clip(1))
    expected = repeats * request.prior[cells] / (request.cell_counts[cells].clip(0) + 1)

    def by_shape(values: np.ndarray) -> np.ndarray:
        return np.bincount(inside[rows], values, len(fitted.shapes)).clip(0)

    harm = fitted.harm
    if request.mean_harm and harm is not None:
        harm = harm + by_shape(expected * request.mean_harm(*in_cells(request.grid, points.x, points.y)))
    return replace(fitted, expected=fitted.expected + by_shape(expected), harm=harm)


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
        if request.points.home is not None:
            notes.append("Sexual and domestic offences, stalking and harassment count once an address.")
    return notes
