"""What happens at a place or in a flare-up, and when, for an officer or the morning's reader."""

import calendar
from datetime import date

from crimeforecast.report.formats import amount, hours, unshouted
from crimeforecast.store.database import Row

MOST_OFFENCES, MOST_BLOCKS = 2, 4


def what_happens(place: Row) -> str | None:
    """From its commonest `offences` and its peak hours; None if neither is known."""
    offences = " · ".join(map(unshouted, (place["offences"] or [])[:MOST_OFFENCES]))
    peak = place["peak_start_hour"]
    busiest = "" if peak is None else f"Busiest {hours(peak, place['peak_end_hour'])}"
    return " ".join(f"{part}." for part in (offences, busiest) if part) or None


def flare_up_facts(flare_up: Row) -> list[str]:
    """Sentences on a row of `flare_ups`: how many and on which days, at which times, and on which blocks."""
    usual = f"about {amount(flare_up['usual'])}" if flare_up["usual"] >= 0.1 else "next to none"
    facts = [f"{flare_up['incidents']} {_days(flare_up)}, where {usual} would be usual.", *_times(flare_up)]
    blocks, more = flare_up["blocks"][:MOST_BLOCKS], len(flare_up["blocks"]) - MOST_BLOCKS
    if len(blocks) > 1:
        facts.append(
            f"Blocks: {'; '.join(blocks).replace(' block of ', ' ')}{f'; and {more} more' * (more > 0)}."
        )
    return facts


def flare_up_in_brief(flare_up: Row) -> str:
    """For a car's page."""
    return " ".join(
        [f"{unshouted(flare_up['offence'])}: {flare_up['incidents']} {_days(flare_up)}.", *_times(flare_up)]
    )


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"


def in_words(names: list[str]) -> str:
    """Such as "day, evening and night"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _days(flare_up: Row) -> str:
    first, last = flare_up["first_day"], flare_up["last_day"]
    if first == last:
        return f"on {short_day(last)}"
    return f"from {first.day if first.month == last.month else short_day(first)} to {short_day(last)}"


def _times(flare_up: Row) -> list[str]:
    parts = []
    if weekdays := flare_up["weekdays"]:
        parts.append(f"on {in_words([f'{calendar.day_name[day]}s' for day in weekdays])}")
    if flare_up["peak_start_hour"] is not None:
        parts.append(f"from {hours(flare_up['peak_start_hour'], flare_up['peak_end_hour'])}")
    return [f"Mostly {' '.join(parts)}."] if parts else []
