"""Real cities, delivered month by month for two years: `python -m benchmarks.deliveries [CITY ...]`.

No delivery should be held, and the history should end with every row once.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tests.support.deliveries import MemoryLog

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MONTHS, EARLIER_MONTHS = 24, 12
KEYS = {
    "st_louis": {"date": "DateOccur", "x": "XCoord", "y": "YCoord", "crs": "ESRI:102696", "count": "Count"}
    | {"offence": "Description", "district": "District"},
    "denver": {"date": "date", "x": "lon", "y": "lat", "offence": "offence"},
    "vancouver": {"date": ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE"], "x": "X", "y": "Y", "crs": "EPSG:26910"}
    | {"offence": "TYPE", "district": "NEIGHBOURHOOD"},
}
# How many months, counted by when rows were reported, each kind of export holds.
EXPORTS = {"everything": 10_000, "three months": 3, "one month": 1}


def months_known(city: str, rows: pd.DataFrame) -> pd.Series:
    """The month in which each row joined the department's records, counted from the first delivery's."""
    if city == "vancouver":
        months = rows["YEAR"].astype(int) * 12 + rows["MONTH"].astype(int)
    else:
        known = pd.to_datetime(rows["CodedMonth" if city == "st_louis" else "report_date"])
        months = known.dt.year * 12 + known.dt.month
    return months - months.max() + MONTHS


def deliveries(rows: pd.DataFrame, months: pd.Series, held: int) -> Iterator[pd.DataFrame]:
    for month in range(MONTHS + 1):
        yield rows[
            months.between(max(month - held + 1, -EARLIER_MONTHS) if month else -EARLIER_MONTHS, month)
        ]


def replay(city: str, export: str, data: Path = DATA) -> tuple[list[str], int, int]:
    """Why deliveries were held, and how many rows the history lacks and has too often at the end."""
    rows = pd.read_parquet(data / city / "incidents.parquet")
    rows = rows.assign(row=range(len(rows)))
    months, history = months_known(city, rows), MemoryLog(**KEYS[city])
    faults = (history.receive(delivery) for delivery in deliveries(rows, months, EXPORTS[export]))
    held, kept = list(filter(None, faults)), history.current()["row"]
    return held, (months >= -EARLIER_MONTHS).sum() - kept.nunique(), kept.duplicated().sum()


if __name__ == "__main__":
    for city in sys.argv[1:] or KEYS:
        for export in EXPORTS:
            held, lost, doubled = replay(city, export)
            print(
                f"{city}, {export}: {len(held)} held, {lost} rows lost, {doubled} doubled",
                *held[:3],
                flush=True,
            )
