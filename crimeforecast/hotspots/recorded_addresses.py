"""Lists the blocks and corners at which a shape's incidents were recorded, busiest first.

Address texts go in. Different spellings of a street, and names that the feed has cut short, are merged, and
house numbers are reduced to their block.
"""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from crimeforecast.addresses.parsing import Address, parse_address
from crimeforecast.addresses.street_names import completed, parts_of, same_street
from crimeforecast.arrays import group_sums

# Recent incidents name a place. One year's alone are too few, and the name would change from list to list.
HALF_LIFE_DAYS = 2 * 365
RECENT_DAYS = 3 * 365  # older incidents are used only where there is no newer one


def recent_addresses(rows: pd.DataFrame, cuts: set[int], centrelines: list[str]) -> dict[Address, float]:
    """The incidents at each block or corner, weighted toward recent ones, with the busiest street first.

    `rows` has address, count and age in days. `cuts` are the lengths at which the feed cuts addresses short.
    `centrelines` has the names of the streets nearby, which help to complete them.
    """
    codes, texts = pd.factorize(rows["address"])
    texts = texts.tolist()
    spelled = _spellings(
        Counter(dict(zip(texts, group_sums(codes, None, len(texts)).tolist(), strict=True))),
        cuts,
        centrelines,
    )
    age, used = (
        rows["age"].to_numpy(),
        np.array([*(bool(spelled[text].streets) for text in texts), False])[codes],
    )
    if (recent := used & (age < RECENT_DAYS)).any():
        used = recent
    weights = group_sums(codes, used * rows["count"].to_numpy() * 0.5 ** (age / HALF_LIFE_DAYS), len(texts))
    totals: dict[Address, float] = defaultdict(float)
    for text, weight in zip(texts, weights.tolist(), strict=True):
        totals[spelled[text]] += weight
    totals = {address: round(total, 6) for address, total in totals.items() if round(total, 6) > 0}
    streets = by_street(totals)
    order = sorted(totals, key=lambda a: (-max(streets[s] for s in a.streets), -totals[a], str(a)))
    return {address: totals[address] for address in order}


def by_street(addresses: dict[Address, float]) -> dict[str, float]:
    """The incidents of each street, the busiest first. Those at a corner are on both of its streets."""
    totals: dict[str, float] = defaultdict(float)
    for address, incidents in addresses.items():
        for street in address.streets:
            totals[street] += incidents
    return dict(sorted(totals.items(), key=lambda street: -street[1]))


def _spellings(texts: Counter[str], cuts: set[int], centrelines: list[str]) -> dict[str, Address]:
    """Each text's address, with each street in its best spelling. A cut name is completed, or dropped."""
    parsed = {text: parse_address(text) for text in sorted(texts)}

    def may_be_cut(text: str, street: str) -> bool:
        return text.lower().endswith(street.lower()) and not parts_of(street).kind and len(text) in cuts

    whole: Counter[str] = Counter()
    for text, address in parsed.items():
        whole.update({street: texts[text] for street in address.streets if not may_be_cut(text, street)})
    # "Main St" is better than "Main", but a few rows on Broadway Ter must not rename Broadway.
    known = [*sorted(whole, key=lambda name: -whole[name] * (3 if parts_of(name).kind else 1)), *centrelines]
    # A name that ends in the middle of another's word was cut short, whatever its length.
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
