"""The days on which a district gained or lost ground, so that it is not compared with its old self.

In go the rows' positions, districts and days. A redrawing shows as many addresses whose rows name one
district before a day and another after it.
"""

import numpy as np
from scipy import ndimage

MOVED_SHARE = 0.05  # of its addresses; fewer move its count less than a year's ups and downs do
SWAPPED_SHARE = 0.15  # gained, and as many lost, on a day when others were redrawn
BEYOND_CHANCE = 4  # standard errors, since an address on a border is given to either side at random


def redrawn(
    *, x: np.ndarray, y: np.ndarray, district: np.ndarray, day: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Districts by days: true on the first day of a new outline. `district` and `day` index that array."""
    order = np.lexsort((day, y, x))
    repeats = (np.diff(x[order]) == 0) & (np.diff(y[order]) == 0)
    earlier, later = order[:-1][repeats], order[1:][repeats]
    moved = district[earlier] != district[later]

    def across(side: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """By the district on one side, the addresses with a row before each day and the next from it on."""
        steps = np.zeros((shape[0], shape[1] + 1))
        np.add.at(steps, (district[side[chosen]], day[earlier[chosen]] + 1), 1)
        np.add.at(steps, (district[side[chosen]], day[later[chosen]] + 1), -1)
        return steps.cumsum(axis=1)[:, :-1]

    gained, lost, stayed = across(later, moved), across(earlier, moved), across(later, ~moved)
    net, noise = np.abs(gained - lost), np.sqrt(gained + lost)
    clear = (net > MOVED_SHARE * (stayed + gained + lost)) & (net > BEYOND_CHANCE * noise)
    # An address shows the change only between two of its rows, so the evidence peaks on the day itself.
    spells, count = ndimage.label(net > noise, structure=[[0, 0, 0], [1, 1, 1], [0, 0, 0]])
    found = np.zeros(shape, dtype=bool)
    for peak in ndimage.maximum_position(net, spells, range(1, count + 1)):
        found[peak] = clear[peak]
    swapped = np.minimum(gained, lost) > SWAPPED_SHARE * (stayed + gained + lost)
    return found | (found.any(axis=0) & swapped)
