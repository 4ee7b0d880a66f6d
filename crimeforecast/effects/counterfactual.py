"""What places would have had without an intervention: their forecast share, times what happened elsewhere.

The share is a sum of the place's past shares, those shares moved by its region's trend, and its
surroundings' shares, with weights that are not negative. They are learnt from squares about as busy, in the
same period and in earlier ones. In the earlier ones nothing had been done, so the hottest places of all take
part, and nothing has to be extrapolated to them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from crimeforecast.effects.pasts import PastPlaces

FEWEST_TO_LEARN_FROM, FEWEST_CONTROLS = 300, 100  # squares a period
DRIFT = 0.02  # variance over the squared mean; it keeps one very busy square from setting the weights
LONG_HISTORY_DAYS = 1500  # older incidents hardly add to a record
CITY_WEIGHT = 200  # in incidents: controls with fewer say less about the period than the whole city does
FIT_ERROR, FIT_DAYS = 0.03, 92  # about what chance in the weights does to a zone's total for a quarter


@dataclass(frozen=True)
class Counterfactual:
    """The places of one zone in one period, and what they are compared with."""

    period_total: float  # the city's incidents, judging by those outside the areas and their ring
    own: PastPlaces
    controls: PastPlaces
    control_rows: np.ndarray  # of the squares that were on offer
    history_days: int
    # All that the regression needs of this period, as the R of its rows' QR: from the squares outside the
    # areas and their ring, and from all where nothing was done.
    lesson_elsewhere: np.ndarray
    lesson_untreated: np.ndarray

    def shared_variance(self, days: int) -> float:
        """Relative, of the errors that all the zone's places have in common.

        The longer the period, the fewer separate ones there were to learn the weights from.
        """
        return 1 / (self.controls.counts.sum() + CITY_WEIGHT) + FIT_ERROR**2 * max(days / FIT_DAYS, 1)

    def expected(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each place and each control."""
        own, controls = (
            # The floor is for a regression that had nothing to learn from.
            np.maximum(places.predictors @ weights, 0.05 * places.level) * self.period_total
            for places in (self.own, self.controls)
        )
        change = (self.controls.counts.sum() + CITY_WEIGHT) / (controls.sum() + CITY_WEIGHT)
        return own * change, controls * change


def compare(
    own: PastPlaces, elsewhere: PastPlaces, untreated: PastPlaces, history_days: int
) -> Counterfactual:
    period_total = elsewhere.counts.sum() / elsewhere.level.sum()
    control_rows = _alike(own, elsewhere, FEWEST_CONTROLS)

    def lesson(squares: PastPlaces) -> np.ndarray:
        examples = squares[_alike(own, squares, FEWEST_TO_LEARN_FROM)]
        rough = examples.level * period_total
        rows = np.column_stack([examples.predictors * period_total, examples.counts])
        return np.asarray(np.linalg.qr(rows / np.sqrt(rough + DRIFT * rough**2)[:, None], mode="r"))

    return Counterfactual(
        period_total=period_total,
        own=own,
        controls=elsewhere[control_rows],
        control_rows=control_rows,
        history_days=history_days,
        lesson_elsewhere=lesson(elsewhere),
        lesson_untreated=lesson(untreated),
    )


def learn(comparison: Counterfactual, others: list[Counterfactual]) -> np.ndarray:
    """The weight of each predictor, by non-negative least squares over this period and others.

    A short record is believed less than a long one, so periods with a history of like length count for more.
    """
    lessons = [comparison.lesson_elsewhere]
    for other in others:
        shorter, longer = sorted(min(each.history_days, LONG_HISTORY_DAYS) for each in (comparison, other))
        lessons.append(other.lesson_untreated * shorter / longer)
    rows = np.vstack(lessons)
    return nnls(rows[:, :-1], rows[:, -1], maxiter=1000)[0]


def _alike(own: PastPlaces, squares: PastPlaces, fewest: int) -> np.ndarray:
    """The squares whose ranks lie around those of the places that hold most of the zone's incidents."""
    order = squares.busiest_first
    ranks = np.searchsorted(-squares.level[order], -own.level / np.maximum(own.size, 0.5))
    best, worst = np.quantile(ranks, [0.1, 0.9], weights=own.level, method="inverted_cdf")
    first = max(min(best // 2, len(order) - fewest), 0)
    return order[first : max(first + fewest, 2 * worst)]
