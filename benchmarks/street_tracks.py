"""Police cars on the simulated town's own streets, and what their devices report, with the truth.

This simulator was written after the stop detector was finished, and the detector was not changed for it. Cars
take the shortest route, with limited acceleration, wait at fixed-time signals, and park at the kerb. Each
device has its own accuracy, reflections shift it for minutes at a time, and its pings keep to a clock of
their own. Positions are metres, as x + iy.
"""

from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

SHIFT_SECONDS = 8 * 3600
NODE_M = 10
ACCELERATION = 1.2  # metres a second, each second
SIGNAL_SHARE, SIGNAL_CYCLE_S = 0.3, 130  # red for half of each cycle


class Department:
    def __init__(self, shapes, streets, random):
        self.shapes, self.random, self.tree = shapes, random, shapely.STRtree(shapes)
        lines = shapely.segmentize(shapely.get_parts(shapely.union_all(streets)), NODE_M)
        xy, line = shapely.get_coordinates(lines, return_index=True)
        self.nodes, node = np.unique(xy.round(1) @ [1, 1j], return_inverse=True)
        one, other = node[:-1][np.diff(line) == 0], node[1:][np.diff(line) == 0]
        size = len(self.nodes)
        self.graph = coo_array(
            (np.abs(self.nodes[one] - self.nodes[other]), (one, other)), (size, size)
        ).tocsr()
        crossing = np.bincount(np.append(one, other), minlength=size) > 2
        self.signal = np.where(crossing & (random.random(size) < SIGNAL_SHARE), random.random(size), np.nan)
        part = connected_components(self.graph, directed=False)[1]
        linked = (part == np.bincount(part).argmax()) & ~crossing
        (_, self.nearest), metres = self.tree.query_nearest(
            shapely.points(self.nodes.real, self.nodes.imag), return_distance=True, all_matches=False
        )
        self.at_hotspots, self.elsewhere = (
            np.flatnonzero(linked & (metres < 25)),
            np.flatnonzero(linked & (metres > 120)),
        )
        self.station = random.choice(np.flatnonzero(linked & (metres > 35) & (metres < 45)))  # never named

    def shift(self):
        """Each second's position, the seconds on a call, and each patrol as (hotspot, start, seconds)."""
        random, here = self.random, self.station
        pieces, calls, patrols = [np.full(random.integers(600, 1800), self.nodes[here])], [], []
        while (clock := sum(map(len, pieces))) < SHIFT_SECONDS - 4500:
            at_hotspot = random.random() < 0.45
            there = random.choice(self.at_hotspots if at_hotspot else self.elsewhere)
            if abs(self.nodes[there] - self.nodes[here]) < 300:
                continue
            drive, seconds = (
                self._drive(here, there, clock),
                int(np.clip(random.lognormal(6.5, 0.5), 240, 2700)),
            )
            if at_hotspot and random.random() < 0.2:
                calls.append((clock, clock + len(drive) + seconds))
            elif at_hotspot:
                patrols.append((self.nearest[there], clock + len(drive), seconds))
            pieces += [drive, np.full(seconds, self.nodes[there])]
            here = there
        path = np.concatenate(
            [*pieces, self._drive(here, self.station, clock), np.full(600, self.nodes[self.station])]
        )
        on_call = np.zeros(len(path), bool)
        for start, end in calls:
            on_call[start:end] = True
        return path, on_call, patrols

    def pings(self, path, every):
        """The seconds at which a device reports, and the positions that it gives."""
        random = self.random
        at = np.arange(random.integers(every), len(path), every)
        lost_from = random.integers(len(path))
        at = at[
            (random.random(len(at)) > 0.05) & ((at < lost_from) | (at > lost_from + random.integers(60, 600)))
        ]
        at = np.sort(np.append(at, random.choice(at, len(at) // 50)))  # some are sent twice
        reflections = random.normal(0, 5, (len(path) // 200 + 1, 2)) @ [1, 1j]
        xy = (
            path[at]
            + reflections[at // 200]
            + random.normal(0, random.uniform(3, 10), (len(at), 2)) @ [1, 1j]
        )
        wild = random.random(len(at)) < 0.01
        xy[wild] += random.lognormal(6.5, 1, wild.sum()) * np.exp(2j * np.pi * random.random(wild.sum()))
        return at, xy.round()

    def _drive(self, start, end, clock):
        """The position in each second."""
        came_from, route = dijkstra(self.graph, False, end, return_predecessors=True)[1], [start]
        while route[-1] != end:
            route.append(came_from[route[-1]])
        points = self.nodes[route]
        along, cruise = np.append(0, np.abs(np.diff(points)).cumsum()), self.random.uniform(4, 15)
        is_red = (self.signal[route] + (clock + along / cruise) / SIGNAL_CYCLE_S) % 1 < 0.5
        halts, metres = [0, *along[is_red], along[-1]], []
        for here, there in pairwise(halts):
            marks = np.linspace(here, there, int(there - here) + 3)
            middles = (marks[:-1] + marks[1:]) / 2
            speed = np.sqrt(2 * ACCELERATION * np.minimum(middles - here, there - middles)).clip(0.1, cruise)
            times = np.append(0, (np.diff(marks) / speed).cumsum())
            waits = self.random.integers(SIGNAL_CYCLE_S // 2) * (there < along[-1])
            metres.append(np.interp(np.arange(times[-1] + waits), times, marks))
        return np.interp(np.concatenate(metres), along, points)
