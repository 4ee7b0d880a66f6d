"""Predicts the incidents that places would have had without an intervention.

The prediction is a place's expected share of the city's incidents, times the city's total as judged from the
untreated squares. The share is a weighted sum of the predictors in `predictors`: the place's past shares,
those shares moved by its region's trend, and its surroundings' shares.

The weights are fitted by non-negative least squares to squares that are about as busy, in the same period and
in earlier ones. In the earlier ones nothing had been done, so the busiest places of all take part, and
nothing has to be extrapolated to them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from crimeforecast.effects.predictors import PlaceCounts

# The fewest squares in each period's regression, and among a zone's controls.
FEWEST_TO_LEARN_FROM, FEWEST_CONTROLS = 300, 100
# Rows are weighted for a variance of mean + this * mean**2, so that no busy square sets the weights.
OVERDISPERSION = 0.02
CITY_WEIGHT = 200  # the pseudo-count that shrinks the controls' change toward the whole city's
# The relative error that noise in the weights gives a zone's total over this many days.
FIT_ERROR, FIT_DAYS = 0.03, 92


@dataclass(frozen=True)
class Counterfactual:
    """The places of one zone in one period, and what they are compared with."""

    period_total: float  # the city's incidents, judging by those outside the areas and their ring
    own: PlaceCounts
    controls: PlaceCounts
    control_rows: np.ndarray  # the controls' positions among the squares outside the areas and their ring
    # This period's rows of the regression, reduced to the R of their QR decomposition. The first is from the
    # squares outside the areas and their ring, and the second from all squares where nothing was done.
    fit_elsewhere: np.ndarray
    fit_untreated: np.ndarray

    def shared_variance(self, days: int) -> float:
        """The variance of the errors that all the zone's places share, over the squared total.

        It grows with `days`, since a longer period leaves fewer separate ones from which to fit the weights.
        """
        return 1 / (self.controls.counts.sum() + CITY_WEIGHT) + FIT_ERROR**2 * max(days / FIT_DAYS, 1)

    def expected(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expected incidents of each of the zone's places, and of each control.

        Both are scaled so that the controls' total is close to what they really had.
        """
        own, controls = (
            # The floor is for a regression that had nothing to learn from.
            np.maximum(places.predictors @ weights, 0.05 * places.level) * self.period_total
            for places in (self.own, self.controls)
        )
        change = (self.controls.counts.sum() + CITY_WEIGHT) / (controls.sum() + CITY_WEIGHT)
        return own * change, controls * change


def build_counterfactual(own: PlaceCounts, elsewhere: PlaceCounts, untreated: PlaceCounts) -> Counterfactual:
    """Chooses controls for the places `own`, and prepares the period's rows of the regression.

    `elsewhere` has the squares outside the areas and their ring, and `untreated` all where nothing was done.
    """
    period_total = elsewhere.counts.sum() / elsewhere.level.sum()
    control_rows = _similar_squares(own, elsewhere, FEWEST_CONTROLS)

    def reduced_rows(squares: PlaceCounts) -> np.ndarray:
        examples = squares[_similar_squares(own, squares, FEWEST_TO_LEARN_FROM)]
        rough = examples.level * period_total
        rows = np.column_stack([examples.predictors * period_total, examples.counts])
        return np.asarray(np.linalg.qr(rows / np.sqrt(rough + OVERDISPERSION * rough**2)[:, None], mode="r"))

    return Counterfactual(
        period_total=period_total,
        own=own,
        controls=elsewhere[control_rows],
        control_rows=control_rows,
        fit_elsewhere=reduced_rows(elsewhere),
        fit_untreated=reduced_rows(untreated),
    )


def fit_weights(comparison: Counterfactual, others: list[Counterfactual]) -> np.ndarray:
    """The weight of each predictor for one period, by non-negative least squares over it and `others`."""
    rows = np.vstack([comparison.fit_elsewhere, *(other.fit_untreated for other in others)])
    return nnls(rows[:, :-1], rows[:, -1], maxiter=1000)[0]


def _similar_squares(own: PlaceCounts, squares: PlaceCounts, fewest: int) -> np.ndarray:
    """The squares whose ranks lie around those of the places that hold most of the zone's incidents."""
    order = squares.busiest_first
    ranks = np.searchsorted(-squares.level[order], -own.level / np.maximum(own.size, 0.5))
    best, worst = np.quantile(ranks, [0.1, 0.9], weights=own.level, method="inverted_cdf")
    first = max(min(best // 2, len(order) - fewest), 0)
    return order[first : max(first + fewest, 2 * worst)]
