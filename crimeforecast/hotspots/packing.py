"""Chooses candidate rectangles that do not overlap and are worth most together.

A greedy choice wastes crowded areas: one long rectangle takes the best part of two blocks, and leaves gaps
that fit nothing. So a local search follows it. Each chosen rectangle, and each pair of neighbours, is
removed, and its space is refilled in several other ways. Ties go to the earlier candidate.

The top of the list counts extra. Otherwise the best corner could be split among three middling hotspots,
though a shift has cars for only a few.
"""

import numpy as np
from scipy.spatial import KDTree

from crimeforecast.hotspots.candidates import Candidates
from crimeforecast.hotspots.rectangles import REACH, Neighbours, overlap
from crimeforecast.hotspots.request import best_of_groups, cut_offs

ROUNDS = 2  # of local search; the second tries the space that the first one's moves have freed
FIRST_CHOICES = 16  # the number of ways in which a space is refilled
NEIGHBOUR_GAP = 0.2  # in cells; two rectangles are removed together if they would meet when grown by this
# The head of a list is its best HEAD_SHARE. Worth above that of the head's last hotspot is raised by
# HEAD_BONUS. A larger bonus gains more at the head, but makes the list depend on exact positions, so that it
# catches less if they are jittered.
HEAD_SHARE, HEAD_BONUS = 0.1, 0.25


def pack(candidates: Candidates, groups: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """Indices of the chosen candidates, best first. `groups` gives the quota that each counts toward."""
    packing = _Packing(candidates, groups, quotas)
    packing.add_head_bonus()
    packing.local_search()
    # Where incidents are evenly dense, nothing tiles as well as the grid, which is then the better start.
    squares = best_of_groups(candidates.worth, np.where(candidates.is_cell, groups, -1), quotas)
    if packing.worth[squares].sum() > packing.worth[packing.chosen].sum():
        packing.swap(packing.chosen.tolist(), squares.tolist())
        packing.local_search()
    return packing.chosen[np.argsort(-candidates.worth[packing.chosen], kind="stable")]


class _Packing:
    """A set of chosen candidates that do not overlap, and the moves that improve it."""

    def __init__(self, candidates: Candidates, groups: np.ndarray, quotas: np.ndarray) -> None:
        self.boxes = np.ascontiguousarray(candidates.boxes)  # or `take` would copy it on every call
        self.worth, self.groups, self.quotas = candidates.worth, groups, quotas
        self.neighbours = Neighbours(*self.boxes[:2])
        self.best_first = np.argsort(-self.worth, kind="stable")
        self.blocked: dict[int, np.ndarray] = {}  # the candidates that each chosen one overlaps, itself too
        self.blockers = np.zeros(len(self.worth), dtype=np.int32)  # how many chosen ones overlap each
        self.tried: set[tuple[int, ...]] = set()  # each move, with the number of candidates that it freed

    @property
    def chosen(self) -> np.ndarray:
        return np.array(list(self.blocked), dtype=np.int64)

    def swap(self, removed: list[int], added: list[int]) -> None:
        for index in removed:
            self.blockers[self.blocked.pop(index)] -= 1
        for index in added:
            box = self.boxes[:, index]
            near = self.neighbours.around(box[0], box[1], REACH + np.hypot(box[4], box[5]))
            self.blocked[index] = near[overlap(box, self.boxes.take(near, axis=1))]
            self.blockers[self.blocked[index]] += 1

    def add_head_bonus(self) -> None:
        """Makes a greedy choice, and raises the worth of every candidate that beats the last of its head."""
        self._fill()
        chosen, heads = self.chosen, np.ceil(HEAD_SHARE * self.quotas).astype(int)
        head = chosen[best_of_groups(self.worth[chosen], self.groups[chosen], heads)]
        least = cut_offs(self.worth[head], self.groups[head], heads)
        self.worth = self.worth + HEAD_BONUS * (self.worth - least[self.groups]).clip(0)

    def local_search(self) -> None:
        """Tries every move in each round. A round that lowers the total is undone, and ends the search."""
        self._fill()
        for _ in range(ROUNDS):
            before = self.chosen
            # One more hotspot pushes the last one off a full list; one fewer lets the best free one on.
            last = cut_offs(self.worth[before], self.groups[before], self.quotas)
            free, spare = self.blockers == 0, np.zeros(len(self.quotas))
            np.maximum.at(spare, self.groups[free], self.worth[free])
            over_last, over_spare = self.worth - last[self.groups], self.worth - spare[self.groups]
            for removed in self._moves():
                if all(index in self.blocked for index in removed):
                    self._refill(removed, over_last, over_spare)
            self._fill()
            if self.worth[self.chosen].sum() < self.worth[before].sum():
                self.swap(self.chosen.tolist(), before.tolist())
                return

    def _fill(self) -> None:
        """Brings each group to its quota with the best of the chosen and the free candidates."""
        room = self.quotas.copy()
        unconfirmed = np.zeros(len(self.worth), dtype=bool)
        unconfirmed[self.chosen] = True
        for start in range(0, len(self.worth), 256):
            batch = self.best_first[start : start + 256]
            for index in batch[
                (unconfirmed[batch] | (self.blockers[batch] == 0)) & (room[self.groups[batch]] > 0)
            ]:
                if room[self.groups[index]] and (unconfirmed[index] or not self.blockers[index]):
                    self.swap([], [] if unconfirmed[index] else [int(index)])
                    room[self.groups[index]] -= 1
                    unconfirmed[index] = False
        self.swap(np.flatnonzero(unconfirmed).tolist(), [])

    def _moves(self) -> list[list[int]]:
        """The sets to try removing: each chosen rectangle alone, and each pair of neighbours."""
        chosen = self.chosen
        grown = self.boxes[:, chosen]
        grown[4:] += NEIGHBOUR_GAP
        pairs = KDTree(grown[:2].T).query_pairs(2 * (REACH + NEIGHBOUR_GAP), output_type="ndarray")
        pairs = pairs[overlap(grown[:, pairs[:, 0]], grown[:, pairs[:, 1]])]
        return chosen[:, None].tolist() + chosen[np.unique(pairs, axis=0)].tolist()

    def _refill(self, removed: list[int], gain: np.ndarray, cautious_gain: np.ndarray) -> None:
        """Replaces the `removed` rectangles with others in their space, if that gains by both measures.

        `gain` is each candidate's worth above the last on its group's list, and `cautious_gain` its worth
        above the group's best free candidate. Several first choices are tried side by side, and each is
        followed by the best that still fit.
        """
        freed, overlaps = np.unique(np.concatenate([self.blocked[i] for i in removed]), return_counts=True)
        free = freed[(self.blockers[freed] == overlaps) & (gain[freed] > 0)]
        if not len(free) or (*removed, len(free)) in self.tried:
            return
        self.tried.add((*removed, len(free)))
        free = free[np.argsort(-gain[free], kind="stable")]
        boxes = self.boxes.take(free, axis=1)
        picks = [_varied_first_choices(boxes)[:FIRST_CHOICES]]
        total, fits = gain[free[picks[0]]], np.ones((len(picks[0]), len(free)), dtype=bool)
        while (fits := fits & ~overlap(boxes[:, picks[-1], None], boxes[:, None, :])).any():
            more = fits.any(axis=1)
            picks.append(np.where(more, fits.argmax(axis=1), picks[-1]))
            total = total + more * gain[free[picks[-1]]]
        best = np.unique(free[np.array(picks)[:, total.argmax()]]).tolist()
        if all(g[best].sum() > g[removed].sum() * (1 + 1e-6) for g in (gain, cautious_gain)):
            self.swap(removed, best)


def _varied_first_choices(boxes: np.ndarray) -> np.ndarray:
    """Indices, in order, of the first rectangle of each rough direction in each quarter of a cell."""
    x, y, cos, sin = boxes[:4]
    kind = (np.floor(x * 2) * Neighbours.ROW + np.floor(y * 2)) * 4 + (cos > 0) * 2 + (sin > np.abs(cos))
    return np.sort(np.unique(kind, return_index=True)[1])
