"""Sentences that compare the hotspot list with places picked by past counts alone.

Every page, mail and summary uses these, so that one comparison has one wording and one verdict.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from crimeforecast.report.formats import number, percent, period

VERDICTS = {
    "better": "Better than past counts",
    "worse": "Worse than past counts",
    "no clear difference": "No clear difference from past counts",
    None: "Not yet judged against past counts",  # in a store that an older release left, until its next run
}
LAST_CLEAR_POSITION = 3  # rows of `comparisons` with a higher `position` rest on too little data


def comparison_words(
    quoted: Mapping[str, Any] | None, area: str, comparisons: Sequence[Mapping[str, Any]] = ()
) -> tuple[str, str]:
    """A short verdict, and a sentence with the figures behind it.

    `quoted` is the forecast's row of the view `quoted_comparison`, or None, and `comparisons` are its rows of
    the view `comparisons`. `area` is the area's name. Until the issued lists have enough data, a backtest is
    quoted, and their own result is added after it.
    """
    if quoted is None:
        return "Not known yet", "No list has been checked against what then happened."
    verdict, figures = VERDICTS[quoted["verdict"]], _figures(quoted, area)
    for issued in (row for row in comparisons if row["kind"] == "track_record" != quoted["kind"]):
        if quoted["verdict"] in ("better", "worse"):
            verdict = f"{quoted['verdict'].capitalize()} in tests, and not yet clear in use"
        figures += f" In use, {_figures(issued, area)}"
    return verdict, figures


def _figures(row: Mapping[str, Any], area: str) -> str:
    when, lists = period(row["period_start"], row["period_end"]), row["lists"]
    places = {
        "track_record": f"the {'list' if lists == 1 else f'{number(lists)} lists'} issued for {when}",
        "test": f"the listed hotspots ({when})",
        "backtest": f"hotspots picked this way (a test on {when})",
    }[row["kind"]]
    return (
        f"{percent(row['share'], 1)} of incidents in {area} fell in {places}, against "
        f"{percent(row['baseline_share'], 1)} in places picked by past counts alone{_difference(row)}."
    )


def _difference(row: Mapping[str, Any]) -> str:
    if pd.isna(row["gain"]) or not round(100 * row["gain"]):
        return ""
    if row["position"] > LAST_CLEAR_POSITION:
        return ": too little to go on"
    size = f"{percent(abs(row['gain']), 0)} {'more' if row['gain'] > 0 else 'fewer'}"
    return f": {size}{', which could be chance' if row['verdict'] == 'no clear difference' else ''}"
