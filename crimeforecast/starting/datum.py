"""Takes projected coordinates whose CRS was worked out, and refuses them if an old datum fits clearly better.

One projection may be in use on several datums, such as NAD83 and NAD27, which put the same coordinates up to
a few hundred metres apart. `crs.py` prefers the current one. If that is wrong, all rows are shifted the same
way, so that some cross the boundary, and all move away from their addresses.
"""

from collections.abc import Sequence

import numpy as np
import pyproj
import shapely

from crimeforecast.errors import InputError
from crimeforecast.sources.positions import LON_LAT, project
from crimeforecast.starting.crs import metres_between

# A row is misplaced if it is outside the boundary by more than a street's width (about 30 m). One that is
# over a kilometre outside is another town's or a geocoder's mistake, and says nothing of the datum.
STREET_DEGREES, FAR_DEGREES = 0.0003, 0.01
HALF_A_BLOCK_M = 100  # or if it is further than this from its address
CLEARLY_FEWER = 4  # an old datum must misplace this many times fewer rows than the current one


def require_fitting_datum(
    x: np.ndarray,
    y: np.ndarray,
    codes: Sequence[str],
    area: shapely.Geometry,
    by_address: tuple[np.ndarray, np.ndarray] | None,
    label: str,
) -> None:
    """Raises `InputError` if a later CRS in `codes` misplaces far fewer of the points than the first.

    `area` is in degrees. `by_address` is the longitude and latitude of each row's address, or NaN, if there
    is a reference. `label` is what the message calls the coordinates.
    """
    _, rows = np.unique(x + 1j * y, return_index=True)
    inner, outer = area.buffer(STREET_DEGREES), area.buffer(FAR_DEGREES)
    shapely.prepare([inner, outer])

    def misplaced(code: str) -> int:
        lon, lat = project(x[rows], y[rows], code, LON_LAT)
        wrong = shapely.intersects_xy(outer, lon, lat) & ~shapely.intersects_xy(inner, lon, lat)
        if by_address:
            wrong |= metres_between((lon, lat), [axis[rows] for axis in by_address]) > HALF_A_BLOCK_M
        return int(wrong.sum())

    counts = {code: misplaced(code) for code in codes}
    chosen, best = codes[0], min(codes, key=lambda code: counts[code])
    if counts[chosen] > CLEARLY_FEWER * (counts[best] + 1):
        raise InputError(
            f"{label} seem to be on an old datum. Read as {chosen} ({pyproj.CRS(chosen).name}), "
            f"{counts[chosen]:,} positions are just outside the boundary or away from their address. Read as "
            f"{best} ({pyproj.CRS(best).name}), {counts[best]:,} are. Give the right one with --crs."
        )
