"""Finds the addresses that are in another town, even though the area has the same street and number.

It goes by the words after the street. No list of towns is used, since those words may as well be a
neighbourhood or a note. They name another town if most of the addresses that have them are not found in the
area.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crimeforecast.addresses.parsing import parse_address


def in_other_towns(texts: Sequence[str], found: np.ndarray, named: Sequence[str] | None = None) -> np.ndarray:
    """For each distinct address, whether it names another town. `found` says if it was found in the area.

    The home town is the one with the most addresses found. Another town is one whose share of addresses found
    is under half the home town's, even if one more had been found. Addresses that name no town form one
    group, which is never taken for another town. `named` gives each address's town, if it is not in the text.
    """
    addresses = [parse_address(text) for text in texts]
    town, towns = pd.factorize(np.array(named or [address.town for address in addresses], object))
    findable = np.array([bool(address.house) or len(address.streets) == 2 for address in addresses], bool)
    if not found.any():
        return np.zeros(len(found), bool)
    tried, hits = np.bincount(town, findable), np.bincount(town, found)
    usual_share = hits.max() / tried[hits.argmax()]
    return ((hits + 1 < usual_share / 2 * tried) & (towns != ""))[town]
