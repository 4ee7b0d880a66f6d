"""Whether flare-ups of each category have gone on in this area, which decides whether new ones draw cars.

The area's cases go in, and its past mornings are replayed. Out comes each category's lift: the cases near its
flare-ups in the following week, over the number that is usual there. A quiet area has few past flare-ups, so
the lift is shrunk toward a prior under which flare-ups do go on. Cars are withheld only on evidence.
"""

import numpy as np
import pandas as pd
from scipy.special import gammaincc

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.flare_ups.cases import Cases
from crimeforecast.flare_ups.scan import WEEK_DAYS, Scanner

PAST_WEEKS = 104
WARM_UP_DAYS = 182  # a morning is replayed only if the cases began at least this long before it
ENOUGH_FLARE_UPS, ENOUGH_USUAL = 30, 15  # with both, a category's replay stops
MOST_CASES_READ = 10_000_000  # a large area learns as much from fewer mornings
# The gamma prior of a lift, as if 2 cases had come where 1 was usual. Real lifts mostly lie from 1 to 5.
PRIOR_INCIDENTS, PRIOR_USUAL = 2, 1
NOTABLE_LIFT = 1.25  # a lower one is not worth a car
CONFIDENCE = 0.95  # a page says that flare-ups go on only if the lift is this likely to be above 1


def replay_flare_ups(cases: Cases, end: int) -> np.ndarray:
    """Replays a morning a week, back from the day `end`, which is an ordinal.

    Returns a row for each category: its flare-ups, their cases in the next week, and the usual number. That
    is each place's past share of such cases, times the whole area's count in that week.
    """
    scanner, totals = Scanner(cases), np.zeros((len(CATEGORIES), 3))
    first = max(cases.day.min(initial=end) + WARM_UP_DAYS, end - PAST_WEEKS * WEEK_DAYS)
    read = 0
    for morning in range(end - WEEK_DAYS, first - 1, -WEEK_DAYS):
        if (read := read + len(cases.day)) > MOST_CASES_READ:
            break
        if found := scanner.on(morning):
            counts = np.column_stack([np.ones(len(found)), scanner.following(found, morning)])
            categories = cases.category[[each.cases[0] for each in found]]
            np.add.at(totals, categories, counts)
            enough = (totals[:, 0] >= ENOUGH_FLARE_UPS) & (totals[:, 2] >= ENOUGH_USUAL)
            if enough[categories].any():
                cases = cases[~enough[cases.category]]
                scanner = Scanner(cases)
    return totals


def judge(totals: np.ndarray) -> pd.DataFrame:
    """The rows of `flare_up_record`, from the result of `replay_flare_ups`.

    `goes_on` is false if the shrunk lift is low, true if it is surely above 1, and otherwise missing.
    """
    flare_ups, incidents, usual = totals.T
    lift = incidents / np.where(usual > 0, usual, np.nan)
    # One flare-up goes on and the next does not, so a few in busy places say less than their counts suggest.
    # This is the dispersion of a flare-up's count if its own lift is exponential around the prior's mean.
    dispersion = 1 + PRIOR_INCIDENTS / PRIOR_USUAL * usual / flare_ups.clip(1)
    # The lift's posterior is a gamma distribution.
    shape, rate = PRIOR_INCIDENTS + incidents / dispersion, PRIOR_USUAL + usual / dispersion
    goes_on = shape / rate >= NOTABLE_LIFT
    unsure = goes_on & (gammaincc(shape, rate) < CONFIDENCE)
    rows = pd.DataFrame({"category": list(CATEGORIES), "flare_ups": flare_ups, "incidents": incidents})
    rows = rows.astype({"flare_ups": int, "incidents": int}).assign(usual=usual, lift=lift)
    rows["goes_on"] = pd.Series(goes_on, dtype="boolean").mask(unsure)
    return rows[flare_ups > 0]


def outlook(category: str, record: pd.DataFrame) -> tuple[bool, str]:
    """Whether a flare-up of the category draws cars, and a sentence that says why."""
    own = record[record["category"] == category].dropna(subset="goes_on")
    kind = "" if category == "unknown" else f" of {CATEGORIES[category]}"
    if own.empty:
        return True, f"There have been too few flare-ups{kind} here to say whether they go on."
    [row] = own.itertuples()
    verdict = "tend to go on" if row.goes_on else "have not clearly gone on"
    ones = "one" if row.flare_ups == 1 else "ones"
    after = f"{row.flare_ups} past {ones} had {row.incidents} more in the next week"
    return bool(row.goes_on), f"Flare-ups{kind} here {verdict}: {after}, where {row.usual:.1f} is usual."
