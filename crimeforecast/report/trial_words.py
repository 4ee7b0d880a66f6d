"""A trial in plain words, for the terminal and for its page."""

from dataclasses import dataclass
from datetime import date

from crimeforecast.report.formats import counted, day, last_day, number, percent, period
from crimeforecast.store.database import Row, Store

CALLS = "Calls are answered everywhere, always."


def promise(trial: Row) -> list[str]:
    """What it could detect. The row is of `trial_designs`, with counts of hotspots and neighbourhoods."""
    drop, weeks = percent(trial["planned_drop"], 0), trial["weeks_needed"]
    places = counted(trial["neighbourhoods"], "separate place")
    return [
        f"{counted(trial['hotspots'], 'hotspot')} of list {trial['list_id']}, in {places}, randomised by "
        f"{trial['unit']}, {period(trial['period_start'], trial['period_end'])}.",
        _detectable(trial),
        f"It has a {percent(min(trial['power'], 0.99), 0)} chance of finding a drop of {drop}. "
        + (
            f"Four in five would take {counted(weeks, 'week')}."
            if weeks
            else "Even two years would not make that four in five. List more hotspots or offences."
        ),
    ]


def early_end(trial: Row) -> str:
    reason = trial["ended_because"] or ""
    reason += "." * reason[-1:].isalnum()
    return f"Trial {trial['trial_id']} was ended early, on {day(trial['ended_on'])}. {reason}".strip()


@dataclass(frozen=True)
class Account:
    """Where a trial stands. Plain text, not yet escaped."""

    trial: Row  # of `trials`
    results: dict[str, Row]  # by measure; empty before the end
    data_until: date

    @classmethod
    def of(cls, store: Store, trial: Row, data_until: date) -> "Account":
        results = store.records("trial_results", trial_id=trial["trial_id"])
        return cls(trial, {row["measure"]: row for row in results}, data_until)

    @property
    def days(self) -> int:
        return (self.trial["runs_until"] - self.trial["period_start"]).days

    @property
    def days_done(self) -> int:
        return (
            self.days
            if self.results
            else min(max((self.data_until - self.trial["period_start"]).days, 0), self.days)
        )

    @property
    def status(self) -> str:
        if self.trial["ended_on"]:
            return "ended_early" if self.days else "cancelled"
        return "finished" if self.days_done == self.days else "running"

    @property
    def measure(self) -> str:
        """What was tried, as the subject of a sentence."""
        return "extra patrols" if self.trial["unit"] == "days" else "the measure"

    @property
    def sides(self) -> tuple[str, str]:
        if self.trial["unit"] == "days":
            return "on patrol days", "on the other days"
        return "in the treated places", "in the places paired with them"

    @property
    def headline(self) -> str:
        if not self.days:
            return "The trial was called off before it began."
        if not self.results:
            waiting = "The trial is over, and its result has not been worked out yet."
            return waiting if self.days_done == self.days else "No verdict yet."
        found, measure = self.results["incidents"], self.measure
        if found["verdict"] == "fell":
            return f"{measure.capitalize()} cut incidents by about {percent(-found['relative_change'], 0)}."
        if found["verdict"] == "rose":
            return f"More incidents were recorded with {measure}."
        return f"No clear effect of {measure}."

    @property
    def findings(self) -> list[str]:
        if not self.days:
            return []
        if not self.results:
            return [
                f"The data covers {number(self.days_done)} of its {counted(self.days, 'day')}. The result "
                f"comes once, when the data reaches {last_day(self.trial['runs_until'])}, because looking "
                "along the way makes false findings."
                if self.days_done < self.days
                else "`crimeforecast trial result` does that."
            ]
        found = self.results["incidents"]
        if found["p_value"] is None:
            return ["There were no incidents to compare on days that the data covers."]
        said = [
            f"There were {number(found['with_patrols'])} incidents {self.sides[0]}, and "
            f"{number(found['without_patrols'])} {self.sides[1]}. Like for like, that is {_amount(found)}."
        ]
        if found["verdict"] == "fell":
            said.append(
                f"About {counted(round(found['prevented']), 'incident was', 'incidents were')} prevented, "
                f"and very likely {number(found['prevented_low'])} to {number(found['prevented_high'])}."
            )
        elif found["verdict"] == "rose":
            said.append(
                "That is more than chance explains. More officers can mean more reports of the same crime."
            )
        else:
            said.append(
                "Chance alone could explain that, so the trial shows neither that it works nor that it fails."
            )
        return said + [
            _SECONDARY[name](self.results[name], found) for name in _SECONDARY if name in self.results
        ]

    @property
    def caveats(self) -> list[str]:
        said = [early_end(self.trial)] if self.trial["ended_on"] else []
        if said and self.results:
            said.append("A shorter trial sees less, and one stopped because of how it was going can mislead.")
        return said + (self.results["incidents"]["notes"] if self.results else [])

    @property
    def detectable(self) -> str:
        return _detectable(self.trial)


def _detectable(trial: Row) -> str:
    if trial["detectable_drop"] is None:
        return "There are too few incidents for any drop to be found reliably."
    return f"A drop of {percent(trial['detectable_drop'], 0)} would be found four times in five."


def _amount(row: Row, less: str = "fewer") -> str:
    def words(change: float | None) -> str:
        if change is None:
            return "many times more"
        return f"{percent(abs(change), 0)} {less if change < 0 else 'more'}"

    return (
        f"{words(row['relative_change'])} (95% interval: {words(row['ci_low'])} to {words(row['ci_high'])})"
    )


def _harm(row: Row, _incidents: Row) -> str:
    said = {"fell": "Harm fell", "rose": "Harm rose", "unclear": "Harm shows no clear change"}[row["verdict"]]
    return f"{said}: {_amount(row, 'less')}."


def _ring(row: Row, incidents: Row) -> str:
    fell = incidents["verdict"] == "fell"
    said = {
        "fell": "The streets around had fewer" + fell * ", as if the benefit spread",
        "rose": "The streets around had more" + fell * ", as if crime moved there",
        "unclear": "The streets around show no clear change",
    }[row["verdict"]]
    return f"{said}: {_amount(row)}."


def _next_day(row: Row, _incidents: Row) -> str:
    said = {
        "fell": "The day after a patrol had fewer",
        "rose": "The day after a patrol had more",
        "unclear": "The day after a patrol shows no clear change",
    }[row["verdict"]]
    return f"{said}: {_amount(row)}."


_SECONDARY = {"harm": _harm, "ring": _ring, "next_day": _next_day}
