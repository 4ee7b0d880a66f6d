"""Finds the addresses that are in another town, even though the area has the same street and number.

It goes by the town that each address names. No list of towns is used, since a source may as well name a
neighbourhood or a postal town that lies inside the area. A town is judged by how many of its streets are
found in the area: nearly all of a neighbourhood's are, and only a few of another town's.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crimeforecast.addresses.parsing import Address, parse_address
from crimeforecast.addresses.street_names import parts_of

# So many of another town's streets may well share their names with ours: Main, First and Oak.
SHARED_STREETS = 3
SAMPLE_ADDRESSES = 1000  # about so many are enough to show which town is the home town


def in_other_towns(texts: Sequence[str], towns: Sequence[str], found: np.ndarray) -> np.ndarray:
    """For each distinct address, whether it is in another town. `found` says if it was found in the area.

    `towns` has each address's value in the source's column of towns, or "". Without one, the words after the
    street are taken. The home town is the one with the most addresses found. Another town is one whose share
    of streets found is under half the home town's. An address that names no town is never in another.

    A share of only a few streets proves little. So it is lowered for a name that is surely a town's, and
    raised for other words after the street, which may be a shop's name or a note.
    """
    addresses = [parse_address(text) for text in texts]
    names = [town or address.town for town, address in zip(towns, addresses, strict=True)]
    if not (found.any() and any(names)):
        return np.zeros(len(found), bool)
    rows = pd.DataFrame(
        {
            "town": [parts_of(name).key if name else "" for name in names],
            "streets": [_street_keys(address) for address in addresses],
            "found": found,
            "is_a_town": [bool(town) or own.has_state for town, own in zip(towns, addresses, strict=True)],
        }
    )
    findable = np.array([bool(address.house) or len(address.streets) == 2 for address in addresses], bool)
    home = rows.groupby("town")["found"].sum().idxmax()
    streets = rows[findable | found].groupby(["town", "streets"], sort=False)["found"].mean()
    by_town = streets.groupby("town").agg(["sum", "size"])
    hits, tried = by_town["sum"], by_town["size"]
    # In a source that names its own town, whatever stands in that place is a town too.
    is_a_town = rows.groupby("town")["is_a_town"].any().reindex(by_town.index) | (home != "")
    share = (hits / (tried + SHARED_STREETS)).where(is_a_town, (hits + 1) / tried)
    others = share.index[share < hits[home] / tried[home] / 2].difference([home, ""])
    return rows["town"].isin(others).to_numpy()


def worth_reading(texts: pd.Index, towns: set[str]) -> np.ndarray:
    """A mask of the addresses that may name one of the `towns`, and of a sample of the others.

    Parsing all of a city's addresses would take seconds each night. The sample is chosen by a hash of each
    text, so it does not depend on their order.
    """
    hashes = pd.util.hash_array(texts.to_numpy(object), categorize=False)
    last_words = "|".join({re.escape(town.split()[-1]) for town in towns})
    return texts.str.contains(last_words, case=False) | (hashes % (len(texts) // SAMPLE_ADDRESSES + 1) == 0)


def _street_keys(address: Address) -> str:
    """Its streets in one spelling, without a town that the parser has left on the name."""
    names = (street.lower().removesuffix(f" {address.town}") for street in address.streets)
    return " & ".join(parts_of(name).key for name in names)
