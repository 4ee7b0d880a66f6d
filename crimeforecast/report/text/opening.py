"""The opening of a briefing: its headline, where the hotspots are, what to expect and what has changed.

The briefing's page and its mail both show these sentences.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from crimeforecast.incidents.counted import CORRECTING
from crimeforecast.report.formats import (
    counted,
    last_day,
    number,
    percent,
    period,
    sentence_case,
)
from crimeforecast.report.names import district_title
from crimeforecast.report.pages.navigation import site
from crimeforecast.report.text.alerts import alerts
from crimeforecast.report.text.comparison import comparison_words
from crimeforecast.report.text.data_warnings import plain_warnings
from crimeforecast.report.text.district_lists import kept_off_note, places_below, shown_hotspots
from crimeforecast.report.text.harm import harm_notes
from crimeforecast.report.text.list_changes import Changes
from crimeforecast.report.text.trial_rota import Rota, rota
from crimeforecast.store.database import Row, Store

ALL_REPORTED = 0.98  # once this share of the reports is in, late ones are not mentioned


class Fact(NamedTuple):
    """One of the three boxes under a briefing's headline: its heading, a few large words, and a sentence."""

    topic: str
    claim: str
    detail: str


@dataclass(frozen=True)
class Opening:
    """The sentences that open one briefing, in reading order."""

    warnings: list[str]
    place: str  # "St. Louis", or "District 4"
    subject: str  # "Assault"
    period: str  # "2019"
    headline: str
    where: str  # the first hotspots by name
    rota: Rota
    alerts: list[str]
    facts: list[Fact]
    progress: str | None  # the incidents in the hotspots so far in this period
    notes: list[str]  # how the list was ranked, what is counted, and what is never listed
    figures: Row  # the row of `briefing_headlines` behind the sentences
    changes: Changes


def _district_filter(district: str | None) -> dict[str, str]:
    """A filter for `Store.records` that keeps one district's rows, or all."""
    return {} if district is None else {"district": district}


def briefing_opening(store: Store, forecast: str, district: str | None = None) -> Opening:
    """The opening of a forecast's briefing for a district, or for the whole area if that is None."""
    header = site(store, forecast)
    [summary] = store.records("forecast_summary", forecast=forecast)
    [figures] = store.records("briefing_headlines", forecast=forecast, district=district)
    [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
    hotspots = store.records("hotspots", forecast=forecast, **_district_filter(district))
    area = header.area["name"]
    place = area if district is None else district_title(district)
    excluded = ", ".join(sorted({row["name"] for row in store.records("exclusions", forecast=forecast)}))
    shown = shown_hotspots(store, forecast, district)
    changes = Changes.of(store, forecast, district)
    notes = [
        counted_note(summary),
        issued["note"],
        *harm_notes(store, forecast),
        excluded and f"Never listed, by request: {excluded}.",
        kept_off_note(store, forecast, district),
    ]
    return Opening(
        warnings=[*plain_warnings(store), *filter(None, [summary["unplaced"]])],
        place=place,
        subject=header.title(forecast),
        period=period(figures["period_start"], figures["period_end"]),
        headline=_headline(figures, place),
        where=_where(hotspots, on_border=len(shown) - len(hotspots))
        if hotspots
        else _where_without_hotspots(store, forecast, district, area),
        rota=rota(store, forecast, shown),
        alerts=alerts(store, forecast, district, once_per_block=True),
        facts=[
            _expected_fact(figures, place),
            _change_fact(figures, changes),
            accuracy_fact(store, forecast),
        ],
        progress=_progress(store, issued, area) if shown else None,
        notes=[note for note in notes if note],
        figures=figures,
        changes=changes,
    )


def accuracy_fact(store: Store, forecast: str) -> Fact:
    """How the forecast's list compares with places picked by past counts."""
    quoted = next(iter(store.records("quoted_comparison", forecast=forecast)), None)
    comparisons = store.records("comparisons", forecast=forecast)
    return Fact("How well it works", *comparison_words(quoted, store.records("area")[0]["name"], comparisons))


def counted_note(summary: Row) -> str:
    """The sentence on which offences are counted, without its advice on changing the configuration."""
    return (summary["counted"] or "").removesuffix(CORRECTING)


def _headline(figures: Row, place: str) -> str:
    if not figures["hotspots"]:
        return f"No hotspot is listed in {place}"
    return (
        f"Expect {_about_incidents(figures['expected'])} in {counted(figures['hotspots'], 'hotspot')} "
        f"covering {percent(figures['area_share'])} of {place}"
    )


def _about_incidents(expected: float) -> str:
    return "less than one incident" if expected < 0.95 else f"about {counted(round(expected), 'incident')}"


def _where(hotspots: list[Row], on_border: int) -> str:
    opening = "Its busiest hotspot is " if on_border else "Top of the list is "
    sentence = opening + "; next is ".join(hotspot["label"] for hotspot in hotspots[:2]) + "."
    if on_border:
        sentence += f" {counted(on_border, 'more lies', 'more lie')} on its border."
    busiest = Counter(hotspot["district"] for hotspot in hotspots if hotspot["district"]).most_common(2)
    if len(busiest) == 2 and busiest[0][1] > busiest[1][1]:
        sentence += f" {district_title(busiest[0][0])} has the most hotspots ({busiest[0][1]})."
    return sentence


def _where_without_hotspots(store: Store, forecast: str, district: str | None, area: str) -> str:
    sentences = []
    if below := places_below(store, forecast, district):
        sentences.append(f"Its own best place is {below[0]['label']}, which is below the {area} list.")
    if border := shown_hotspots(store, forecast, district):
        sentences.append(f"On its border is {border[0]['label']}, a hotspot of {border[0]['neighbour']}.")
    return " ".join(sentences) or "The map still shows where incidents are most likely."


def _expected_fact(figures: Row, place: str) -> Fact:
    if not figures["hotspots"]:
        detail = "No one place there has made the list."
    elif figures["lower"] is None:
        share = figures["expected"] / max(figures["area_expected"], 1e-9)
        detail = f"The hotspots should see about {percent(share)} of them."
    else:
        interval = f"{number(figures['lower'])} to {number(figures['upper'])}"
        detail = f"The hotspots should see {interval} of them, nine times in ten."
    return Fact(
        f"Expected in all of {place}", sentence_case(_about_incidents(figures["area_expected"])), detail
    )


def _change_fact(figures: Row, changes: Changes) -> Fact:
    if figures["first_list"]:
        return Fact("What changed", "First list", "The next will show which places are new or dropped.")
    return Fact("What changed", *changes.summary)


def _progress(store: Store, issued: Row, area: str) -> str | None:
    for score in store.records("list_scores", list_id=issued["list_id"]):
        if score["scored_until"] and score["scored_until"] > issued["period_start"]:
            reported = score["reported_share"] or 1
            return (
                f"Up to {last_day(score['scored_until'])}, {number(score['caught'])} of "
                f"{counted(score['incidents'], 'incident')} in {area} fell in the whole list's hotspots."
            ) + (
                f" Reports are still to come: about {percent(reported)} are in."
                if reported < ALL_REPORTED
                else ""
            )
    return None
