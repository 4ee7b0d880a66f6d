"""Sentences about the areas whose recent counts are well above or below their forecast."""

from crimeforecast.report.formats import amount, number, period
from crimeforecast.report.names import district_title
from crimeforecast.store.database import Row, Store


def alerts(
    store: Store, forecast: str, district: str | None = None, *, once_per_block: bool = False
) -> list[str]:
    """A sentence for each alert of a forecast, rises first.

    With a `district`, only the alerts about it, its neighbourhoods and the whole area. With `once_per_block`,
    a surge on one block is mentioned only for the largest area in which it shows.
    """
    rows = store.records("alerts", forecast=forecast)
    rows = [row for row in rows if district in (None, row["district"]) or row["kind"] == "area"]
    rows.sort(key=lambda row: (row["direction"], row["kind"], row["p_value"], row["name"]))
    blocks = [row["block"] for row in rows]
    return [
        _alert(row)
        for at, row in enumerate(rows)
        if not (once_per_block and row["block"] and row["block"] in blocks[:at])
    ]


def _alert(row: Row) -> str:
    name = district_title(row["name"]) if row["kind"] == "district" else row["name"]
    seen = "fewer than 5" if row["incidents"] is None else number(row["incidents"])
    block = f" One block accounts for most of it: {row['block']}, with {row['block_incidents']}."
    return (
        f"{name} is well {row['direction']} its forecast: {seen} incidents against {amount(row['expected'])} "
        f"expected, {period(row['period_start'], row['period_end'])}.{block if row['block'] else ''}"
    )
