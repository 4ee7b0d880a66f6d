"""Takes a year and a box in degrees, and returns the US block groups there with their census figures.

The figures are the American Community Survey's five-year estimates, and the outlines are from TIGERweb. They
serve as predictors, and for the audit of who lives in hotspots.
"""

from functools import partial
from typing import Any

import pyarrow as pa
import requests

from crimeforecast.errors import InputError
from crimeforecast.sources.feed import GEOMETRY, Bounds, walk
from crimeforecast.sources.http import Client, PortalError, Token, service_url
from crimeforecast.sources.portals import arcgis
from crimeforecast.sources.table import RawTable

KEY_VARIABLE = "CENSUS_API_KEY"
SQUARE_MILE_M2 = 1609.344**2
VARIABLES = {
    "population": "B01003_001E",
    "median_income": "B19013_001E",
    "households": "B17017_001E",
    "households_in_poverty": "B17017_002E",
    "labour_force": "B23025_003E",  # civilian
    "unemployed": "B23025_005E",
    # The first three leave out Hispanic people, so nobody is in two groups.
    "white": "B03002_003E",
    "black": "B03002_004E",
    "asian": "B03002_006E",
    "hispanic": "B03002_012E",
}


def block_groups(year: int, bounds: Bounds, key_variable: str | None = None) -> RawTable:
    """The block groups that touch the bounds, with a column for each of `VARIABLES` and `land_square_miles`.

    `year` is the last of the survey's five. `key_variable` names the environment variable with the API key,
    if that is not `KEY_VARIABLE`.
    """
    url = f"{service_url('CENSUS')}/data/{year}/acs/acs5"
    key_variable = key_variable or KEY_VARIABLE
    key = Token.from_environment(key_variable, url, parameter="key")
    outlines = _outlines(year, bounds)
    geoids = outlines.column("GEOID").to_pylist()
    client = Client(key, follow_redirects=False)
    estimates: dict[str, dict[str, str | None]] = {}
    for county in sorted({geoid[:5] for geoid in geoids}):
        estimates |= _estimates(client, url, county, key_variable)
    # A few block groups were renumbered between censuses; many unmatched ones mean the wrong outlines.
    if sum(geoid in estimates for geoid in geoids) < 0.9 * len(geoids):
        raise PortalError(f"TIGERweb's block groups do not match those of the {year} survey.")
    columns = {
        name: pa.array([_value(estimates.get(geoid, {}).get(variable)) for geoid in geoids], pa.float64())
        for name, variable in VARIABLES.items()
    }
    land = [float(area) / SQUARE_MILE_M2 for area in outlines.column("AREALAND").to_pylist()]
    rows = {"geoid": geoids, **columns, "land_square_miles": land, GEOMETRY: outlines.rows[GEOMETRY]}
    return RawTable(pa.table(rows), GEOMETRY, "EPSG:4326")


def _outlines(year: int, bounds: Bounds) -> RawTable:
    vintage = "Census2020" if year == 2020 else f"ACS{year}"
    service, client = f"{service_url('TIGERWEB')}/tigerWMS_{vintage}/MapServer", Client()
    numbers = {name: number for number, name in arcgis.layers_of(service, client).items()}
    layer = arcgis.open_layer(
        f"{service}/{numbers['Census Block Groups']}",
        client,
        geometry=",".join(map(str, bounds)),
        geometryType="esriGeometryEnvelope",
        inSR="4326",
    )
    rows = pa.concat_tables(page.table.rows for _, page in walk(layer, None))
    if len(rows) != (count := layer.count(None)):
        raise PortalError(f"TIGERweb counts {count:,} block groups but sent {len(rows):,}.")
    if not count:
        raise InputError(
            "The area has no block groups: `census` covers only the United States. Give a `path`."
        )
    return RawTable(rows, origin="TIGERweb")


def _estimates(client: Client, url: str, county: str, key_variable: str) -> dict[str, dict[str, str | None]]:
    geography = {"for": "block group:*", "in": f"state:{county[:2]} county:{county[2:]}"}
    check = partial(_raise_if_refused, key_variable)
    header, *rows = client.json(url, {"get": ",".join(VARIABLES.values()), **geography}, check=check)
    records = [dict(zip(header, row, strict=True)) for row in rows]
    return {county + record["tract"] + record["block group"]: record for record in records}


def _raise_if_refused(key_variable: str, reply: requests.Response, body: Any) -> None:
    if reply.is_redirect or "X-DataWebAPI-KeyError" in reply.headers:
        raise InputError(
            f"The Census API refused the key in {key_variable}. "
            "Get and activate one at https://api.census.gov/data/key_signup.html."
        )
    if reply.status_code in (204, 404):
        raise InputError("The Census API has no five-year estimates for that `year`. Choose an earlier one.")


def _value(text: str | None) -> float | None:
    """An estimate, or None where the API marks it as missing with a negative number such as -666666666."""
    return None if text is None or float(text) < 0 else float(text)
