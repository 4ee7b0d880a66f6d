import re
from datetime import date
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimeforecast.report import formats
from crimeforecast.report.names import page_name
from crimeforecast.report.pages import charts


@pytest.mark.parametrize(
    ("start", "end", "text"),
    [
        (date(2019, 1, 1), date(2020, 1, 1), "2019"),
        (date(2019, 12, 1), date(2020, 1, 1), "December 2019"),
        (date(2019, 3, 4), date(2019, 3, 11), "4 Mar to 10 Mar 2019"),
        (date(2019, 3, 1), date(2020, 3, 1), "1 Mar 2019 to 29 Feb 2020"),
        (date(2016, 1, 1), date(2019, 1, 1), "2016 to 2018"),
        (date(2019, 3, 4), date(2019, 3, 5), "4 Mar 2019"),
    ],
)
def test_a_period_is_named_by_the_days_it_holds(start, end, text):
    assert formats.period(start, end) == text


def test_numbers_are_no_more_exact_than_they_deserve():
    assert [formats.amount(value) for value in (2467.4, 12.3, 4.26, 0.254, 0)] == [
        "2,467",
        "12",
        "4.3",
        "0.25",
        "0",
    ]
    assert [formats.percent(value) for value in (0.21, 0.013, 0.0004, None)] == ["21%", "1.3%", "0.04%", "–"]
    assert [formats.change(value) for value in (0.21, -0.05, -0.001)] == ["+21%", "−5%", "0%"]


@given(st.text(max_size=300), st.text(max_size=300))
def test_any_two_names_get_different_safe_file_names(first, second):
    names = [page_name("briefing", "assault", name) for name in (first, second)]
    assert all(re.fullmatch(r"briefing-assault-[a-z0-9_.]{1,41}\.html", name) for name in names)
    assert (names[0] == names[1]) == (first == second)


def test_names_that_differ_only_in_case_do_not_share_a_file():
    assert page_name("briefing", "a", "North").lower() != page_name("briefing", "a", "north").lower()


def test_a_point_is_placed_where_the_axes_say():
    chart = ElementTree.fromstring(charts.scatter({"a": ([0, 3, 10], [0, 40, 50])}, "title"))
    ticks = {(text.text, text.get("x"), text.get("y")) for text in chart.iter("text")}
    assert {("10", "100.0%", "100%"), ("40", "-6", "20.00%")} <= ticks
    assert ("30.0%", "20.0%") in {(dot.get("cx"), dot.get("cy")) for dot in chart.iter("circle")}


def test_bars_are_in_proportion_and_labels_stay_text():
    chart = ElementTree.fromstring(charts.bars([("<b>", 4), ("b", 1), ("none", float("nan"))], '"'))
    assert [bar.get("width") for bar in chart.iter("rect")] == ["100.00%", "25.00%"]
    assert [label.text for label in chart.iter("span")] == ["<b>", "b"]


@given(st.lists(st.floats(-1e9, 1e9).map(lambda value: round(value, 4)), min_size=3, max_size=3))
def test_every_mark_lies_inside_its_chart(values):
    lower, estimate, upper = sorted(values)
    chart = charts.intervals([("a", estimate, lower, upper)], "title")
    assert all(-0.01 <= float(x) <= 100.01 for x in re.findall(r'x\d?="([^"]+)%"', chart))


def test_a_label_that_is_a_slug_reads_as_words():
    labels = [
        "theft-from-motor-vehicle",
        "auto_theft",
        "HIT-AND-RUN",
        "Break-in",
        "break-in at a shop",
        "DUI",
    ]
    shown = ["Theft from motor vehicle", "Auto theft", "Hit-and-run", "Break-in", "Break-in at a shop", "DUI"]
    assert [formats.readable_label(label) for label in labels] == shown
