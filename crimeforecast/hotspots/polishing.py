"""Improves each chosen rectangle by a random search: it is slid, turned and stretched in ever smaller steps.

The packed candidates go in, which lie on a raster and have a few fixed forms. Rectangles that are worth at
least as much come out. None comes to overlap another, or moves to a cell of another quota.
"""

import numpy as np

from crimeforecast.hotspots.intensity import SOFT_WIDTH, Intensity
from crimeforecast.hotspots.rectangles import REACH, Neighbours, depths, overlap, rectangles
from crimeforecast.hotspots.request import MIN_INCIDENTS, Request
from crimeforecast.hotspots.sites import SITES_A_SIDE

STEP_SIZES = np.geomspace(0.1, 0.015, 10)  # in cells, radians and log length
TRIES = 48  # at each step size
MOVE_CHANCE = 0.6  # of each kind of move in a try, so that some change one thing only
TANH_SLOPE = 0.85  # with it, (1 + tanh) / 2 is within 0.01 of the normal CDF
# The blur of `Intensity.sharp`, in cells; it keeps edges a few metres from a busy address.
SHARP_WIDTH = 0.025
MARGIN = 0.55  # in cells, the farthest that a rectangle moves; what lies farther outside it is ignored


def polish(request: Request, intensity: Intensity, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The improved rectangles, and how much of `intensity` each holds. See `rectangles` for `boxes`."""
    boxes, expected = boxes.copy(), np.zeros(boxes.shape[1])
    masses, centres, steps = Neighbours(intensity.x, intensity.y), Neighbours(*boxes[:2]), _steps()
    group_at = np.pad(request.grid.raster(request.groups + 1) - 1, 1, constant_values=-1)
    for index, start in enumerate(boxes.T.copy()):
        around = _LocalIntensity(intensity, masses, start)
        near = centres.around(start[0], start[1], 2 * (REACH + MARGIN))
        others = boxes[:, None, near[near != index]]
        box = start
        for step in steps:
            tries = _moved(box, step)
            column, row = np.floor(tries[:2]).astype(int) + 1
            same_quota = group_at[row, column] == group_at[row[0], column[0]]
            close = np.hypot(tries[0] - start[0], tries[1] - start[1]) < MARGIN
            tries = tries[:, same_quota & close & ~overlap(tries[..., None], others).any(axis=1)]
            tries = tries[:, request.allows(tries)]
            worth = around.worth(tries)
            if worth.any():
                box = tries[:, worth.argmax()]
        boxes[:, index], expected[index] = box, around.expected(box)
    return boxes, expected


def expected_in(intensity: Intensity, boxes: np.ndarray) -> np.ndarray:
    """How much of `intensity` each of the rectangles holds."""
    masses = Neighbours(intensity.x, intensity.y)
    return np.array([_LocalIntensity(intensity, masses, box).expected(box) for box in boxes.T])


def _steps() -> np.ndarray:
    """Seeded random moves, indexed by step size, kind of move and try. The first try is no move."""
    random, shape = np.random.default_rng(0), (len(STEP_SIZES), 4, TRIES)
    steps = random.normal(size=shape) * (random.random(shape) < MOVE_CHANCE) * STEP_SIZES[:, None, None]
    steps[..., 0] = 0
    return steps


def _moved(box: np.ndarray, step: np.ndarray) -> np.ndarray:
    x, y, cos, sin, half_length, _ = box
    along, across, turn, stretch = step
    return rectangles(
        x + along * cos - across * sin,
        y + along * sin + across * cos,
        np.arctan2(sin, cos) + turn,
        half_length * np.exp(stretch),
    )


class _LocalIntensity:
    """The intensity near one rectangle, measured from its centre so that single precision is enough."""

    def __init__(self, intensity: Intensity, masses: Neighbours, box: np.ndarray) -> None:
        near = masses.around(box[0], box[1], REACH + MARGIN)
        depth = np.minimum(*depths(box, intensity.x[near], intensity.y[near]))
        self._local = intensity[near[depth > -MARGIN]]
        self._origin = np.array([box[0], box[1], 0, 0, 0, 0])[:, None]
        self._x, self._y = np.array([self._local.x - box[0], self._local.y - box[1]], dtype=np.float32)

    def worth(self, boxes: np.ndarray) -> np.ndarray:
        """What each rectangle holds if positions are a little off. Zero without enough past incidents."""
        end, side = self._depths(boxes)
        worth = _inside(end, side, SHARP_WIDTH) @ self._local.sharp
        worth += _inside(end, side, SOFT_WIDTH) @ self._local.soft
        return worth * ((np.minimum(end, side) > 1 / SITES_A_SIDE) @ self._local.seen >= MIN_INCIDENTS)

    def expected(self, box: np.ndarray) -> float:
        end, side = self._depths(box[:, None])
        exact = (np.minimum(end, side) > 0) @ self._local.exact
        return (exact + _inside(end, side, SOFT_WIDTH) @ self._local.nearby).item()

    def _depths(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return depths((boxes - self._origin).astype(np.float32)[..., None], self._x, self._y)


def _inside(end: np.ndarray, side: np.ndarray, width: float) -> np.ndarray:
    """The share of a Gaussian of standard deviation `width` that lies inside a rectangle.

    `end` and `side` are the `depths` of its centre. tanh stands in for the normal CDF, since it is faster.
    """
    return (1 + np.tanh(end * (TANH_SLOPE / width))) * (1 + np.tanh(side * (TANH_SLOPE / width))) / 4
