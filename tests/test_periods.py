from datetime import date
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crimeforecast.periods import MONTH, YEAR, Duration, Period

HORIZONS = ["1 week", "4 weeks", "1 month", "1 quarter", "6 months", "1 year", "10 days"]


@pytest.mark.parametrize(
    ("text", "shown", "per_year"),
    [
        ("a week", "1 week", 52),
        ("Four Weeks", "4 weeks", 13),
        ("3 months", "1 quarter", 4),
        ("year", "1 year", 1),
    ],
)
def test_durations_are_read_as_people_write_them(text, shown, per_year):
    assert (str(Duration.parse(text)), Duration.parse(text).per_year) == (shown, per_year)


@pytest.mark.parametrize("text", ["0 weeks", "-1 year", "1.5 months", "soon", ""])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="no length of time"):
        Duration.parse(text)


def test_months_end_where_the_calendar_does():
    assert MONTH.shift(date(2020, 1, 31)) == date(2020, 2, 29)
    assert YEAR.shift(date(2020, 2, 29), -1) == date(2019, 2, 28)


def test_calendar_periods_end_by_the_as_of_date():
    assert YEAR.calendar_periods(date(2020, 3, 5), 1) == [Period(date(2019, 1, 1), date(2020, 1, 1))]
    assert Duration(days=7).calendar_periods(date(2020, 3, 5), 1) == [
        Period(date(2020, 2, 24), date(2020, 3, 2))
    ]


@given(st.sampled_from(HORIZONS), st.dates(date(1990, 1, 1), date(2040, 1, 1)))
def test_periods_tile_time(text, day):
    horizon = Duration.parse(text)
    for periods in (horizon.before(day, 5), horizon.calendar_periods(day, 5)):
        assert all(first.end == second.start for first, second in pairwise(periods))
        assert periods[-1].end <= day < horizon.shift(periods[-1].end)
