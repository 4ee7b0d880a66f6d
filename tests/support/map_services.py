"""Overpass, TIGERweb and the Census API, for a rectangular town."""

import shapely

from tests.support.portal_server import Reply
from tests.support.portals import ArcGis


def way(points, **tags):
    return {"type": "way", "id": 1, "tags": tags, "geometry": [{"lon": x, "lat": y} for x, y in points]}


def relation(number, outer, inner=None, **tags):
    """Its outer ring comes as two ways that run in opposite directions."""
    ring = list(outer.exterior.coords)
    members = [way(ring[:3]), way(ring[2:][::-1]), *([way(inner.exterior.coords)] if inner else [])]
    return {"type": "relation", "id": number, "tags": tags, "members": members}


class Overpass:
    def __init__(self, town):
        self.town = town

    def __call__(self, request):
        query, centre = request.query["data"], self.town.centroid
        if not request.headers["User-Agent"].startswith("crimeforecast"):
            return Reply(status=406)
        if "highway" in query:
            ring = list(self.town.exterior.coords)
            return {
                "elements": [
                    way(ring[:2], highway="primary", name="Main"),
                    way(ring[1:3], highway="residential"),
                ]
            }
        if "nwr" not in query:
            return {"elements": [relation(1, self.town, name="Town")]}
        if '"police"' in query:
            station = {"amenity": "police", "name": "Central Station"}
            return {
                "elements": [{"type": "node", "id": 2, "lon": centre.x, "lat": centre.y, "tags": station}]
            }
        inn = {"amenity": "bar", "tourism": "hotel", "name": "The Inn"}
        block, island = centre.buffer(0.002).envelope, centre.buffer(0.001).envelope
        return {
            "elements": [
                {"type": "node", "id": 1, "lon": centre.x, "lat": centre.y, "tags": inn},
                way(block.exterior.coords, leisure="park"),
                relation(1, block, island, leisure="water_park", sport="swimming"),
            ]
        }


def census_services(town):
    """Two block groups in two counties; the second has no income figure."""
    west, south, east, north = town.bounds
    halves = [(west, south, (west + east) / 2, north), ((west + east) / 2, south, east, north)]
    outlines = ArcGis(
        [
            {"GEOID": f"01{county}0201001", "AREALAND": 5179976, "point": {"rings": [ring]}}
            for county, half in zip(("001", "003"), halves, strict=True)
            for ring in [list(shapely.box(*half).exterior.coords)]
        ]
    )

    def answer(request):
        if request.path == "/tigerweb/tigerWMS_ACS2023/MapServer":
            return {
                "layers": [
                    {"id": 8, "name": "Tribal Block Groups"},
                    {"id": 10, "name": "Census Block Groups"},
                ]
            }
        if request.path.startswith("/tigerweb/tigerWMS_ACS2023/MapServer/10"):
            return outlines(request)
        if request.query.get("key") != "good":
            return Reply(status=302, headers={"Location": "/invalid_key.html", "X-DataWebAPI-KeyError": 1})
        variables, county = request.query["get"].split(","), request.query["in"][-3:]
        income = "50000" if county == "001" else "-666666666"
        values = [income if name == "B19013_001E" else "100" for name in variables]
        return [
            [*variables, "state", "county", "tract", "block group"],
            [*values, "01", county, "020100", "1"],
        ]

    return answer
