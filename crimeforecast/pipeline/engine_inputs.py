"""Everything that a forecast is given, loaded from the store."""

from crimeforecast.config import Config
from crimeforecast.forecasting.assembly import assemble
from crimeforecast.forecasting.inputs import Inputs
from crimeforecast.pipeline.inputs import load_incidents, load_places
from crimeforecast.sources.files import read_polygons
from crimeforecast.store.database import Store


def load_inputs(config: Config, store: Store) -> Inputs:
    incidents = load_incidents(config, store)
    grid = incidents.grid
    people = store.read("cell_demographics").set_index("cell_id").groupby(["role", "name"])["value"]
    districts = store.read("cells").sort_values("cell_id").district.to_numpy(object, na_value=None)
    paths = {each.path for spec in config.forecasts for each in spec.exclude if each.path}
    return assemble(
        config,
        incidents,
        places=load_places(store),
        people=[(role, name, values.reindex(grid.cell_ids).to_numpy()) for (role, name), values in people],
        districts=districts if config.area.districts else None,
        streets=store.query("report/streets"),
        drawn_exclusions={str(path): read_polygons(path, grid.crs) for path in paths},
    )
