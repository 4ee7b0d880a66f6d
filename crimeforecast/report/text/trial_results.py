"""Sentences on a trial's progress and result, for the terminal and for the trials page."""

from dataclasses import dataclass
from datetime import date
from operator import itemgetter

from crimeforecast.report.formats import counted, day, last_day, number, percent
from crimeforecast.report.text.trial_delivery import change_words, delivery_words
from crimeforecast.report.text.trial_design import LOW_POWER, detectable, size_needed
from crimeforecast.store.database import Row, Store

CALLS_COME_FIRST = "Calls are answered everywhere, always."
WELL_POWERED = 0.8


def early_end(trial: Row) -> str:
    """A sentence on when and why a trial was ended early."""
    reason = trial["ended_because"] or ""
    reason += "." if reason[-1:].isalnum() else ""
    return f"Trial {trial['trial_id']} was ended early, on {day(trial['ended_on'])}. {reason}".strip()


@dataclass(frozen=True)
class TrialSummary:
    """A trial's stored rows, with properties that put its progress and result into words."""

    trial: Row  # its row of `trials`
    results: dict[str, Row]  # its rows of `trial_results`, by measure; empty before the end
    data_until: date
    delivery: Row | None  # its row of `trial_delivery`; None if no visits are stored

    @classmethod
    def of(cls, store: Store, trial: Row, data_until: date) -> "TrialSummary":
        """The summary of a row of `trials`. `data_until` is the day after the last that the data covers."""
        results = store.records("trial_results", trial_id=trial["trial_id"])
        delivery = next(iter(store.records("trial_delivery", trial_id=trial["trial_id"])), None)
        return cls(trial, {row["measure"]: row for row in results}, data_until, delivery)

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
        """The words for the treated and the untreated side."""
        if self.trial["unit"] == "days":
            return "on patrol days", "on the other days"
        return "in the treated places", "in the places paired with them"

    @property
    def too_small(self) -> bool:
        """Whether the result is unclear, and the trial had too little power for its planned drop."""
        found, trial = self.results.get("incidents"), self.trial
        if not found or found["verdict"] != "unclear":
            return False
        still_possible = found["ci_low"] is None or found["ci_low"] <= -trial["planned_drop"]
        return trial["power"] < LOW_POWER or (
            still_possible and (trial["power"] < WELL_POWERED or bool(trial["ended_on"]))
        )

    @property
    def poorly_delivered(self) -> bool:
        """Whether the share of patrol days with a stop is less than 50 points above that of other days."""
        if (
            not self.delivery
            or self.delivery["visited_on_patrol_days"] is None
            or self.trial["unit"] != "days"
        ):
            return False
        return self.delivery["visited_on_patrol_days"] - (self.delivery["visited_on_other_days"] or 0) < 0.5

    @property
    def headline(self) -> str:
        if not self.days:
            return "The trial was called off before it began."
        if not self.results:
            waiting = "The trial is over, and its result has not been worked out yet."
            return waiting if self.days_done == self.days else "No verdict yet."
        found, measure = self.results["incidents"], self.measure
        if self.too_small:
            return f"The trial was too small to tell. No clear effect of {measure} was found."
        if found["verdict"] == "unclear" and self.poorly_delivered:
            return f"No clear effect of {measure}, but the patrols were often not made as assigned."
        if found["verdict"] != "unclear" and self.poorly_delivered and "delivered" not in self.results:
            return f"Incidents {found['verdict']} on patrol days, but cars came as often on others."
        if found["verdict"] == "fell":
            return f"{measure.capitalize()} cut incidents by about {percent(-found['relative_change'], 0)}."
        if found["verdict"] == "rose":
            return f"More incidents were recorded with {measure}."
        return f"No clear effect of {measure}."

    @property
    def findings(self) -> list[str]:
        """The sentences under the headline: the result or, until there is one, the trial's progress."""
        if not self.days:
            return []
        if not self.results:
            return [
                f"The data covers {number(self.days_done)} of its {counted(self.days, 'day')}. The result "
                f"comes once, when the data reaches {last_day(self.trial['runs_until'])}, because looking "
                "along the way makes false findings."
                if self.days_done < self.days
                else "The next run, or `crimeforecast trial result`, does that.",
                *self.delivered * bool(self.days_done or self.delivery),
            ]
        found = self.results["incidents"]
        if found["p_value"] is None:
            return ["There were no incidents to compare on days that the data covers.", *self.delivered]
        text = [
            f"There were {number(found['with_patrols'])} incidents {self.sides[0]}, and "
            f"{number(found['without_patrols'])} {self.sides[1]}. "
            f"Allowing for how busy each side usually is, that is {change_words(found)}."
        ]
        if found["verdict"] == "fell":
            text.append(
                f"About {counted(round(found['prevented']), 'incident was', 'incidents were')} prevented, "
                f"and very likely {number(found['prevented_low'])} to {number(found['prevented_high'])}."
            )
        elif found["verdict"] == "rose":
            text.append(
                "That is more than chance explains. More officers can mean more reports of the same crime."
            )
        else:
            text.append(
                "Chance alone could explain that, so the trial shows neither that it works nor that it fails."
            )
        secondary = [
            _SECONDARY[name](self.results[name], found) for name in _SECONDARY if name in self.results
        ]
        return text + self.delivered + secondary

    @property
    def delivered(self) -> list[str]:
        """Sentences on whether the cars went and, with a result, on the effect of a patrol that was made."""
        return delivery_words(self.trial, self.delivery, self.results, self.sides)

    @property
    def advice(self) -> list[str]:
        """What to do next after an unclear result."""
        if "incidents" not in self.results or self.results["incidents"]["verdict"] != "unclear":
            return []
        text = []
        if self.too_small:
            drop = percent(self.trial["planned_drop"], 0)
            text.append(
                f"Do not conclude that it fails. Run a larger trial, to find a drop of {drop}. "
                f"{size_needed(self.trial)} `trial start --dry-run` tells what a design can find."
            )
        if self.poorly_delivered:
            text.append(
                "Next time enrol only what the cars can serve, with --cars and --minutes, and tell each "
                "shift what it missed."
            )
        elif not self.delivery and self.trial["unit"] == "days":
            text.append(
                "Add [[visits]] for those days, to tell patrols that failed from patrols that never came."
            )
        return text

    @property
    def caveats(self) -> list[str]:
        text = [early_end(self.trial)] if self.trial["ended_on"] else []
        if text and self.results:
            text.append("A shorter trial sees less, and one stopped because of how it was going can mislead.")
        return text + (self.results["incidents"]["notes"] if self.results else [])

    @property
    def detectable(self) -> str:
        return detectable(self.trial)


def finished_trials(store: Store) -> list[TrialSummary]:
    """The trials that have a result, newest first."""
    trials = sorted(store.records("trials"), key=itemgetter("trial_id"), reverse=True)
    return [summary for trial in trials if (summary := TrialSummary.of(store, trial, date.min)).results]


def _harm(row: Row, _incidents: Row) -> str:
    text = {"fell": "Harm fell", "rose": "Harm rose", "unclear": "Harm shows no clear change"}[row["verdict"]]
    return f"{text}: {change_words(row, 'less')}."


def _ring(row: Row, incidents: Row) -> str:
    fell = incidents["verdict"] == "fell"
    text = {
        "fell": "The streets around had fewer" + (", as if the benefit spread" if fell else ""),
        "rose": "The streets around had more" + (", as if crime moved there" if fell else ""),
        "unclear": "The streets around show no clear change",
    }[row["verdict"]]
    return f"{text}: {change_words(row)}."


def _next_day(row: Row, _incidents: Row) -> str:
    text = {
        "fell": "The day after a patrol had fewer",
        "rose": "The day after a patrol had more",
        "unclear": "The day after a patrol shows no clear change",
    }[row["verdict"]]
    return f"{text}: {change_words(row)}."


_SECONDARY = {"harm": _harm, "ring": _ring, "next_day": _next_day}
