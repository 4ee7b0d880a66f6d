"""A district's hotspots, with those on its border; its places below the list; and what is kept off it."""

from collections import Counter

from crimeforecast.report.formats import number
from crimeforecast.report.names import district_title
from crimeforecast.store.database import Row, Store

KINDS = {
    "police station": "Police stations",
    "desk": "Probable police desks",
    "jail": "Jails",
    "court": "Courts",
    "hospital": "Hospitals",
}
LETTERS = "ABC"
MOST_NAMED = 15  # of one kind


def shown_hotspots(store: Store, forecast: str, district: str | None) -> list[Row]:
    """By rank. `neighbour` is the district that one belongs to, if that is another."""
    if district is None:
        rows = store.records("hotspots", forecast=forecast)
    else:
        rows = store.records("district_hotspots", forecast=forecast, shown_to=district)
    return [
        row | {"neighbour": None if district in (None, row["district"]) else district_title(row["district"])}
        for row in sorted(rows, key=lambda row: row["rank"])
    ]


def places_below(store: Store, forecast: str, district: str | None) -> list[Row]:
    """The best of a district with no hotspot. They have a `letter`, since a number would pass for a rank."""
    if store.records("hotspots", forecast=forecast, district=district):
        return []
    rows = store.records("district_places", forecast=forecast, district=district)
    rows.sort(key=lambda row: row["position"])
    return [row | {"letter": letter} for row, letter in zip(rows, LETTERS, strict=False)]


def kept_off_note(store: Store, forecast: str, district: str | None) -> str | None:
    rows = [
        row for row in store.records("kept_off", forecast=forecast) if district in (None, row["district"])
    ]
    rows.sort(key=lambda row: (-(row["incidents"] or 0), row["name"] or "", row["district"] or ""))
    repeats = Counter(row["name"] for row in rows)

    def named(row: Row) -> str:
        name = row["name"] or "one with no name"
        if row["district"] and district is None and (repeats[row["name"]] > 1 or not row["name"]):
            name += f" in {district_title(row['district'])}"
        return f"{name} ({number(row['incidents']) if row['incidents'] else 'under 5'})"

    sentences = []
    for kind, heading in KINDS.items():
        if names := [named(row) for row in rows if row["kind"] == kind]:
            more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
            sentences.append(f"{heading}: {', '.join(names[:MOST_NAMED])}{more}.")
    opening = "Kept off the list, with their incidents in the last twelve months."
    return " ".join([opening, *sentences]) if sentences else None
