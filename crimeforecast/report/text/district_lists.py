"""The places that a briefing shows beside or in place of its own hotspots.

Those are the hotspots on a district's border, the best places of a district that has no hotspot, and the
places, such as police stations, that are kept off the list.
"""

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
    """The hotspots on the briefing of a district (or of the whole area, if None), by rank.

    A district also sees those on its border. For them, `neighbour` names the district that they belong to.
    """
    if district is None:
        rows = store.records("hotspots", forecast=forecast)
    else:
        rows = store.records("district_hotspots", forecast=forecast, shown_to=district)
    return [
        row | {"neighbour": None if district in (None, row["district"]) else district_title(row["district"])}
        for row in sorted(rows, key=lambda row: row["rank"])
    ]


def places_below(store: Store, forecast: str, district: str | None) -> list[Row]:
    """The best places of a district that has no hotspot; empty if it has one.

    Each gets a `letter`, since a number would be mistaken for a rank.
    """
    if store.records("hotspots", forecast=forecast, district=district):
        return []
    rows = store.records("district_places", forecast=forecast, district=district)
    rows.sort(key=lambda row: row["position"])
    return [row | {"letter": letter} for row, letter in zip(rows, LETTERS, strict=False)]


def kept_off_note(store: Store, forecast: str, district: str | None) -> str | None:
    """A paragraph that names the places kept off the list, by kind. None if there are none."""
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
