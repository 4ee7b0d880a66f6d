"""Takes a seed and a size, and writes a made-up city's files and configuration.

The demo, the tests and the benchmarks use it, so that none of them needs real incidents.
"""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import shapely

from crimeforecast.sources.simulation.incidents import draw_incidents
from crimeforecast.sources.simulation.town import Town, lay_out_town, to_lon_lat

CONFIGURATION = """\
# A simulated city. Its streets, people and incidents are all made up.
# Paths are relative to this file.

[area]
name = "Alder Bay"
simulated = true                 # every report says so
timezone = "America/Chicago"
boundary = "boundary.geojson"
districts = "districts.geojson"  # each gets a briefing of its own
district_name = "district"
streets = "streets.geojson"      # drawn on the maps
cell_size = "150 m"

[[incidents]]
name = "police"
path = "incidents.parquet"
id = "id"
date = "occurred"
end_date = "ended"               # a burglary is known only to lie between two times
offence = "offence"
address = "address"              # names the hotspots; house numbers are never shown
x = "lon"
y = "lat"
crs = "EPSG:4326"

[[places]]
name = "places"
path = "places.geojson"
class = "class"

[[demographics]]
name = "census"
path = "tracts.geojson"
population = "population"
predictors = {{ income = "income", poverty_rate = ["poor", "population"] }}
groups = {{ renters = "renters", owners = "owners" }}  # for the exposure audit, never for a model

[[forecast]]
name = "violence"
offences = ["*assault", "robbery"]
horizon = "1 year"
hotspots = {hotspots}
"""


def write_simulated_city(
    folder: Path,
    *,
    seed: int = 0,
    years: int = 7,
    incidents_a_year: int = 6000,
    width_km: float = 7,
    end: date = date(2025, 1, 1),
) -> Path:
    """Write the city into `folder` and return its configuration's path. Incidents stop before `end`.

    With the default seed, a width of 2 km gives about 140 cells of 150 m, 7 km 1,500, and 95 km 250,000.
    """
    rng = np.random.default_rng(seed)
    town = lay_out_town(rng, width_km * 1000)
    folder.mkdir(parents=True, exist_ok=True)
    districts = np.unique(town.districts)
    _write_geojson(folder / "boundary.geojson", np.array([town.outline]), name=np.array(["Alder Bay"]))
    _write_geojson(
        folder / "districts.geojson",
        np.array([shapely.union_all(town.neighbourhoods[town.districts == name]) for name in districts]),
        district=districts,
    )
    _write_geojson(folder / "streets.geojson", town.streets, name=town.street_names, major=town.major)
    _write_geojson(
        folder / "places.geojson",
        shapely.points(town.address_xy[town.place_address]),
        **{"class": town.place_classes, "name": town.place_names},
    )
    _write_geojson(folder / "tracts.geojson", town.neighbourhoods, **_census(rng, town))
    pq.write_table(draw_incidents(rng, town, years, incidents_a_year, end), folder / "incidents.parquet")
    path = folder / "city.toml"
    hotspots = int(np.clip(width_km**2 / 2.45, 5, 100).round())
    path.write_text(CONFIGURATION.format(hotspots=hotspots), encoding="utf-8")
    return path


def _census(rng: np.random.Generator, town: Town) -> dict[str, np.ndarray]:
    tracts = len(town.neighbourhoods)
    population = rng.poisson(7 * np.bincount(town.address_neighbourhood, minlength=tracts) + 1)
    renters = rng.binomial(population, 1 / (1 + np.exp(0.3 - 0.7 * town.hardship)))
    return {
        "population": population,
        "renters": renters,
        "owners": population - renters,
        "poor": rng.binomial(population, 1 / (1 + np.exp(1.8 - 0.6 * town.hardship))),
        "income": (58_000 * rng.lognormal(-0.25 * town.hardship, 0.1)).round(-2),
    }


def _write_geojson(path: Path, shapes: np.ndarray, **columns: np.ndarray) -> None:
    bent = shapely.transform(shapely.segmentize(shapes, 80), to_lon_lat)
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    properties = (json.dumps(dict(zip(columns, row, strict=True))) for row in rows)
    features = ",\n".join(
        f'{{"type":"Feature","properties":{values},"geometry":{shape}}}'
        for values, shape in zip(properties, shapely.to_geojson(bent), strict=True)
    )
    path.write_text(f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n', encoding="utf-8")
