"""Turns a zone's observed and expected incidents into a change, with an interval and a verdict.

The variance and the correction for bias come from `calibration`. A `Change` is stored as a row of `impacts`.
"""

import math
from dataclasses import asdict, dataclass

from scipy.special import ndtr, ndtri, stdtr, stdtrit

from crimeforecast.effects.calibration import Calibration, Outcome

ROOT_OFFSET = 3 / 8  # Anscombe's: the root of a count plus this has nearly constant variance


@dataclass(frozen=True)
class Change:
    """Observed less expected incidents in a zone, with a 95% interval."""

    zone: str  # treated, ring, wdd, textbook_wdd
    observed: float
    expected: float
    change: float
    ci_low: float
    ci_high: float
    z: float
    p_value: float
    verdict: str | None = None  # fell, rose, unclear
    # The drop, as a share of `expected`, that would be detected four times in five; None if none would be.
    detectable_drop: float | None = None
    controls: int | None = None  # the number of control squares
    baseline: float | None = None  # this and the next are scaled to the length of the period
    control_baseline: float | None = None
    control_observed: float | None = None
    tests: int | None = None  # earlier periods on which the estimator was tried
    test_lean: float | None = None  # the bias: their observed over expected, less one, before the correction
    correction: float | None = None  # the share by which `expected` was raised for that
    test_error: float | None = None  # the root mean square of their relative errors, after it
    test_false_verdicts: int | None = None

    def as_row(self) -> dict[str, object]:
        """Its fields, and the change and its interval as shares of what was expected."""
        amounts = {"relative_change": self.change, "relative_low": self.ci_low, "relative_high": self.ci_high}
        shares = {
            name: value / self.expected if self.expected > 0 else None for name, value in amounts.items()
        }
        return asdict(self) | shares


def change_in(zone: str, outcome: Outcome, calibration: Calibration) -> Change:
    """The change in a zone, tested on the square roots of the counts.

    Roots are close to normal even for small counts, and keep the interval from implying a negative count.
    """
    observed, expected = float(outcome.observed.sum()), float(outcome.expected.sum() * calibration.correction)
    root, expected_root = math.sqrt(observed + ROOT_OFFSET), math.sqrt(expected + ROOT_OFFSET)
    root_error = math.sqrt(max(calibration.variance(outcome) / max(expected, ROOT_OFFSET), 1)) / 2
    critical = float(stdtrit(calibration.degrees_of_freedom, 0.975))

    def change_at(value: float) -> float:
        return max(max(value, 0) ** 2 - ROOT_OFFSET, 0) - expected

    z = (root - expected_root) / root_error
    detectable_root = expected_root - (critical + float(ndtri(0.8))) * root_error
    return Change(
        zone=zone,
        observed=observed,
        expected=expected,
        change=observed - expected,
        ci_low=change_at(root - critical * root_error),
        ci_high=change_at(root + critical * root_error),
        z=z,
        p_value=float(2 * stdtr(calibration.degrees_of_freedom, -abs(z))),
        verdict="unclear" if abs(z) <= critical else "fell" if z < 0 else "rose",
        detectable_drop=-change_at(detectable_root) / expected
        if detectable_root > math.sqrt(ROOT_OFFSET)
        else None,
    )


def textbook_change(observed: float, change: float, error: float) -> Change:
    """A `Change` from the textbook test's estimate and standard error. It gets no verdict."""
    z, margin = change / max(error, 1), float(ndtri(0.975)) * error
    return Change(
        zone="textbook_wdd",
        observed=observed,
        expected=observed - change,
        change=change,
        ci_low=change - margin,
        ci_high=change + margin,
        z=z,
        p_value=float(2 * ndtr(-abs(z))),
    )
