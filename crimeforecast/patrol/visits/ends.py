"""Works out when a stop began and ended, from the run of pings in which the unit moved slowly.

That run also holds the crawl into a car park, or a red light at the corner. So each end is moved inwards to
the first ping at the spot where the unit then stood. The ends of a patrol on foot stay as they are.
"""

import numpy as np
import pandas as pd

from crimeforecast.patrol.visits.tracks import SLOWEST_PING_S, Tracks

SPOT_S = 480  # the spot is the median position over this much of the stop
LONGEST_APPROACH_S = 240  # more than this, and the unit was patrolling before it reached the spot
WALK_M = 20  # unless a quarter of the pings are this near to the spot, the unit did not stand there
SLOWEST_DRIVE_M_S = 2


def edge_times(tracks: Tracks, edge: np.ndarray, other_edge: np.ndarray, inwards: int) -> np.ndarray:
    """The time of arrival of each run of pings, from its first ping `edge` to its last, `other_edge`.

    For the time of departure, swap the two and give `inwards` as -1.
    """
    time, xy = tracks.pings.time, tracks.pings.xy
    # List the pings of each run's first minutes, with the run's number and the seconds since its edge.
    pings = np.abs(other_edge - edge) + 1
    run = np.arange(len(edge)).repeat(pings)
    ping = edge[run] + inwards * (np.arange(len(run)) - (pings.cumsum() - pings)[run])
    since = np.abs(time[ping] - time[edge[run]])
    run, ping, since = (values[since <= SPOT_S] for values in (run, ping, since))

    def quantiles(values: np.ndarray, share: float = 0.5) -> np.ndarray:
        return pd.Series(values).groupby(run).quantile(share).to_numpy()

    # Find the spot, and the `inner` ping: the first that is within the noise of it.
    spot = quantiles(xy[ping].real) + 1j * quantiles(xy[ping].imag)
    away = np.abs(xy[ping] - spot[run])
    scatter = quantiles(away, 0.25)
    # About three standard deviations of the noise, and more where few pings show it.
    radius = np.maximum(3.5 * scatter, 12 + 45 / np.sqrt(np.bincount(run, minlength=len(edge))))
    there = (away <= radius[run]) & (since <= LONGEST_APPROACH_S) & (scatter[run] < WALK_M)
    reached, first = np.unique(run[there], return_index=True)
    inner = edge.copy()
    inner[reached] = ping[there][first]

    # The unit crossed the radius between that ping and the one before, and had still to drive the rest.
    outer, before = (np.clip(inner - steps * inwards, 0, len(time) - 1) for steps in (1, 2))
    seconds = np.pad(tracks.seconds, 1, constant_values=np.inf)[inner + (inwards < 0)]
    usual = np.minimum(np.abs(time[other_edge] - time[edge]) / (pings - 1), SLOWEST_PING_S)
    speeds = [
        np.abs(xy[a] - xy[b]) / np.abs(time[a] - time[b]).clip(1)
        for a, b in ((inner, outer), (outer, before))
    ]
    drove_in = (seconds < 2 * usual) & (np.abs(xy[outer] - spot) > radius) & (scatter < WALK_M)
    braking = np.maximum(speeds[0], speeds[1] / 2)  # the mean speed over the last metres
    rest = drove_in * radius / np.maximum(braking, SLOWEST_DRIVE_M_S)
    return time[inner] + inwards * (np.minimum(rest, usual) - np.minimum(seconds, usual) / 2)
