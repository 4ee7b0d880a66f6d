"""Takes the known house numbers and corners of streets, and returns the position of an address among them.

Address points, centrelines and a source's own rows are all reduced to spans and corners. A span is a straight
piece of a street with the house numbers at its two ends; an address point is a span of no length. A corner is
a point where two streets meet. An address gets a position only if all the places that it could mean lie close
together, so it is never put at the centre of a street or a town.
"""

from collections import Counter
from enum import StrEnum
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from crimeforecast.addresses.geometry import Point, agreed_point, meeting_point
from crimeforecast.addresses.parsing import Address, House
from crimeforecast.addresses.street_index import StreetIndex

# `low` is the house number at `x0`, `y0`, and `high` that at `x1`, `y1`. `side` is 0 for even numbers, 1 for
# odd ones and -1 for both. `inside` says whether the row lies in the forecast area. A row may be used from
# the day `since` up to the day before `until`, so that no position rests on a later incident.
SPAN = ["low", "high", "side", "x0", "y0", "x1", "y1", "inside", "since", "until"]
CORNER = ["x", "y", "inside", "since", "until"]
LOW, HIGH, SIDE, X0, Y0, X1, Y1, INSIDE, SINCE, UNTIL = range(len(SPAN))

# How far from their centre the known positions of one house, or of one block, may lie.
HOUSE_RADIUS_M, BLOCK_RADIUS_M = 150, 400
LONGEST_GAP_M = 800  # a number is interpolated only between known ones that are at most this far apart
# Numbers under 100 often run the length of a street, so one borrows only from a number this close to it.
LOW_NUMBERS_APART = 30


class Miss(StrEnum):
    """Why a row has no position. Where several reasons apply, the one listed later is the more specific."""

    NO_ADDRESS = "no_address"
    WITHHELD = "withheld"
    NO_NUMBER = "no_number"
    UNKNOWN_STREET = "unknown_street"
    UNKNOWN_NUMBER = "unknown_number"
    UNKNOWN_CROSSING = "unknown_crossing"
    AMBIGUOUS = "ambiguous"
    OTHER_TOWN = "other_town"


class Gazetteer:
    """A searchable table of spans and corners, with positions in metres.

    `spans` has `street` and the columns of `SPAN`. `corners` has the names `street` and `other`, and the
    columns of `CORNER`. `complete` is True for reference files, which should hold every street and few
    mistakes, and False for a source's own rows.
    """

    def __init__(self, spans: pd.DataFrame, corners: pd.DataFrame, *, complete: bool) -> None:
        written = [spans["street"], corners["street"], corners["other"]]
        name, names = pd.factorize(pd.concat([column.astype("str") for column in written]))
        since = np.full(len(names), np.inf)
        np.minimum.at(since, name, np.concatenate([spans["since"], corners["since"], corners["since"]]))
        self._index, self._complete = StreetIndex(names.tolist(), since), complete
        street, one, other = np.split(
            self._index.street_of_name[name], [len(spans), len(spans) + len(corners)]
        )
        self._spans = _ByStreet(spans[SPAN].to_numpy(float), street, len(self._index))
        both = np.column_stack([np.tile(corners[CORNER].to_numpy(float), (2, 1)), np.append(other, one)])
        self._corners = _ByStreet(both, np.append(one, other), len(self._index))
        self._max_far_share = 0.1 if complete else 1  # see `agreed_point`
        self._candidates = cache(self._index.candidates) if complete else self._index.candidates

    def find(self, address: Address, day: int = 0) -> Point | Miss:
        """The address's position from the rows known on `day`, or the reason why it has none.

        Its house number is tried before its corner. A reference's rows are known on every day, so it needs
        no `day`.
        """
        found = self._find_house(address.house, day) if address.house else None
        if len(address.streets) == 2 and (found is None or isinstance(found, Miss)):
            return self._find_corner(address.streets, day)
        return found or (Miss.NO_NUMBER if address.streets else Miss.NO_ADDRESS)

    def _find_house(self, house: House, day: int) -> Point | Miss:
        groups = self._candidates(house.street, day, any_type=self._complete, crossing=False)
        for streets in groups:
            found = [self._on_street(street, day, house.low, house.high) for street in streets]
            if (position := _agreed_answer(found)) is not None:
                return position
        return Miss.UNKNOWN_NUMBER if groups else Miss.UNKNOWN_STREET

    def _on_street(self, street: int, day: int, low: int, high: int) -> list[tuple[Point | Miss, bool]]:
        """The answer for the numbers `low` to `high` on one street, and whether it lies in the area.

        The list has that one pair, or is empty if the street has no such numbers.
        """
        spans = self._spans.of(street)
        holding = spans[((spans[:, LOW] <= high) & (spans[:, HIGH] >= low)).nonzero()].tolist()
        if holding := [span for span in holding if span[SINCE] <= day < span[UNTIL]]:
            # A department's addresses are its own town's, though the next town may have the same ones.
            inside = [span for span in holding if span[INSIDE]]
            return [(self._centre_on_spans(inside or holding, low, high), bool(inside))]
        known = (spans[:, SINCE] <= day) & (spans[:, UNTIL] > day) & (spans[:, INSIDE] > 0)
        position = _interpolate(spans, known, low, high)
        return [] if position is None else [(position, True)]

    def _centre_on_spans(self, spans: list[list[float]], low: int, high: int) -> Point | Miss:
        """The middle of the numbers `low` to `high`, on spans that each hold some of those numbers."""
        same_side = [span for span in spans if low == high and span[SIDE] != 1 - low % 2]
        spans = same_side or spans
        # A building with a point for each flat must weigh no more than a single house.
        flats = Counter(span[LOW] for span in spans if span[LOW] == span[HIGH])
        points = []
        for first, last, _, x0, y0, x1, y1, *_ in spans:
            start, end = max(first, low), min(last, high)
            along = ((start + end) / 2 - first) / (last - first) if last > first else 0
            weight = end - start + 1 / (flats[first] or 1)
            points.append((x0 + along * (x1 - x0), y0 + along * (y1 - y0), weight))
        reach = HOUSE_RADIUS_M if low == high and self._complete else BLOCK_RADIUS_M
        return agreed_point(points, reach, self._max_far_share) or Miss.AMBIGUOUS

    def _find_corner(self, names: tuple[str, ...], day: int) -> Point | Miss:
        """The known corner of two streets, or else the point where lines through their known points cross."""
        # "Oak St" may stand for Oak Ave here, since the match is confirmed only if the two streets meet.
        groups = [self._candidates(name, day, any_type=True, crossing=True) for name in names]
        if not all(groups):
            return Miss.UNKNOWN_STREET
        for ones, others in product(*groups):
            corners = [
                (x, y, inside)
                for one in ones
                for x, y, inside, _, _, other in self._corners.known(one, day).tolist()
                if other in others and other != one
            ]
            if corners := [(x, y, inside) for x, y, inside in corners if inside] or corners:
                return (
                    agreed_point([(x, y, 1) for x, y, *_ in corners], HOUSE_RADIUS_M, self._max_far_share)
                    or Miss.AMBIGUOUS
                )
        pairs = [(one, other) for one, other in product(groups[0][-1], groups[1][-1]) if one != other]
        met = [meeting_point(*(self._points(street, day) for street in pair)) for pair in pairs]
        return _agreed_answer([[(point, True)] for point in met if point]) or Miss.UNKNOWN_CROSSING

    def _points(self, street: int, day: int) -> np.ndarray:
        spans, corners = self._spans.known(street, day), self._corners.known(street, day)
        return np.vstack([spans[:, X0 : Y0 + 1], spans[:, X1 : Y1 + 1], corners[:, :2]])


class _ByStreet:
    """Rows of spans or corners, sorted by their street."""

    def __init__(self, rows: np.ndarray, street: np.ndarray, streets: int) -> None:
        order = np.argsort(street, kind="stable")
        self._rows = np.asfortranarray(rows[order])  # a search compares whole columns
        self._starts = np.searchsorted(street[order], np.arange(streets + 1)).tolist()
        self._since = SINCE if rows.shape[1] == len(SPAN) else CORNER.index("since")

    def of(self, street: int) -> np.ndarray:
        return self._rows[self._starts[street] : self._starts[street + 1]]

    def known(self, street: int, day: int) -> np.ndarray:
        """The street's rows that may be used on `day`, or all its rows if `day` is 0."""
        rows = self.of(street)
        return rows[(rows[:, self._since] <= day) & (rows[:, self._since + 1] > day)] if day else rows


def _agreed_answer(found: list[list[tuple[Point | Miss, bool]]]) -> Point | Miss | None:
    """The one position on which the answers of several streets agree, preferring those in the area.

    `found` has a result of `_on_street` for each street. Returns None if no street has an answer.
    """
    answers = [answer for of_street in found for answer in of_street]
    positions = [position for position, in_area in answers if in_area] or [
        position for position, _ in answers
    ]
    points = [position for position in positions if not isinstance(position, Miss)]
    if len(positions) < 2:
        return positions[0] if positions else None
    if len(points) < len(positions):
        return Miss.AMBIGUOUS
    return agreed_point([(x, y, 1) for x, y in points], HOUSE_RADIUS_M, 0) or Miss.AMBIGUOUS


def _interpolate(spans: np.ndarray, known: np.ndarray, low: int, high: int) -> Point | None:
    """A position for house numbers that none of the `known` spans holds, or None.

    It lies on the line between the nearest lower and higher numbers. Failing that, it is the position of the
    nearest number on the same hundred block.
    """
    number = (low + high) / 2
    same_side = [(known & (spans[:, SIDE] != 1 - low % 2), BLOCK_RADIUS_M)] if low == high else []
    for among, longest in (*same_side, (known, LONGEST_GAP_M)):
        below = _nearest_end(spans, among & (spans[:, HIGH] < low), HIGH)
        above = _nearest_end(spans, among & (spans[:, LOW] > high), LOW)
        if below and above:
            (first, _, (x0, y0)), (last, _, (x1, y1)) = below, above
            if np.hypot(x1 - x0, y1 - y0) <= longest:
                along = (number - first) / (last - first)
                return x0 + along * (x1 - x0), y0 + along * (y1 - y0)
    for _, edge, point in sorted(filter(None, (below, above)), key=lambda end: abs(end[1] - number)):
        if edge // 100 == low // 100 and (low >= 100 or max(low - edge, edge - high) <= LOW_NUMBERS_APART):
            return point
    return None


def _nearest_end(spans: np.ndarray, among: np.ndarray, end: int) -> tuple[float, float, Point] | None:
    """The highest `HIGH` end, or the lowest `LOW` end, of the spans selected by the mask `among`.

    Returns the house number that stands at that point, the number with which the span ends, and the point.
    The two numbers differ only where a whole block is known by one point.
    """
    if not len(rows := among.nonzero()[0]):
        return None
    ends = spans[:, end].take(rows)
    nearest = spans[rows[ends == (ends.max() if end == HIGH else ends.min())]].tolist()
    x = X0 if end == LOW else X1
    point = agreed_point([(span[x], span[x + 1], 1) for span in nearest], HOUSE_RADIUS_M, 1)
    span = nearest[0]
    # A block that is known by one point has it in the middle.
    at_point = (span[LOW] + span[HIGH]) / 2 if span[X0 : Y0 + 1] == span[X1 : Y1 + 1] else span[end]
    return point and (at_point, span[end], point)
