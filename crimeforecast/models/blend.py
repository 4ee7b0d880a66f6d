"""A weighted mean of several models' forecasts, weighted by how well they placed earlier incidents."""

from collections.abc import Mapping, Sequence

import numpy as np

Forecasts = Mapping[str, np.ndarray]
PRIOR_INCIDENTS = 1.0  # credited to every member, which keeps weights near equal on thin evidence
STEPS = 300  # a fixed number, so that the same forecasts give the same weights


def blend_weights(
    members: Sequence[str], earlier: Sequence[tuple[Forecasts, np.ndarray]]
) -> dict[str, float]:
    """Maximise the likelihood of where incidents fell, by EM. `earlier` pairs forecasts with counts."""
    weights = np.full(len(members), 1 / len(members))
    if earlier:
        shares = np.hstack([_shares(members, forecasts)[:, actual > 0] for forecasts, actual in earlier])
        shares = shares + 1e-300
        counts = np.concatenate([actual[actual > 0] for _, actual in earlier])
        for _ in range(STEPS):
            credit = weights * (shares @ (counts / (weights @ shares))) + PRIOR_INCIDENTS
            weights = credit / credit.sum()
    return dict(zip(members, weights.tolist(), strict=True))


def blend(forecasts: Forecasts, weights: Mapping[str, float], total: float) -> np.ndarray:
    return np.array(list(weights.values())) @ _shares(list(weights), forecasts) * total


def _shares(members: Sequence[str], forecasts: Forecasts) -> np.ndarray:
    return np.array([forecasts[name] / max(forecasts[name].sum(), 1e-300) for name in members])
