"""Short descriptions of a hotspot or flare-up: what happens there and when.

They go on a car's page and on the morning page.
"""

import calendar

from crimeforecast.report.formats import first_few, hours, join_with_and, number, readable_label, short_day
from crimeforecast.store.database import Row

MOST_OFFENCES, MOST_STREETS = 2, 2


def what_happens(place: Row) -> str | None:
    """A place's commonest offences and its busiest hours, in words. None if neither is known.

    `place` has `offences`, commonest first, and `peak_start_hour` and `peak_end_hour`. Any may be None.
    """
    offences = " · ".join(map(readable_label, (place["offences"] or [])[:MOST_OFFENCES]))
    peak = place["peak_start_hour"]
    busiest = "" if peak is None else f"Busiest {hours(peak, place['peak_end_hour'])}"
    return " ".join(f"{part}." for part in (offences, busiest) if part) or None


def flare_up_facts(flare_up: Row) -> list[str]:
    """Sentences about a row of `flare_ups`: how many incidents, on which days, when and on which blocks."""
    usual = usual_count(flare_up["usual"]) if flare_up["usual"] >= 0.1 else "under 0.1"
    facts = [f"{_count(flare_up)}, where {usual} is usual.", *_times(flare_up)]
    if others := _other_blocks(flare_up):
        facts.append(f"Also {first_few(others, MOST_STREETS)}.")
    return facts


def flare_up_in_brief(flare_up: Row) -> str:
    """A row of `flare_ups` in a sentence or two, for a car's page."""
    return " ".join([f"{readable_label(flare_up['offence'])}: {_count(flare_up)}.", *_times(flare_up)])


def _count(flare_up: Row) -> str:
    """Such as "7 incidents from 7 to 23 Sep"."""
    first, last, incidents = flare_up["first_day"], flare_up["last_day"], flare_up["incidents"]
    start = first.day if first.month == last.month else short_day(first)
    return f"{incidents} incidents {'on' if first == last else f'from {start} to'} {short_day(last)}"


def usual_count(value: float) -> str:
    """A usual count, to one decimal place if it is under ten."""
    return number(value, 1 if value < 9.95 else 0)


def _other_blocks(flare_up: Row) -> list[str]:
    """The flare-up's blocks on streets that its label does not name, as one range for each street."""
    streets: dict[str, list[str]] = {}
    for name in flare_up["blocks"]:
        block, _, street = name.rpartition(" block of ")
        streets.setdefault(street, []).extend(filter(None, [block]))
    names = []
    for street, blocks in streets.items():
        blocks.sort(key=lambda block: int(block) if block.isdigit() else 0)
        if flare_up["label"].endswith(street):
            continue
        if len(blocks) > 1:
            names.append(f"{blocks[0]} to {blocks[-1]} blocks of {street}")
        else:
            names.append(f"{blocks[0]} block of {street}" if blocks else street)
    return names


def _times(flare_up: Row) -> list[str]:
    parts = []
    if weekdays := flare_up["weekdays"]:
        parts.append(f"on {join_with_and([f'{calendar.day_name[day]}s' for day in weekdays])}")
    if flare_up["peak_start_hour"] is not None:
        parts.append(f"from {hours(flare_up['peak_start_hour'], flare_up['peak_end_hour'])}")
    return [f"Mostly {' '.join(parts)}."] if parts else []
