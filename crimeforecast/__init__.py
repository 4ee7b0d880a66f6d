"""Crime hotspot forecasts from a city's open data."""

__version__ = "0.1.0"
