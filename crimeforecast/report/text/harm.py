"""What a reader must know of a list that is chosen by harm."""

from crimeforecast.report.formats import counted, percent, readable_label
from crimeforecast.store.database import Store

MOST_NAMED = 3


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
            f" In a test on {counted(len(scores), 'past period')}, {percent(caught / harm, 1)} of the harm "
            f"fell in hotspots picked this way, and {percent(rival / harm, 1)} in the places with most past "
            "harm."
        )
    notes = [note]
    if unweighted := [row for row in weights if row["weighted_as"] is None]:
        share = sum(row["incidents"] for row in unweighted) / sum(row["incidents"] for row in weights)
        unweighted.sort(key=lambda row: -row["incidents"])
        names = _some([readable_label(row["offence"] or "no label") for row in unweighted])
        notes.append(
            f"No weight is given for {percent(share)} of the incidents, so they add no harm: {names}."
        )
    if idle := [row["weighted_as"] for row in weights if not row["incidents"]]:
        notes.append(f"These weights apply to no counted offence: {_some(idle)}.")
    return notes


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return "; ".join(names[:MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")
