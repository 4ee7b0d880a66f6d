"""A weighted mean of several models' forecasts, weighted by how well they placed earlier incidents."""

from collections.abc import Mapping, Sequence

import numpy as np

from crimeforecast.models.mixture import mixture_weights

Forecasts = Mapping[str, np.ndarray]
PRIOR_INCIDENTS = 1.0  # credited to every member, which keeps weights near equal on thin evidence
EM_STEPS = 300  # the members' forecasts are much alike, so their weights settle slowly


def blend_weights(
    members: Sequence[str], earlier: Sequence[tuple[Forecasts, np.ndarray]]
) -> dict[str, float]:
    """Each member's weight. `earlier` pairs each past period's forecasts with the counts that followed."""
    shares, counts = [np.empty((len(members), 0))], [np.empty(0)]
    for forecasts, actual in earlier:
        shares.append(_shares(members, forecasts)[:, actual > 0])
        counts.append(actual[actual > 0])
    weights = mixture_weights(
        np.hstack(shares), np.concatenate(counts), prior_incidents=PRIOR_INCIDENTS, steps=EM_STEPS
    )
    return dict(zip(members, weights.tolist(), strict=True))


def blend(forecasts: Forecasts, weights: Mapping[str, float], total: float) -> np.ndarray:
    """Each cell's forecast: the weighted mean of the members' shares, times the area's `total`."""
    return np.array(list(weights.values())) @ _shares(list(weights), forecasts) * total


def _shares(members: Sequence[str], forecasts: Forecasts) -> np.ndarray:
    return np.array([forecasts[name] / max(forecasts[name].sum(), 1e-300) for name in members])
