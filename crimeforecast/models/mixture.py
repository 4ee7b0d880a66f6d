"""The weights of a mixture of fixed maps that best explain where incidents fell.

The blend weighs whole models this way, and the hotspots' intensity weighs simple maps of the past. The fit is
maximum likelihood by expectation-maximisation (EM), with a few incidents credited to every map.
"""

import numpy as np

BLOCK_PLACES = 4096  # a block of this many fits the processor's cache


def mixture_weights(
    densities: np.ndarray, counts: np.ndarray, *, prior_incidents: float, steps: int, floor: float = 1e-12
) -> np.ndarray:
    """A weight for each map, adding up to 1.

    `densities` is maps by places, and gives each map's share of incidents at each place. `counts` is what
    happened at those places. `prior_incidents` keeps the weights near equal on thin evidence. `steps` is
    fixed, so that the same input takes the same time and gives the same weights. `floor` is the density of
    incidents that no map explains, which keeps one stray incident from setting the weights.
    """
    blocks = [
        (np.ascontiguousarray(densities[:, at : at + BLOCK_PLACES]), counts[at : at + BLOCK_PLACES])
        for at in range(0, len(counts), BLOCK_PLACES)
    ]
    weights = np.full(len(densities), 1 / len(densities))
    for _ in range(steps):
        explained = sum(block @ (own / (weights @ block + floor)) for block, own in blocks)
        weights = weights * explained + prior_incidents
        weights /= weights.sum()
    return weights
