"""Sentences on a trial's design: the drop in crime that it could detect, and the cars that it needs."""

from crimeforecast.report.formats import counted, number, percent, period, sentence_case
from crimeforecast.store.database import Row

ROUGH_BY_PLACES = "By places that chance can be 20 points out, since a few large places decide."
LOW_POWER = 0.5  # below this, a trial is more likely to miss the planned drop than to find it


def design_words(trial: Row) -> list[str]:
    """What `trial start` prints. `trial` is the row that `start_trial` returns."""
    drop, places = percent(trial["planned_drop"], 0), counted(trial["neighbourhoods"], "separate place")
    enrolled = counted(trial["listed"], "hotspot")
    if trial["hotspots"] < trial["listed"]:
        enrolled = f"{number(trial['hotspots'])} of the {enrolled}"
    return [
        *(
            [f"This trial is too small for a drop of {drop}: it would more likely miss one than find it."]
            if trial["power"] < LOW_POWER
            else []
        ),
        f"{enrolled} of list {trial['list_id']}, in {places}, randomised by {trial['unit']}, "
        f"{period(trial['period_start'], trial['period_end'])}.",
        _cars(trial),
        detectable(trial),
        f"It has a {percent(min(trial['power'], 0.99), 0)} chance of finding a drop of {drop}, if the "
        f"patrols are made. {size_needed(trial)}",
        *([ROUGH_BY_PLACES] if trial["unit"] == "places" else []),
    ]


def _cars(trial: Row) -> str:
    needs = (
        f"about {counted(round(trial['listed'] / 2), 'stop')} and {number(trial['minutes_needed'])} minutes "
        f"a day with the driving, by up to {counted(trial['cars_needed'], 'car')} with two hours free"
    )
    if trial["cars"] is None:
        return f"That takes {needs}. If you have less, give --cars and --minutes."
    each = " each" if trial["cars"] > 1 else ""
    cars = f"{counted(trial['cars'], 'car')} a day with {trial['minutes']} minutes{each}"
    if trial["hotspots"] == trial["listed"]:
        return f"{sentence_case(cars)} can serve them all."
    return f"Those are as many as {cars} can serve. The whole list would take {needs}."


def size_needed(trial: Row) -> str:
    """A sentence on how long the trial must run to have 80% power for its planned drop."""
    if trial["weeks_needed"]:
        return f"To find it four times in five would take {counted(trial['weeks_needed'], 'week')}."
    more = "cars, hotspots" if trial["cars"] else "hotspots"
    return f"Even two years would not find it four times in five. That needs more {more} or offences."


def detectable(trial: Row) -> str:
    """A sentence on the smallest drop for which the trial has 80% power."""
    if trial["detectable_drop"] is None:
        return "There are too few incidents for any drop to be found reliably."
    return f"A drop of {percent(trial['detectable_drop'], 0)} would be found four times in five."
