"""`[schedule]`: when the flows run, in the area's time zone, and on which machines."""

from crimeforecast.config.values import Table


class Schedule(Table):
    nightly: str = "03:30"
    annual: str = "01-15 05:00"
    dask: str | None = None
