"""Sentences on whether a trial's patrols were really made, according to the visits.

They say nothing about crime until the trial has a result.
"""

from crimeforecast.report.formats import amount, number, percent
from crimeforecast.store.database import Row

NO_VISITS = "Nothing is known of whether cars went, since no visits are stored for its days."


def delivery_words(
    trial: Row, delivery: Row | None, results: dict[str, Row], sides: tuple[str, str]
) -> list[str]:
    """The minutes of patrol on each side of the trial and, with a result, the effect of a patrol made.

    `delivery` is the trial's row of `trial_delivery`, or None without visits. `results` holds its rows of
    `trial_results` by measure, and `sides` names the treated and untreated sides. The measure "delivered"
    is the effect of being assigned patrols, rescaled to that of getting one.
    """
    if delivery is None:
        return [NO_VISITS]
    known = [
        f"{amount(delivery[f'minutes_on_{days}'])} minutes a day {side}, with a stop on "
        f"{percent(delivery[f'visited_on_{days}'], 0)} of them"
        for days, side in zip(("patrol_days", "other_days"), sides, strict=True)
        if delivery[f"minutes_on_{days}"] is not None
    ]
    if trial["unit"] == "places":
        known = [each.replace("of them", "of days") for each in known]
    sentences = [
        f"A hotspot had {'; and '.join(known)}. "
        f"That is from the {number(delivery['visit_days'])} hotspot-days whose visits are known."
    ]
    if delivered := results.get("delivered"):
        found = (
            "shows no clear change" if delivered["verdict"] == "unclear" else "changed that day's incidents"
        )
        sentences.append(
            f"A patrol that really came {found}: {change_words(delivered)}. That is the same comparison, "
            "scaled up for the days on which cars did not keep to it."
        )
    elif results and results["incidents"]["p_value"] is not None:
        why = (
            "Cars did not come much more often where they were sent"
            if len(known) == 2
            else "Visits are known on one side only"
        )
        sentences.append(f"{why}, so the trial cannot tell what a patrol that really came does.")
    return sentences


def change_words(row: Row, less: str = "fewer") -> str:
    """A row of `trial_results` as "12% fewer (95% interval: 20% fewer to 3% more)".

    A change of None has no upper limit. `less` is the word for a fall.
    """

    def words(change: float | None) -> str:
        if change is None:
            return "many times more"
        return f"{percent(abs(change), 0)} {less if change < 0 else 'more'}"

    return (
        f"{words(row['relative_change'])} (95% interval: {words(row['ci_low'])} to {words(row['ci_high'])})"
    )
