"""Crime hotspot forecasts from a city's open data. See `config.load_config` and `pipeline.stages`."""

__version__ = "0.1.0"
