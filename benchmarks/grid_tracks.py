"""Police cars on a street grid, second by second, and what their devices report. The truth is kept beside it.

This is the harsher of two simulators, and the stop detector was developed on it. Cars
brake, wait at lights, crawl in jams and turn off the street to park. Errors of position wander, have heavy
tails and jump; pings come unevenly and drop out. Positions are metres, as x + iy.
"""

import numpy as np
import shapely
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

BLOCK_M = 120
SHIFT_SECONDS = 8 * 3600
NEAR_M = 50
ERRANDS = {"patrol": 0.35, "call": 0.1, "station": 0.05, "elsewhere": 0.5}


class Department:
    def __init__(self, shapes, _streets, random):
        self.shapes, self.random, self.tree = shapes, random, shapely.STRtree(shapes)
        self.station = self._beside(shapes[0], 40, 45)  # nobody tells the product of it

    def shift(self):
        """Each second's position, the seconds on a call, and each patrol as (hotspot, start, seconds)."""
        random, clock, here = self.random, 0.0, self.station
        times, places, patrols, calls = [0.0], [here], [], []

        def wait(seconds):
            nonlocal clock
            times.append(clock := clock + seconds)
            places.append(here)

        def drive(to):
            nonlocal here
            speed = 2.5 if random.random() < 0.1 else random.uniform(5, 14)
            corners = _along_streets(here, to)
            for at, corner in enumerate([*corners, to]):
                is_street = 0 < at < len(corners)
                seconds, here = abs(corner - here) / (speed if is_street else 4), corner
                wait(seconds + 1e-3)
                if is_street and random.random() < 0.15:
                    wait(random.uniform(5, 120 if random.random() < 0.1 else 75))

        wait(random.uniform(300, 2400))
        while clock < SHIFT_SECONDS - 5400:
            errand, seconds = (
                random.choice(list(ERRANDS), p=list(ERRANDS.values())),
                random.uniform(240, 1500),
            )
            spot = self._destination(errand)
            if abs(spot - here) < 400:
                continue
            drive(spot)
            if errand == "patrol":
                patrols.append((self.tree.nearest(shapely.Point(spot.real, spot.imag)), clock, seconds))
            elif errand == "call":
                calls.append((clock - 120, clock + seconds + 20))
            wait(seconds)
        drive(self.station)
        wait(random.uniform(300, 2400))
        seconds = np.arange(int(clock))
        on_call = np.zeros(len(seconds), bool)
        for start, end in calls:
            on_call[int(start) : int(end)] = True
        return uniform_filter1d(np.interp(seconds, times, places), 7), on_call, patrols

    def pings(self, path, every):
        """The seconds at which a device reports, and the positions that it gives."""
        random = self.random
        at = np.cumsum(every * random.uniform(0.9, 1.1, len(path) // every + 1)).astype(int)
        at = at[(at < len(path)) & (random.random(len(at)) > 0.03)]
        for start in random.uniform(0, len(path), random.poisson(len(path) / 7200)):
            at = at[(at < start) | (at > start + random.uniform(60, 240))]
        memory = np.exp(-every / 60)
        wander = lfilter(
            [6 * np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=(len(at), 2)) @ [1, 1j]
        )
        error = wander + 3 * random.standard_t(4, (len(at), 2)) @ [1, 1j]
        for first in np.flatnonzero(random.random(len(at)) < 0.005):
            jump = random.uniform(200, 3000) * np.exp(2j * np.pi * random.random())
            error[first : first + random.integers(1, 4)] += jump
        return at, path[at] + error

    def _destination(self, errand):
        random = self.random
        if errand == "station":
            return self.station + random.normal(0, 8, 2) @ [1, 1j]
        while errand == "elsewhere":
            corners = np.reshape(shapely.total_bounds(self.shapes), (2, 2))
            x, y = random.uniform(*corners)
            if not len(self.tree.query(shapely.Point(x, y), "dwithin", 2 * NEAR_M)):
                return x + 1j * y
        return self._beside(random.choice(self.shapes), *((1, 30) if random.random() < 0.25 else (0, 0)))

    def _beside(self, shape, nearest, furthest):
        corners = np.reshape(shape.buffer(furthest).bounds, (2, 2))
        while True:
            x, y = self.random.uniform(*corners)
            apart = shapely.distance(self.shapes, shapely.Point(x, y)).min()
            if nearest <= apart <= furthest:
                return x + 1j * y


def _along_streets(start, end):
    """The crossings passed: east or west first, then north or south."""
    (x0, y0), (x1, y1) = (
        np.round([each.real / BLOCK_M, each.imag / BLOCK_M]).astype(int) for each in (start, end)
    )
    across = np.linspace(x0, x1, abs(x1 - x0) + 1) + 1j * y0
    return BLOCK_M * np.append(across, x1 + 1j * np.linspace(y0, y1, abs(y1 - y0) + 1)[1:])
