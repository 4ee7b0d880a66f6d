"""The weekly sheet: recent counts by category against earlier periods, for the area and each district.

`sheets` arranges the rows of `weekly_sheet`. The page here, the mail and the workbook all show those.
"""

from dataclasses import dataclass
from datetime import date
from itertools import product

from crimeforecast.config.offences import ALL_CRIME, CATEGORIES, NO_CRIMES
from crimeforecast.report.formats import change, counted, number, percent, sentence_case
from crimeforecast.report.names import district_title, natural_sort
from crimeforecast.report.pages.navigation import site
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.weekly_breakdown import Breakdown
from crimeforecast.report.text.alerts import alerts
from crimeforecast.report.text.data_warnings import plain_warnings
from crimeforecast.report.text.visits import patrol_weeks
from crimeforecast.store.database import Row, Store

SPANS = {
    "7 days": "Last 7 days",
    "28 days": "Last 28 days",
    "month": "Last month",
    "year so far": "Year so far",
}
MARKS = {"up": " ▲", "down": " ▼"}
WATCH_MARKS = {"up": " △", "down": " ▽"}
COMPARISONS = ("before", "last_year")
KEY = (
    "“Before” is the same length of time just before. "
    "▲ and ▼ mark a change beyond the usual ups and downs. Incidents with no position are counted too. "
    "A figure after “≈” allows for reports still to come and for gaps in the data, and changes go by it."
)
MAIL_KEY = (
    "Changes are on the period before, and for the year on last year. They allow for late reports and gaps. "
    "▲ and ▼ are beyond the usual ups and downs. △ and ▽ are worth watching, though chance alone puts "
    "them on up to one change in twenty."
)
MOST_NAMED = 3
# A change from a lower count gets a percentage only if it is marked: 1 to 2 would be "+100%".
FEWEST_FOR_A_PERCENTAGE = 10
_TITLES = {ALL_CRIME: "all crime"} | {
    name: title for name, title in CATEGORIES.items() if name not in NO_CRIMES
}
_TITLES |= {name: CATEGORIES[name] for name in NO_CRIMES}


@dataclass(frozen=True)
class Sheet:
    """One district's figures, or the whole area's."""

    place: str
    spans: dict[str, list[Row]]  # shortest first; in each, all crime comes first

    @property
    def end(self) -> date:
        return self._total["period_end"]

    @property
    def headline(self) -> str:
        total, when = self._total, f"the {SPANS[self._total['span']].lower()}"
        if total["incidents"] is None:
            return f"The data does not cover {when} in {self.place}"
        return f"{counted(total['incidents'], 'crime')} recorded in {self.place} in {when}"

    @property
    def standing_out(self) -> str:
        """A few sentences on the changes that are beyond noise, and those worth watching."""
        marked, watched = self.changes(watched=False), self.changes(watched=True)
        if not any(row["verdict_on_before"] for row in next(iter(self.spans.values()))) and not marked:
            return "There is too little to compare it with."
        sentences = [change_words(*each) for each in marked[:MOST_NAMED]]
        if more := len(marked[MOST_NAMED:]):
            sentences.append(f"{counted(more, 'more is', 'more are')} marked.")
        if not marked:
            sentences.append("No change is beyond the usual ups and downs.")
        if watched:
            named = (f"{row['title'].lower()} {_direction(row, comparison)}" for row, comparison in watched)
            sentences.append(f"Worth watching: {', '.join(named)}.")
        if likely := self._total["likely"]:
            span = SPANS[self._total["span"]].lower()
            sentences.append(f"The data for the {span} is incomplete: the full count is about {likely:,.0f}.")
        return " ".join(sentences)

    def changes(self, *, watched: bool) -> list[tuple[Row, str]]:
        """The changes that are beyond noise or, with `watched`, the other ones that are worth watching.

        Each is a row and the period that it is compared with: "before" or "last_year". Rises come first, and
        a category appears once, for its shortest span.
        """
        rows = [row for rows in self.spans.values() for row in rows if row["category"] not in NO_CRIMES]
        found: dict[str, tuple[Row, str]] = {}
        for direction, row, comparison in product(MARKS, rows, COMPARISONS):
            is_chosen = row[f"watch_on_{comparison}"] if watched else row[f"verdict_on_{comparison}"] in MARKS
            if is_chosen and _direction(row, comparison) == direction:
                found.setdefault(row["category"], (row, comparison))
        already = {row["category"] for row, _ in self.changes(watched=False)} if watched else set()
        return [change for category, change in found.items() if category not in already]

    @property
    def span_titles(self) -> list[str]:
        return [SPANS[span] for span in self.spans]

    @property
    def crimes(self) -> list[tuple[Row, ...]]:
        """For each category of crime, its row in each span."""
        lines = zip(*self.spans.values(), strict=True)
        return [line for line in lines if line[0]["category"] not in NO_CRIMES]

    @property
    def _total(self) -> Row:
        return next(iter(self.spans.values()))[0]


def sheets(store: Store, **only: str | None) -> dict[str | None, Sheet]:
    """The sheets by district, beginning with the whole area's under None. `only` filters `weekly_sheet`."""
    rows = store.records("weekly_sheet", **only)
    rows.sort(key=lambda row: (list(SPANS).index(row["span"]), list(_TITLES).index(row["category"])))
    names = {row["district"] for row in rows}
    found: dict[str | None, Sheet] = (
        {None: Sheet(store.records("area")[0]["name"], {})} if None in names else {}
    )
    found |= {name: Sheet(district_title(name), {}) for name in natural_sort(names - {None})}
    for row in rows:
        sheet = found[row["district"]]
        sheet.spans.setdefault(row["span"], []).append(_shown(row) | {"place": sheet.place})
    return found


def weekly_page(store: Store, by_district: dict[str | None, Sheet], workbook: str | None) -> str:
    """The page's HTML. `workbook` is the name of the Excel file to link to, if there is one."""
    area, *districts = by_district.values()
    totals = {
        span: [row for sheet in districts for row in sheet.spans[span] if row["category"] == ALL_CRIME]
        for span in area.spans
    }
    year = [row["incidents"] or 0 for row in (area.spans["year so far"][0], *totals["year so far"])]
    return render(
        "weekly.html.j2",
        site=site(store),
        warnings=plain_warnings(store),
        area=area,
        districts=districts,
        by_district=totals,
        without_district=max(year[0] - sum(year[1:]), 0),
        alerts=all_alerts(store),
        patrols=patrol_weeks(store),
        titles=SPANS,
        key=KEY,
        watch_key=watch_key(store),
        breakdown=Breakdown(store),
        change_words=change_words,
        counts_words=counts_words,
        workbook=workbook,
    )


def watch_key(store: Store) -> str:
    """A note on what △ and ▽ mean, and how many of them chance alone would put on this sheet."""
    pairs = list(product(store.records("weekly_sheet"), COMPARISONS))
    compared = sum(row[f"verdict_on_{comparison}"] is not None for row, comparison in pairs)
    watched = sum(bool(row[f"watch_on_{comparison}"]) for row, comparison in pairs)
    return (
        "△ and ▽ mark a smaller change that is worth watching. Chance alone puts that mark on up to one "
        f"change in twenty: here it is on {number(watched)} of {number(compared)}, where chance could give "
        f"{number(compared / 20)}."
    )


def all_alerts(store: Store) -> list[tuple[str, str]]:
    """Each forecast's alerts, with its title."""
    forecasts = sorted({row["forecast"] for row in store.records("alerts")})
    return [(site(store).title(name), alert) for name in forecasts for alert in alerts(store, name)]


def _shown(row: Row) -> Row:
    """A row of `weekly_sheet` with the title, style and marks that it is shown with."""
    category = row["category"]
    return row | {
        "title": sentence_case(_TITLES[category]),
        "style": "strong" if category == ALL_CRIME else "apart" if category in NO_CRIMES else "",
        "likely": _likely(row["incidents"], row["estimate"]),
        **{f"likely_{name}": _likely(row[name], row[f"{name}_estimate"]) for name in ("before", "last_year")},
        **{f"against_{comparison}": _marked(row, comparison) for comparison in ("before", "last_year")},
    }


def _likely(seen: int | None, estimate: float | None) -> float | None:
    """The estimate of the complete count, where it differs from the count so far."""
    return None if seen is None or estimate == seen else estimate


def _marked(row: Row, comparison: str) -> str:
    """Such as "+31% ▲"."""
    share, mark = row[f"change_on_{comparison}"], MARKS.get(row[f"verdict_on_{comparison}"], "")
    if row[f"watch_on_{comparison}"]:
        mark = WATCH_MARKS[_direction(row, comparison)]
    show_share = share is not None and (mark or row[comparison] >= FEWEST_FOR_A_PERCENTAGE)
    return f"{change(share) if show_share else ''}{mark}".strip()


def _direction(row: Row, comparison: str) -> str:
    """Whether the change is "up" or "down". A rise from zero has no percentage, and is "up"."""
    return "down" if (row[f"change_on_{comparison}"] or 0) < 0 else "up"


def counts_words(row: Row, comparison: str) -> str:
    """Such as "From 367 to 442.", with the estimates on which the percentage rests if they differ."""
    seen, likely = (
        f"{number(row[then])} to {number(row[now])}"
        for then, now in ((comparison, "incidents"), (f"{comparison}_estimate", "estimate"))
    )
    allowing = "" if likely == seen else f", or {likely} allowing for late reports and gaps"
    return f"From {seen}{allowing}."


def change_words(row: Row, comparison: str) -> str:
    """Such as "Burglary: up 31% on last year (last 28 days)", with a full stop."""
    share = row[f"change_on_{comparison}"]
    size = "" if share is None else f" {percent(abs(share), 0)}"
    against = "last year" if comparison == "last_year" else f"the {row['span']} before"
    return f"{row['title']}: {_direction(row, comparison)}{size} on {against} ({SPANS[row['span']].lower()})."
