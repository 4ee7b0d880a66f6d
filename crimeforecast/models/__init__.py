"""One file a model, behind the interface in `base`. To add one, add its line to `MODELS`."""

from importlib import import_module

from crimeforecast.models.base import Model

# Named, not imported: torch and scikit-learn take a second each to load.
MODELS = {
    "last_year": "baselines.LastYear",
    "three_years": "baselines.ThreeYears",
    "kde": "baselines.KernelDensity",
    "nb2": "nb2.NB2",
    "risk_terrain": "risk_terrain.RiskTerrain",
    "forest": "forest.Forest",
    "cubist": "cubist.Cubist",
    "gamma_poisson": "gamma_poisson.GammaPoisson",
    "boosted": "boosted.Boosted",
}
BLEND = "blend"  # a weighted mean of the other models' forecasts; see `blend`
BASELINES = ("last_year", "three_years", "kde")
DEFAULT_MODELS = (BLEND, "gamma_poisson", "boosted", "nb2")
SLOW_MODELS = ("forest", "cubist", "risk_terrain")


def model_class(name: str) -> type[Model]:
    module, class_name = MODELS[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), class_name)
