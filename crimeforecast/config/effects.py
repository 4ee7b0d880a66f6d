"""`[[effects]]`: causal estimates that the annual flow refreshes."""

from crimeforecast.config.values import Table


class Effect(Table):
    forecast: str
    treatment: str
