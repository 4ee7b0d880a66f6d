"""The notes on a list that is ranked by harm: how it did in tests, and which offences have no weight."""

from crimeforecast.report.formats import counted, first_few, percent, readable_label
from crimeforecast.store.database import Store

MOST_NAMED = 3


def harm_notes(store: Store, forecast: str) -> list[str]:
    """The notes for a briefing. Empty if the forecast is not ranked by harm."""
    weights = store.records("harm_weights", forecast=forecast)
    if not weights:
        return []
    note = "Ranked by expected harm: each kind of offence is forecast, then weighted. "
    note += "Figures that do not say harm count incidents."
    scores = store.records("harm_scores", forecast=forecast)
    harm, caught, baseline_caught = (
        sum(row[name] for row in scores) for name in ("harm", "caught", "baseline_caught")
    )
    if harm > 0:
        note += (
            f" In a test on {counted(len(scores), 'past period')}, {percent(caught / harm, 1)} of the harm "
            f"fell in hotspots picked this way, and {percent(baseline_caught / harm, 1)} in the places with "
            "most past harm."
        )
    notes = [note]
    if unweighted := [row for row in weights if row["weighted_as"] is None]:
        share = sum(row["incidents"] for row in unweighted) / sum(row["incidents"] for row in weights)
        unweighted.sort(key=lambda row: -row["incidents"])
        names = first_few([readable_label(row["offence"] or "no label") for row in unweighted], MOST_NAMED)
        notes.append(
            f"No weight is given for {percent(share)} of the incidents, so they add no harm: {names}."
        )
    if unused := [row["weighted_as"] for row in weights if not row["incidents"]]:
        notes.append(f"These weights apply to no counted offence: {first_few(unused, MOST_NAMED)}.")
    return notes
