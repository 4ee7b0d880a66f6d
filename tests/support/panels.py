"""Simulated panels with a known effect."""

import numpy as np
import pandas as pd

EFFECT = 0.5


def confounded_panel(seed, clusters=80, width=10):
    """Unbalanced. The controls drive both `d` and `y`, and all three have a part that a cluster shares."""
    random = np.random.default_rng(seed)
    cluster = np.repeat(np.arange(clusters), random.integers(4, 13, clusters))

    def draw(*shape):
        return random.normal(size=(len(cluster), *shape)) + random.normal(size=(clusters, *shape))[cluster]

    x = draw(width)
    d = x @ (0.8 / np.arange(1, width + 1) ** 2) + draw()
    y = EFFECT * d + x @ (1 / np.arange(1, width + 1) ** 1.5) + draw()
    return pd.DataFrame(x).add_prefix("x").assign(y=y, d=d, cluster=cluster)
