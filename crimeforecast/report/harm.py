"""What a reader must know of a list that is chosen by harm."""

from crimeforecast.report.formats import counted, percent, unshouted
from crimeforecast.store.database import Store

MOST_NAMED = 5


def harm_notes(store: Store, forecast: str) -> list[str]:
    weights = store.records("harm_weights", forecast=forecast)
    if not weights:
        return []
    note = "Ranked by expected harm: each kind of offence is forecast, then weighted. "
    note += "Figures that do not say harm count incidents."
    scores = store.records("harm_scores", forecast=forecast)
    harm, caught, rival = (sum(row[name] for row in scores) for name in ("harm", "caught", "baseline_caught"))
    if harm > 0:
        note += (
            f" Over {counted(len(scores), 'backtest period')}, such lists caught "
            f"{percent(caught / harm, 1)} of the harm, and the cells with most past harm "
            f"{percent(rival / harm, 1)}."
        )
    unweighted = sorted(
        (row for row in weights if row["weighted_as"] is None), key=lambda row: -row["incidents"]
    )
    if not unweighted:
        return [note]
    share = sum(row["incidents"] for row in unweighted) / sum(row["incidents"] for row in weights)
    names = "; ".join(unshouted(row["offence"] or "no label") for row in unweighted[:MOST_NAMED])
    more = f"; and {len(unweighted) - MOST_NAMED} more" * (len(unweighted) > MOST_NAMED)
    return [
        note,
        f"No weight is given for {percent(share)} of the incidents, so they add no harm: {names}{more}.",
    ]
