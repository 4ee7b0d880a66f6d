from datetime import date, datetime

import numpy as np
import pytest

from crimeforecast.config.shifts import Shifts
from crimeforecast.errors import InputError
from crimeforecast.patrol.clock import shift_day


def test_a_shift_belongs_to_the_day_on_which_it_starts():
    times = np.array(["2024-03-01T07:00", "2024-03-01T22:59:59", "2024-03-02T06:59"], "datetime64[s]")
    assert shift_day(times, Shifts()).tolist() == [date(2024, 3, 1)] * 3
    assert Shifts().span(date(2024, 3, 1), 2) == (datetime(2024, 3, 1, 23), datetime(2024, 3, 2, 7))


def test_shifts_follow_the_clock_whatever_their_order_in_the_file():
    shifts = Shifts.parse({"Late": "18:30", "Early": "6:30"})
    assert shifts.as_table() == {"Early": "06:30", "Late": "18:30"}
    assert shifts.index("late") == 1
    with pytest.raises(InputError, match="Did you mean 'Early'"):
        shifts.index("erly")


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({}, "1 to 6 shifts"),
        ({"day": "7 am"}, "no time of day"),
        ({"a": "07:00", "b": "7:00"}, "same time"),
        ({"a": "07:00", "A": "19:00"}, "same name"),
    ],
)
def test_wrong_shifts_are_refused(table, problem):
    with pytest.raises(ValueError, match=problem):
        Shifts.parse(table)
