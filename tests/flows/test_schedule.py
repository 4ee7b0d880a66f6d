import asyncio
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from crimeforecast.config.schedule import Schedule
from crimeforecast.errors import InputError
from crimeforecast.flows.areas import load_areas, prefect_name
from crimeforecast.store import open_state
from tests.support.operations import write_city


def test_times_become_cron_lines():
    schedule = Schedule(nightly=time(2, 5), annual="7-1 23:00")
    assert (schedule.nightly.cron, schedule.annual.cron) == ("5 2 * * *", "0 23 1 7 *")
    assert Schedule.model_validate_json(schedule.model_dump_json(exclude_none=True)) == schedule


@pytest.mark.parametrize(
    "table",
    [
        {"nightly": "25:00"},
        {"nightly": "3pm"},
        {"annual": "02-29 05:00"},
        {"annual": "15-01 05:00"},
        {"dask": "tcp://user:password@scheduler:8786"},
        {"dask_runs": "everything"},
    ],
)
def test_a_wrong_schedule_is_refused(table):
    with pytest.raises(ValidationError):
        Schedule(**table)


@pytest.mark.parametrize("zone", ["America/Chicago", "Europe/London", "Australia/Lord_Howe"])
@pytest.mark.parametrize("at", ["01:30", "02:00", "02:15", "03:30"])
def test_a_clock_change_gives_neither_two_runs_nor_none(zone, at):
    from prefect.server.schemas.schedules import CronSchedule

    nightly, start = Schedule(nightly=at).nightly, datetime(2027, 1, 1, tzinfo=ZoneInfo(zone))
    fired = asyncio.run(CronSchedule(cron=nightly.cron, timezone=zone).get_dates(n=365, start=start))
    assert [moment.date() for moment in fired] == [start.date() + timedelta(day) for day in range(365)]
    moments = [datetime.fromtimestamp(moment.timestamp(), UTC) for moment in fired]
    assert [nightly.latest(moment, zone) for moment in moments] == moments
    assert [nightly.latest(moment - timedelta(seconds=1), zone) for moment in moments[1:]] == moments[:-1]


def test_a_wrong_configuration_stops_no_other_area(tmp_path):
    paths = [write_city(tmp_path / "north"), tmp_path / "missing.toml", write_city(tmp_path / "south")]
    north, south = load_areas(paths, None)
    assert prefect_name(north) != prefect_name(south)
    with pytest.raises(InputError, match=r"missing\.toml"):
        load_areas([tmp_path / "missing.toml"], None)
    with pytest.raises(InputError, match="would both write to"):
        load_areas(paths, tmp_path / "out")


def test_adding_or_removing_an_area_moves_no_history(tmp_path):
    north = write_city(tmp_path).rename(tmp_path / "north.toml")
    south = write_city(tmp_path).rename(tmp_path / "south.toml")
    with open_state(tmp_path / "out" / "north"):
        pass
    for paths in ([north], [north, south]):
        assert load_areas(paths, tmp_path / "out")[0].out == tmp_path / "out" / "north"
    with pytest.raises(InputError, match="one area's output folder"):
        load_areas([north, south], tmp_path / "out" / "north")
