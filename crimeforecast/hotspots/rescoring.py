"""Works out what is now expected in shapes that are already chosen, as when a list must keep its places."""

from dataclasses import replace

import numpy as np

from crimeforecast.arrays import group_sums
from crimeforecast.hotspots.fitting import search_around
from crimeforecast.hotspots.intensity import estimate_intensity
from crimeforecast.hotspots.overlay import containing
from crimeforecast.hotspots.request import Request, Selection


def rescore(request: Request, kept: Selection) -> Selection:
    """The shapes of `kept`, with the incidents and harm that `request` expects in them, best first."""
    expected, worth, grid = request.prior[kept.cells], request.worth[kept.cells], request.grid
    if kept.shape == "fitted" and len(kept.cells):
        search = search_around(request, np.unique(kept.cells), request.prior)
        intensity = estimate_intensity(request, search.sites, search.cells)
        x, y = intensity.x * grid.size + grid.origin[0], intensity.y * grid.size + grid.origin[1]
        inside = containing(kept.shapes, x, y)
        expected, worth = (
            group_sums(inside, masses.exact + masses.nearby, len(kept.cells))
            for masses in (intensity, intensity.weighted_by_harm(request))
        )
    return replace(kept, expected=expected, harm=worth if request.mean_harm else None).best_first()
