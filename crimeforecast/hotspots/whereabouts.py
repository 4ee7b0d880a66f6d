"""The blocks and corners at which a shape's incidents were recorded, each under one whole spelling."""

from collections import Counter

import numpy as np
import pandas as pd

from crimeforecast.addresses.parsing import Address, parse_address
from crimeforecast.addresses.street_names import completed, parts_of, same_street

# The newest incidents name a place. Older ones are heard only where those are too few.
RECENT_DAYS, FEWEST_RECENT = (365, 3 * 365), 5


def recent_addresses(rows: pd.DataFrame, cuts: set[int], centrelines: list[str]) -> dict[Address, int]:
    """Blocks and corners with their recent incidents, the busiest street first. Ties go by the alphabet.

    `rows` has address, count and age in days. `cuts` are the lengths at which the feed cuts addresses.
    """
    rows = rows.dropna(subset="address")
    spelled = _spellings(Counter(rows["address"]), cuts, centrelines)
    for days in (*RECENT_DAYS, np.inf):
        totals: Counter[Address] = Counter()
        for text, age, incidents in zip(rows["address"], rows["age"], rows["count"], strict=True):
            if age < days and spelled[text].streets:
                totals[spelled[text]] += int(incidents)
        totals = +totals
        if totals.total() >= (FEWEST_RECENT if days == RECENT_DAYS[0] else 1):
            break
    streets: Counter[str] = Counter()
    for address, total in totals.items():
        streets.update(dict.fromkeys(address.streets, total))
    order = sorted(totals, key=lambda a: (-max(streets[s] for s in a.streets), -totals[a], str(a)))
    return {address: totals[address] for address in order}


def _spellings(texts: Counter[str], cuts: set[int], centrelines: list[str]) -> dict[str, Address]:
    """Each text's address, with each street in its best spelling. A cut name is completed, or dropped."""
    parsed = {text: parse_address(text) for text in sorted(texts)}

    def may_be_cut(text: str, street: str) -> bool:
        return text.lower().endswith(street.lower()) and not parts_of(street).kind and len(text) in cuts

    whole: Counter[str] = Counter()
    for text, address in parsed.items():
        whole.update({street: texts[text] for street in address.streets if not may_be_cut(text, street)})
    known = [*sorted(whole, key=lambda name: (not parts_of(name).kind, -whole[name])), *centrelines]
    # A name that another goes on from was cut, whatever its length.
    known = [
        name
        for name in known
        if not any(other.startswith(name) and other[len(name) :][:1].isalpha() for other in known)
    ]

    def best(text: str, street: str) -> str | None:
        if street not in known or may_be_cut(text, street):
            street = completed(street, known) or ""
        own = parts_of(street)
        alike = (name for name in known if parts_of(name).key == own.key and same_street(name, street))
        return next(alike, None) if len(own.key) > 1 or own.kind else None

    spelled = {}
    for text, address in parsed.items():
        streets = sorted({name for street in address.streets if (name := best(text, street))})
        streets = streets[:1] if len(streets) == 2 and same_street(*streets) else streets
        spelled[text] = Address(tuple(streets), address.block if streets else None)
    return spelled
