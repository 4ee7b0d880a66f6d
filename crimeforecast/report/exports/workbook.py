"""The weekly sheet as an Excel file: one row for each district and category, ready to filter.

Further tabs hold the counts by offence label, the patrols if there are any, and the alerts and notes.
"""

from datetime import datetime, time
from io import BytesIO
from itertools import chain

import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from crimeforecast.report.formats import last_day, period
from crimeforecast.report.grouping import grouped
from crimeforecast.report.pages.navigation import site
from crimeforecast.report.pages.weekly_sheet import KEY, SPANS, Sheet, all_alerts, watch_key
from crimeforecast.report.text.data_warnings import plain_warnings
from crimeforecast.report.text.visits import PatrolWeek, patrol_weeks
from crimeforecast.store.database import Row, Store

HEADER_ROW = 4
LABELS = ("District", "Category")
KEY_COLUMNS = ("district", "category", "span")
PATROL_COLUMNS = {
    "forecast": "Forecast",
    "district": "District",
    "rank": "Rank",
    "label": "Hotspot",
    "visits": "Stops",
    "minutes": "Minutes",
    "known_days": "Days known",
    "minutes_28": "Minutes in 28 days",
}
COLOURS = {"up": "#b8400f", "down": "#1d5a8a"}


def workbook(store: Store, by_district: dict[str | None, Sheet]) -> bytes:
    """The contents of `weekly.xlsx`. `by_district` is what `weekly_sheet.sheets` returns."""
    file, sheets, area, header = BytesIO(), list(by_district.values()), by_district[None], site(store)
    # The file is passed on without the pages, so it must carry the warnings itself.
    remarks = (
        (["Simulated city."] if header.area["simulated"] else [])
        + (["Replay."] if header.replay else [])
        + plain_warnings(store)
    )
    # A label from the data that looks like a formula or a link stays text.
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as book:
        book.set_properties({"created": datetime.combine(area.end, time())})
        page = book.add_worksheet("Weekly sheet")
        page.write(
            0, 0, f"{area.place}, up to {last_day(area.end)}", book.add_format({"bold": True, "size": 14})
        )
        page.write(1, 0, " ".join(remarks))
        _write_figures(book, page, sheets)
        _write_labels(book, store, by_district)
        if weeks := patrol_weeks(store):
            _write_patrols(book, weeks)
        notes = book.add_worksheet("Alerts and notes")
        notes.set_column(0, 0, 120, book.add_format({"text_wrap": True}))
        lines = [f"{subject}: {alert}" for subject, alert in all_alerts(store)] or ["There are no alerts."]
        key = KEY.replace("▲ and ▼", "“up” and “down”").replace("A figure after “≈”", "An estimate")
        notes.write_column(
            0, 0, [*lines, "", *remarks, key, watch_key(store).replace("△ and ▽ mark", "“watch” marks")]
        )
    return file.getvalue()


def _write_figures(book: xlsxwriter.Workbook, page: Worksheet, sheets: list[Sheet]) -> None:
    """Writes the main tab, with a block of columns for each span, such as the last 7 days.

    The blocks share their lines, so every span must have the same districts and categories in the same order.
    """
    heading = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"})
    bold, count = book.add_format({"bold": True}), book.add_format({"num_format": "#,##0"})
    share = book.add_format({"num_format": "+0%;-0%;0%"})
    marks = {
        verdict: book.add_format({"bold": True, "font_color": colour}) for verdict, colour in COLOURS.items()
    }

    page.write_row(HEADER_ROW, 0, LABELS, heading)
    first = len(LABELS)
    for span, [total, *_] in sheets[0].spans.items():
        columns = _columns(total)
        page.write(
            HEADER_ROW - 1,
            first,
            f"{SPANS[span]}: {period(total['period_start'], total['period_end'])}",
            bold,
        )
        page.write_row(HEADER_ROW, first, list(columns.values()), heading)
        rows = [row for sheet in sheets for row in sheet.spans[span]]
        for line, row in enumerate(rows, HEADER_ROW + 1):
            page.write_row(line, 0, [row["place"], row["title"]], bold if row["style"] == "strong" else None)
            for column, key in enumerate(columns, first):
                if not key.startswith("verdict"):
                    page.write(line, column, row[key], share if key.startswith("change") else count)
                elif row[key] in marks:
                    page.write(line, column, row[key], marks[row[key]])
                elif row[key.replace("verdict", "watch")]:
                    page.write(line, column, "watch")
        first += len(columns)
    page.set_column(0, len(LABELS) - 1, 24)
    page.set_column(len(LABELS), first - 1, 11)
    page.autofilter(HEADER_ROW, 0, HEADER_ROW + len(rows), first - 1)
    page.freeze_panes(HEADER_ROW + 1, len(LABELS))
    page.set_landscape()
    page.fit_to_pages(1, 0)
    page.repeat_rows(HEADER_ROW - 1, HEADER_ROW)


def _write_labels(book: xlsxwriter.Workbook, store: Store, by_district: dict[str | None, Sheet]) -> None:
    page, labels = book.add_worksheet("By label"), grouped(store.records("weekly_labels"), *KEY_COLUMNS)
    headings = [*LABELS, "Span", "Label", "Incidents", "Period before", "Last year"]
    page.write_row(0, 0, headings, book.add_format({"bold": True, "bottom": 1}))
    lines = [
        [
            row["place"],
            row["title"],
            row["span"],
            label["label"],
            label["incidents"],
            label["before"],
            label["last_year"],
        ]
        for sheet in by_district.values()
        for row in chain.from_iterable(sheet.spans.values())
        for label in labels.get(tuple(row[name] for name in KEY_COLUMNS), [])
    ]
    for line, cells in enumerate(lines, 1):
        page.write_row(line, 0, cells)
    page.set_column(0, len(headings) - 1, 20)
    page.autofilter(0, 0, len(lines), len(headings) - 1)
    page.freeze_panes(1, 0)


def _write_patrols(book: xlsxwriter.Workbook, weeks: list[PatrolWeek]) -> None:
    page = book.add_worksheet("Patrols")
    page.write(0, 0, f"Patrols at the hotspots, {weeks[0].period}. A blank is unknown.")
    page.write_row(1, 0, list(PATROL_COLUMNS.values()), book.add_format({"bold": True, "bottom": 1}))
    rows = [[row[name] for name in PATROL_COLUMNS] for week in weeks for row in week.hotspots]
    for line, row in enumerate(rows, 2):
        page.write_row(line, 0, [round(cell) if isinstance(cell, float) else cell for cell in row])
    page.set_column(0, len(PATROL_COLUMNS) - 1, 20)
    page.autofilter(1, 0, 1 + len(rows), len(PATROL_COLUMNS) - 1)


def _columns(row: Row) -> dict[str, str]:
    """The columns of `weekly_sheet` that the row's span has, each with its heading."""
    columns = {"incidents": row["span"].capitalize(), "estimate": "Estimate when complete"}
    for comparison, title in (("before", "Period before"), ("last_year", "Last year")):
        if row[f"{comparison}_start"]:
            columns |= {
                comparison: title,
                f"{comparison}_estimate": "Its estimate",
                f"change_on_{comparison}": "Change",
                f"verdict_on_{comparison}": "Beyond noise",
            }
    return columns
