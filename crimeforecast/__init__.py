"""Crime hotspot forecasts from a city's incidents: `forecast`, `backtest` and `nights`, on GeoDataFrames."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crimeforecast.api import backtest, forecast, nights

__version__ = "0.3.0"
__all__ = ["backtest", "forecast", "nights"]


def __getattr__(name: str) -> Any:
    """Import the Python interface on first use. Its libraries take seconds to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from crimeforecast import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
