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
# The least radius of the spot is the sum of a good receiver's error, and of how far off the median of a
# single ping may be. The second part shrinks with the square root of the number of pings.
NOISE_M, SPOT_ERROR_M = 12, 45
SLOWEST_DRIVE_M_S = 2  # a floor on the speed of the approach


def edge_times(tracks: Tracks, edge: np.ndarray, other_edge: np.ndarray, inwards: int) -> np.ndarray:
    """The time of arrival or departure for each run of pings, in seconds.

    For arrivals, `edge` indexes each run's first ping, `other_edge` its last, and `inwards` is 1. For
    departures, swap the two and give -1. The names and comments below are worded for arrivals.

    The arrival is the time of the first ping at the spot, less half of the step before it. If the unit drove
    in, the time that it needed from the edge of the noise radius to the spot is added. Neither that step nor
    that drive counts as longer than the run's usual interval between pings.
    """
    time, xy = tracks.pings.time, tracks.pings.xy
    # List the pings of each run's first minutes, with the run's number and the seconds since its edge.
    lengths = np.abs(other_edge - edge) + 1
    run = np.arange(len(edge)).repeat(lengths)
    ping = edge[run] + inwards * (np.arange(len(run)) - (lengths.cumsum() - lengths)[run])
    since = np.abs(time[ping] - time[edge[run]])
    run, ping, since = (values[since <= SPOT_S] for values in (run, ping, since))

    def quantiles(values: np.ndarray, share: float = 0.5) -> np.ndarray:
        return pd.Series(values).groupby(run).quantile(share).to_numpy()

    # Find the spot, and the `inner` ping: the first that is within the noise of it.
    spot = quantiles(xy[ping].real) + 1j * quantiles(xy[ping].imag)
    away = np.abs(xy[ping] - spot[run])
    scatter = quantiles(away, 0.25)
    # The radius is about three standard deviations of the noise, with a floor that is higher for few pings.
    least_radius = NOISE_M + SPOT_ERROR_M / np.sqrt(np.bincount(run, minlength=len(edge)))
    radius = np.maximum(3.5 * scatter, least_radius)
    there = (away <= radius[run]) & (since <= LONGEST_APPROACH_S) & (scatter[run] < WALK_M)
    reached, first = np.unique(run[there], return_index=True)
    inner = edge.copy()
    inner[reached] = ping[there][first]

    # The unit crossed the radius between that ping and the one before, and had still to drive the rest.
    outer, before = (np.clip(inner - steps * inwards, 0, len(time) - 1) for steps in (1, 2))
    step_s = np.pad(tracks.seconds, 1, constant_values=np.inf)[inner + (inwards < 0)]
    usual_step_s = np.minimum(np.abs(time[other_edge] - time[edge]) / (lengths - 1), SLOWEST_PING_S)
    speeds = [
        np.abs(xy[a] - xy[b]) / np.abs(time[a] - time[b]).clip(1)
        for a, b in ((inner, outer), (outer, before))
    ]
    drove_in = (step_s < 2 * usual_step_s) & (np.abs(xy[outer] - spot) > radius) & (scatter < WALK_M)
    # The last step may include time at rest. A car that brakes evenly averages half of its earlier speed.
    approach_speed = np.maximum(speeds[0], speeds[1] / 2)
    drive_s = drove_in * radius / np.maximum(approach_speed, SLOWEST_DRIVE_M_S)
    return time[inner] + inwards * (np.minimum(drive_s, usual_step_s) - np.minimum(step_s, usual_step_s) / 2)
