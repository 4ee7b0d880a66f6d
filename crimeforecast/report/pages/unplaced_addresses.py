"""The streets and crossings that most often could not be given a position, for the data page."""

from collections import Counter

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.store.database import Row, Store

LISTED = 15
FEWEST_ROWS = 5  # rarer text could identify one incident, or be a person's name
MISSES = {
    "no_number": "No house number, block or second street",
    "unknown_street": "No such street is known",
    "unknown_number": "The street is known, but not those numbers",
    "unknown_crossing": "The streets are not known to meet",
    "ambiguous": "It could be in more than one place",
    "other_town": "It names another town",
}


def commonest_misses(store: Store) -> list[Row]:
    """Rows of `streets`, `why` and `rows`, commonest first. House numbers and blocks are removed."""
    rows: Counter[tuple[str, str]] = Counter()
    for miss in store.query_records("report/unplaced_addresses"):
        rows[" & ".join(parse_address(miss["address"]).streets), MISSES[miss["unplaced"]]] += miss["rows"]
    listed = sorted((-count, *miss) for miss, count in rows.items() if count >= FEWEST_ROWS and miss[0])
    return [{"streets": streets, "why": why, "rows": -count} for count, streets, why in listed[:LISTED]]
