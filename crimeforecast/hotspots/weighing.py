"""The incidents to expect in shapes that are given, as when a list must keep its places."""

from dataclasses import replace

import numpy as np

from crimeforecast.hotspots.fitting import expected_in
from crimeforecast.hotspots.request import Request
from crimeforecast.hotspots.selection import Selection


def weigh_again(request: Request, kept: Selection) -> Selection:
    """The same shapes, best first by what is now expected in them."""
    fitted = kept.shape == "fitted"
    expected = expected_in(request, kept.shapes, kept.cells) if fitted else request.prior[kept.cells]
    order = np.lexsort((kept.cells, -expected))
    return replace(kept, shapes=kept.shapes[order], expected=expected[order], cells=kept.cells[order])
