"""For the data page: the streets and crossings that most often could not be placed."""

from collections import Counter

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.store.database import Row, Store

LISTED, FEWEST_ROWS = 15, 5  # a rarer text could be one incident's, or a person's name
MISSES = {
    "no_number": "No house number, block or second street",
    "unknown_street": "No such street is known",
    "unknown_number": "The street is known, but not those numbers",
    "unknown_crossing": "The streets are not known to meet",
    "ambiguous": "It could be in more than one place",
    "other_town": "It names another town",
}


def commonest_misses(store: Store) -> list[Row]:
    """Each has `streets`, `why` and `rows`. None has a house number or a block."""
    rows: Counter[tuple[str, str]] = Counter()
    for miss in store.query_records("report/unplaced_addresses"):
        rows[" & ".join(parse_address(miss["address"]).streets), MISSES[miss["unplaced"]]] += miss["rows"]
    listed = sorted((-count, *miss) for miss, count in rows.items() if count >= FEWEST_ROWS and miss[0])
    return [{"streets": streets, "why": why, "rows": -count} for count, streets, why in listed[:LISTED]]
