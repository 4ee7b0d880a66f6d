"""Prints the results of `effect` and `impact`: a table, and a few sentences that say what it means."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

from crimeforecast.cli.tables import print_rows

if TYPE_CHECKING:
    from crimeforecast.effects.estimate import EffectResult

ESTIMATE_COLUMNS = ("estimate", "std_error", "ci_low", "ci_high", "rmse_outcome", "rmse_treatment")
IMPACT_COLUMNS = ("observed", "expected", "change", "ci_low", "ci_high")


def print_estimates(result: "EffectResult", treatment: str, outcome: str) -> None:
    """Print a row for each learner, and the headline estimate as a sentence that uses the two names."""
    clustered = result.clusters < result.rows
    clusters = f" in {result.clusters:,} clusters" if clustered else ", taken as independent"
    missing = f" ({result.rows_missing:,} left out for missing values)" if result.rows_missing else ""
    print(f"{result.rows:,} rows{clusters}{missing}; {len(result.controls):,} controls.\n")
    rows = [
        [
            row.learner,
            *(_rounded(getattr(row, column)) for column in ESTIMATE_COLUMNS),
            f"failed: {row.note}" if row.failed else row.note,
        ]
        for row in result.estimates
    ]
    print_rows(["learner", *ESTIMATE_COLUMNS, "note"], rows)
    best = result.headline
    if best.ci_low is None or best.ci_high is None:
        print(f"\nNo estimate: {best.learner} {best.note}.")
        return
    unsure = " The data cannot tell the sign." if best.ci_low <= 0 <= best.ci_high else ""
    print(
        f"\n{best.learner}: a rise of 1 in {treatment} goes with {best.estimate:+.4g} in {outcome} "
        f"(95% interval {best.ci_low:.4g} to {best.ci_high:.4g}).{unsure}"
    )


def print_impact(rows: list[dict[str, Any]]) -> None:
    """Print one intervention's rows of `impacts`. The first row is that of the treated areas."""
    from crimeforecast.report import formats
    from crimeforecast.report.text.visits import impact_words

    treated = rows[0]
    print(
        f"{treated['name']}: {formats.counted(treated['areas'], 'area')}, "
        f"{formats.period(treated['period_start'], treated['period_end'])}, against "
        f"{treated['controls']:,} controls and a baseline from {formats.day(treated['baseline_start'])}.\n"
    )
    decimals = dict.fromkeys(IMPACT_COLUMNS, 1) | {"z": 2, "p_value": 4}
    figures = [[round(row[name], places) for name, places in decimals.items()] for row in rows]
    table = [[row["zone"], *values, row["verdict"]] for row, values in zip(rows, figures, strict=True)]
    print_rows(["zone", *decimals, "verdict"], table)
    print("wdd, the weighted displacement difference, is the treated areas and their ring together.")
    if len(rows) > 3:
        print("textbook_wdd has Poisson errors: on hotspots it often finds an effect where nothing was done.")
    low, middle, high = (formats.change(treated[f"relative_{end}"]) for end in ("low", "change", "high"))
    verdict = "No clear effect" if treated["verdict"] == "unclear" else f"Incidents {treated['verdict']}"
    print(
        f"\n{verdict} in the treated areas: {middle} against their controls (95% interval {low} to {high})."
    )
    if treated["detectable_drop"] is None:
        print("There are too few incidents for any drop to be seen reliably.")
    else:
        drop = formats.percent(treated["detectable_drop"])
        print(f"A drop of {drop} would have been seen four times in five.")
    print(impact_words(treated))
    if treated["tests"]:
        print(
            f"Self-test: in {formats.counted(treated['tests'], 'earlier period')}, on areas picked the same "
            f"way with nothing done, it leant {formats.change(treated['test_lean'])}, so the expected "
            f"count is corrected by {formats.change(treated['correction'])}. Its typical error was then "
            f"{formats.percent(treated['test_error'])}, with "
            f"{formats.counted(treated['test_false_verdicts'], 'false verdict')}."
        )


def _rounded(value: float | None) -> Decimal | None:
    """Six decimals, or four significant digits where that takes more."""
    return None if value is None else Decimal(f"{value:.6f}" if abs(value) >= 1e-3 else f"{value:.4g}")
