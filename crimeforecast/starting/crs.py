"""Finds the CRS of projected coordinates, given the area in which they must lie, and checks a given CRS.

Police exports often have state plane or national grid coordinates and do not say which. Every CRS that is
used near the area is tried.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyproj
import shapely
from pyproj.aoi import AreaOfInterest
from pyproj.database import CRSInfo, query_crs_info
from pyproj.enums import PJType

from crimeforecast.errors import InputError
from crimeforecast.sources.positions import LON_LAT, parse_crs, project

MIN_INSIDE_SHARE = 0.2  # a county's file may be given with one town's boundary
RIVAL_SHARE = 0.9  # a CRS fits as well as the best if it puts this share as many points inside
# One projection on different datums moves a point by less than this; different projections, by more.
SAME_PLACE_M = 400
OLD_DATUM_M = 5  # current datums agree with WGS 84 to less than this
BEYOND_ITS_AREA_DEGREES = 4  # a country may use one UTM zone for its neighbouring zones too
_EARTH = pyproj.Geod(ellps="WGS84")


def fitting_crs(x: np.ndarray, y: np.ndarray, area: shapely.Geometry, label: str) -> list[str]:
    """The CRS that puts the most points inside an area, which is in degrees. The list is empty if none fits.

    A current datum is preferred. After it come the CRSs that have the same projection on an old datum.
    Raises `InputError` if several fit equally well but put the points in different places. `label` is what
    that message calls the coordinates.
    """
    points = np.unique((x + 1j * y)[np.isfinite(x)])
    points = points[:: len(points) // 500 + 1]
    middle = np.median(points.real), np.median(points.imag)
    shapely.prepare(area)
    inside, centres, infos = {}, {}, {}
    for info in _used_near(area):
        code = f"{info.auth_name}:{info.code}"
        try:
            # The projection alone is quick to set up, and ignoring the datum matters little here.
            unproject = pyproj.Proj(code)
        except pyproj.exceptions.ProjError:
            continue
        share = shapely.intersects_xy(area, *unproject(points.real, points.imag, inverse=True)).mean()
        if share >= MIN_INSIDE_SHARE:
            inside[code], centres[code], infos[code] = share, unproject(*middle, inverse=True), info
    if not inside:
        return []

    fitting = [code for code in inside if inside[code] >= RIVAL_SHARE * max(inside.values())]
    x, y = np.array(middle[:1]), np.array(middle[1:])
    on_old_datum = {
        code: metres_between(centres[code], np.ravel(project(x, y, code, LON_LAT)).tolist()) > OLD_DATUM_M
        for code in fitting
    }

    def preference(code: str) -> tuple:
        """Prefers a current datum, an EPSG code, then the shortest name: "NAD83" before "NAD83(HARN)"."""
        return on_old_datum[code], infos[code].auth_name != "EPSG", len(infos[code].name), -inside[code]

    fitting.sort(key=preference)
    answers: list[str] = []
    for code in fitting:
        if all(metres_between(centres[code], centres[other]) > SAME_PLACE_M for other in answers):
            answers.append(code)
    if len(answers) > 1:
        choices = "; ".join(f"{code} ({infos[code].name})" for code in answers[:6])
        raise InputError(
            f"{label} fit the area in several projections: {choices}. Give the right one with --crs."
        )
    return [*answers, *(code for code in fitting if on_old_datum[code] and code != answers[0])]


def require_area_of_use(crs: str, lon: np.ndarray, lat: np.ndarray, origin: str) -> None:
    """Refuse a CRS that puts the points far from the part of the world that it is made for."""
    known = np.isfinite(lon + lat)
    if not (made_for := parse_crs(crs, "--crs").area_of_use) or not known.any():
        return
    lon, lat, slack = np.median(lon[known]), np.median(lat[known]), BEYOND_ITS_AREA_DEGREES
    width = (made_for.east - made_for.west) % 360 or 360
    if (lon - made_for.west + slack) % 360 > width + 2 * slack or not (
        made_for.south - slack <= lat <= made_for.north + slack
    ):
        region = " - ".join(made_for.name.split(" - ")[:2])[:100].rstrip(".")
        raise InputError(
            f"{origin}: read as {crs}, the incidents lie near {lat:.1f}, {lon:.1f}, but that CRS is for "
            f"{region}. Check --crs, or give --boundary and let it be worked out."
        )


def _used_near(area: shapely.Geometry) -> list[CRSInfo]:
    """The projected CRSs made for the area's surroundings.

    Of the worldwide ones, only Web Mercator counts.
    """
    lon, lat = (area.centroid.x + 180) % 360 - 180, area.centroid.y
    near = AreaOfInterest(max(lon - 1, -180), lat - 1, min(lon + 1, 180), lat + 1)
    return [
        info
        for authority in ("EPSG", "ESRI")
        for info in query_crs_info(authority, PJType.PROJECTED_CRS, near)
        if info.code == "3857" or (info.area_of_use and info.area_of_use.east - info.area_of_use.west < 350)
    ]


def metres_between(one: Sequence, other: Sequence) -> Any:
    """The distance between two pairs of longitude and latitude, which may be numbers or arrays."""
    return _EARTH.inv(*one, *other)[2]
