"""What a briefing says first, in plain words. Pages and mail both use these sentences."""

from collections import Counter
from dataclasses import dataclass

from crimeforecast.errors import is_trouble
from crimeforecast.report.beside_list import kept_off_note, places_below, shown_hotspots
from crimeforecast.report.formats import (
    amount,
    counted,
    day,
    last_day,
    number,
    percent,
    period,
    sentence_case,
    words,
)
from crimeforecast.report.harm import harm_notes
from crimeforecast.report.rota import Rota, rota
from crimeforecast.report.site import district_title
from crimeforecast.store.database import Row, Store


@dataclass(frozen=True)
class Lead:
    """Plain text, not yet escaped. `warnings` are shown before everything else."""

    place: str  # "St. Louis", or "District 4"
    subject: str  # "Assault"
    period: str  # "2019"
    headline: str
    where: str
    expect: str
    change: str
    record: str
    notes: list[str]  # why the list is short or made of cells, what is counted, and what is never listed
    warnings: list[str]
    alerts: list[str]
    rota: Rota
    figures: Row  # the row of `briefing_headlines` behind the sentences


def within(district: str | None) -> dict[str, str]:
    """A filter for `Store.records` that keeps one district's rows, or all."""
    return {} if district is None else {"district": district}


def lead(store: Store, forecast: str, district: str | None = None) -> Lead:
    [area] = store.records("area")
    [summary] = store.records("forecast_summary", forecast=forecast)
    [figures] = store.records("briefing_headlines", forecast=forecast, district=district)
    [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
    hotspots = store.records("hotspots", forecast=forecast, **within(district))
    place = area["name"] if district is None else district_title(district)
    notes = [*harm_notes(store, forecast), *filter(None, [issued["note"]])]
    notes += filter(None, [summary["counted"]])
    if excluded := sorted({row["name"] for row in store.records("exclusions", forecast=forecast)}):
        notes.append(f"Never listed, by request: {', '.join(excluded)}.")
    notes += filter(None, [kept_off_note(store, forecast, district)])
    return Lead(
        place=place,
        subject=sentence_case(words(forecast)),
        period=period(figures["period_start"], figures["period_end"]),
        headline=_headline(figures, place),
        where=_where(hotspots) if hotspots else _where_else(store, forecast, district, area["name"]),
        expect=_expect(figures, place),
        change=_change(figures),
        record=_record(figures, None if district is None else area["name"]),
        notes=notes,
        warnings=[*filter(None, [summary["unplaced"]]), *data_warnings(store)],
        alerts=[_alert(row) for row in _alerts_for(store, forecast, district)],
        rota=rota(store, forecast, shown_hotspots(store, forecast, district)),
        figures=figures,
    )


def data_warnings(store: Store) -> list[str]:
    """Each message once, naming its source. Trouble comes first."""
    return list(
        dict.fromkeys(
            row["message"]
            if (row["source"] or "") in row["message"]
            else f"{row['source']}: {row['message']}"
            for row in sorted(store.records("data_warnings"), key=is_trouble, reverse=True)
        )
    )


def _headline(figures: Row, place: str) -> str:
    if not figures["hotspots"]:
        return f"No hotspot is listed in {place}"
    expected = figures["expected"]
    incidents = (
        "less than one incident" if expected < 0.95 else f"about {counted(round(expected), 'incident')}"
    )
    return (
        f"Expect {incidents} in {counted(figures['hotspots'], 'hotspot')} "
        f"covering {percent(figures['area_share'])} of {place}"
    )


def _where(hotspots: list[Row]) -> str:
    sentence = "Top of the list is " + "; next is ".join(hotspot["label"] for hotspot in hotspots[:2]) + "."
    busiest = Counter(hotspot["district"] for hotspot in hotspots if hotspot["district"]).most_common(2)
    if len(busiest) == 2 and busiest[0][1] > busiest[1][1]:
        sentence += f" {district_title(busiest[0][0])} has the most hotspots ({busiest[0][1]})."
    return sentence


def _where_else(store: Store, forecast: str, district: str | None, area: str) -> str:
    sentences = []
    if below := places_below(store, forecast, district):
        sentences.append(f"Its own best place is {below[0]['label']}, which is below the {area} list.")
    if border := shown_hotspots(store, forecast, district):
        sentences.append(f"On its border is {border[0]['label']}, a hotspot of {border[0]['neighbour']}.")
    return " ".join(sentences) or "The map still shows where incidents are most likely."


def _expect(figures: Row, place: str) -> str:
    whole = f"About {amount(figures['area_expected'])} are expected in all of {place}."
    if not figures["hotspots"]:
        return whole.replace(" are ", " incidents are ", 1)
    if figures["lower"] is None:
        return f"{whole} The hotspots account for {amount(figures['expected'])} of them."
    interval = f"{number(figures['lower'])} to {number(figures['upper'])}"
    return f"The hotspots should see {interval}, nine times in ten. {whole}"


def _change(figures: Row) -> str:
    new, staying, dropped = figures["new"], figures["staying"], figures["dropped"]
    if figures["first_list"]:
        return "This is the first list. The next will show which places are new, staying or dropped."
    if not new and not dropped:
        return "The same places are listed as last time." if staying else "None was listed last time either."
    return (
        f"Since the last list, {counted(new, 'place is', 'places are')} new, "
        f"{counted(staying, 'stays', 'stay')} and {counted(dropped, 'was', 'were')} dropped."
    )


def _record(figures: Row, whole_area: str | None) -> str:
    if figures["record_caught_share"] is None:
        return "No list has been scored yet, so there is no record to judge this one by."
    when, lists = period(figures["record_start"], figures["record_end"]), figures["record_lists"]
    caught = (
        f"{percent(figures['record_caught_share'])} of incidents{f' in {whole_area}' if whole_area else ''}"
    )
    baseline = percent(figures["record_baseline_share"])
    if figures["record_kind"] == "track_record":
        subject = "The list" if lists == 1 else f"The {number(lists)} lists"
        return f"{subject} issued for {when} caught {caught}; plain past counts caught {baseline}."
    return (
        f"In a backtest ({when}), lists made this way caught {caught}; plain past counts caught {baseline}."
    )


def _alerts_for(store: Store, forecast: str, district: str | None) -> list[Row]:
    """A district hears of itself, its neighbourhoods and the whole area. Larger areas come first."""
    rows = store.records("alerts", forecast=forecast)
    rows = [row for row in rows if district in (None, row["district"]) or row["kind"] == "area"]
    return sorted(rows, key=lambda row: (row["kind"], row["p_value"], row["name"]))


def _alert(row: Row) -> str:
    name = district_title(row["name"]) if row["kind"] == "district" else row["name"]
    seen = "fewer than 5" if row["incidents"] is None else number(row["incidents"])
    block = f" One block accounts for most of it: {row['block']}, with {row['block_incidents']}."
    return (
        f"{name} is well {row['direction']} its forecast: {seen} incidents from {day(row['period_start'])} "
        f"to {last_day(row['period_end'])}, against {amount(row['expected'])} expected."
        f"{block if row['block'] else ''}"
    )
