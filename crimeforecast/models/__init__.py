"""The forecasting models, one to a file, and the lookup of a model by its name.

Each implements `base.Model`, and is fitted to a table from `training`. To add one, add its line to
`BUILT_IN`. Beside them, `level` forecasts the whole area's total, and `current_rate` updates a forecast by
recent weeks.
"""

from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points

from crimeforecast.errors import InputError
from crimeforecast.models.base import Model

# Named, not imported: torch and scikit-learn take a second each to load.
BUILT_IN = {
    "last_year": "baselines.LastYear",
    "three_years": "baselines.ThreeYears",
    "kde": "baselines.KernelDensity",
    "nb2": "nb2.NB2",
    "forest": "forest.Forest",
    "cubist": "cubist.Cubist",
    "risk_terrain": "risk_terrain.RiskTerrain",
    "gamma_poisson": "gamma_poisson.GammaPoisson",
    "boosted": "boosted.Boosted",
}
BLEND = "blend"  # a weighted mean of the other models' forecasts; see `blend`
DEFAULT_MODELS = (BLEND, "gamma_poisson", "boosted", "nb2")
BASELINES = tuple(name for name, path in BUILT_IN.items() if path.startswith("baselines."))
ENTRY_POINTS = "crimeforecast.models"


@cache
def model_class(name: str) -> type[Model]:
    """The class of a built-in model, or of one that an installed package offers under `name`."""
    if name in BUILT_IN:
        module, class_name = BUILT_IN[name].split(".")
        return getattr(import_module(f"{__name__}.{module}"), class_name)
    from crimeforecast.models.plug_ins import as_model

    try:
        offered = offered_models()[name].load()
    except Exception as error:
        raise InputError(f"The package that offers the model {name!r} cannot be loaded: {error}") from error
    return as_model(name, offered)


def offered_models() -> dict[str, EntryPoint]:
    """The entry points of the models that installed packages offer, by name."""
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINTS)}
