"""What happens at a place and when, in a line for an officer or the morning's reader."""

from crimeforecast.report.formats import hours, unshouted
from crimeforecast.store.database import Row

MOST_OFFENCES = 2


def what_happens(place: Row) -> str | None:
    """From its commonest `offences` and its peak hours; None if neither is known."""
    offences = " · ".join(map(unshouted, (place["offences"] or [])[:MOST_OFFENCES]))
    peak = place["peak_start_hour"]
    busiest = "" if peak is None else f"Busiest {hours(peak, place['peak_end_hour'])}"
    return " ".join(f"{part}." for part in (offences, busiest) if part) or None
