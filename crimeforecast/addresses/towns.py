"""Tells which of a source's addresses are in another town, though the area has the same street and number.

No list of towns is needed, and a neighbourhood or a note may stand where a town would. What gives another
town away is that most of the addresses that name it are not found in the area.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crimeforecast.addresses.parsing import parse_address


def in_other_towns(texts: Sequence[str], found: np.ndarray) -> np.ndarray:
    """For each distinct address, whether it names another town. `found` says if it was found in the area.

    Such a town has under half the share found of the town with the most found, with one address to spare for
    chance. Those that name no town count as one town, which is never another.
    """
    addresses = [parse_address(text) for text in texts]
    town, towns = pd.factorize(np.array([address.town for address in addresses], object))
    findable = np.array([bool(address.house) or len(address.streets) == 2 for address in addresses], bool)
    if not found.any():
        return np.zeros(len(found), bool)
    tried, hits = np.bincount(town, findable), np.bincount(town, found)
    usual_share = hits.max() / tried[hits.argmax()]
    return ((hits + 1 < usual_share / 2 * tried) & (towns != ""))[town]
