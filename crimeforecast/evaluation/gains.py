"""How many more incidents one way of listing places caught than another, and how sure that is."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtrit


def gain(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> tuple[float, float, float]:
    """The gain and its 90% interval. Each period gives every incident's count if caught, and 0 if not.

    The interval is the wider of two: from how the gain varies between periods, and from the counting noise
    in the incidents that only one side caught, which is all there is to go on with a single period.
    """
    caught, rival = (np.array([period.sum() for period in side], dtype=float) for side in (ours, theirs))
    ratio, periods = caught.sum() / rival.sum(), len(caught)
    counting = sum(np.sum((a - ratio * b) ** 2) for a, b in zip(ours, theirs, strict=True))
    margin = ndtri(0.95) * np.sqrt(counting)
    if periods > 1:
        between = np.sum((caught - ratio * rival) ** 2) * periods / (periods - 1)
        margin = max(margin, stdtrit(periods - 1, 0.95) * np.sqrt(between))
    margin /= rival.sum()
    return ratio - 1, max(ratio - 1 - margin, -1.0), ratio - 1 + margin
