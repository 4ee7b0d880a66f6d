"""What is concluded of a feed with one known fault, and the level that follows."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from crimeforecast.errors import InputError
from crimeforecast.features.rates import Bands
from crimeforecast.models.level import forecast_level
from crimeforecast.periods import YEAR, Period
from tests.support.known import DISTRICTS, END, GRID, days_ago, known_of, town_rows, without_positions

ROWS = town_rows()
A_YEAR = 8 * 365


def concluded(known):
    """Each finding's kind and name, and how many weeks ago it began."""
    return [(f.kind, f.name, round((END - f.period.start).days / 7)) for f in known.history.findings]


def next_year(known):
    return forecast_level(known.history, YEAR.starting(END)).expected


def yearly_rates(known):
    rates = Bands(known.history, END, len(GRID)).rate(0, 1)
    return pd.Series(rates).groupby(DISTRICTS).sum().tolist()


@pytest.mark.parametrize(("a_day", "season"), [(0.5, 0.2), (8, 0.2), (8, 0.9), (60, 0.5)])
def test_nothing_is_concluded_of_a_sound_feed(a_day, season):
    for seed in range(3):
        rows = town_rows(a_day, seed=seed, season=season)
        for as_of in (END, days_ago(100), days_ago(250)):
            findings = known_of(rows, as_of=as_of).history.findings
            assert [f.kind for f in findings if f.period.days > 14 or f.kind != "outage"] == []


@pytest.mark.parametrize("days", [70, 154, 399])
def test_a_fall_to_a_fifth_that_lasts_is_the_new_level(days):
    known = known_of(ROWS[(ROWS.age > days) | (ROWS.luck < 0.2)])
    assert concluded(known) == [("new_level", None, days // 7)]
    assert known.history.until == END
    assert next_year(known) == pytest.approx(A_YEAR / 5, rel=0.12)
    assert sum(yearly_rates(known)) == pytest.approx(A_YEAR / 5, rel=0.12)


def test_an_offence_that_fell_while_the_feed_went_on_has_its_new_level_after_two_months():
    rows = town_rows(40)
    known = known_of(rows[(rows.offence != "BURGLARY") | (rows.age > 70) | (rows.luck < 0.2)], "BURGLARY")
    assert concluded(known) == [("new_level", None, 10)]
    assert next_year(known) == pytest.approx(8 * 365 / 5, rel=0.15)


def test_each_of_two_falls_is_a_new_level():
    rows = town_rows(30)
    known = known_of(rows[rows.luck < np.select([rows.age <= 98, rows.age <= 497], [0.15, 0.5], 1)])
    assert concluded(known) == [("new_level", None, 71), ("new_level", None, 14)]
    assert next_year(known) == pytest.approx(30 * 365 * 0.15, rel=0.12)


def test_a_batch_of_rows_on_one_day_does_not_hide_a_fall():
    batch = ROWS.tail(40).assign(occurred_at=pd.Timestamp(days_ago(150)))
    known = known_of(pd.concat([ROWS[(ROWS.age > 203) | (ROWS.luck < 0.2)], batch]))
    assert concluded(known) == [("new_level", None, 29)]


def test_a_feed_that_ran_thin_and_recovered_keeps_its_level():
    known = known_of(ROWS[~ROWS.age.between(71, 280) | (ROWS.luck < 0.15)])
    assert concluded(known) == [("thin", None, 40)]
    assert next_year(known) == pytest.approx(A_YEAR, rel=0.07)


@pytest.mark.parametrize("silent", ["1", "12", "123"])
@pytest.mark.parametrize("ages", [(1, 119), (99, 217)])
def test_silent_districts_keep_their_rates(silent, ages):
    known = known_of(ROWS[~(ROWS.district.isin(list(silent)) & ROWS.age.between(*ages))])
    assert sorted(concluded(known)) == [("silent_district", name, ages[1] // 7) for name in silent]
    assert next_year(known) == pytest.approx(A_YEAR, rel=0.07)
    assert yearly_rates(known) == pytest.approx([A_YEAR / 4] * 4, rel=0.12)


@pytest.mark.parametrize(("silent", "side"), [("1", "west"), ("34", "east")])
@pytest.mark.parametrize("ages", [(1, 119), (99, 217)])
def test_a_silent_part_of_town_keeps_its_rate_without_districts(silent, side, ages):
    rows = ROWS[~(ROWS.district.isin(list(silent)) & ROWS.age.between(*ages))]
    known = known_of(rows.assign(district=None))
    [(kind, name, weeks)] = concluded(known)
    assert (kind, name.endswith(side), weeks) == ("silent_district", True, ages[1] // 7)
    assert next_year(known) == pytest.approx(A_YEAR, rel=0.07)
    assert yearly_rates(known) == pytest.approx([A_YEAR / 4] * 4, rel=0.12)


def test_a_district_that_is_silent_for_the_most_part_has_no_new_level():
    rows = ROWS[(ROWS.district != "1") | (ROWS.y > 1500) | (ROWS.age > 203)]
    known = known_of(rows)
    assert [kind for kind, _, _ in concluded(known)] == ["silent_district"]
    assert next_year(known) == pytest.approx(A_YEAR, rel=0.07)


def test_a_busy_address_that_closes_is_no_gap():
    shop = town_rows(3, seed=1).assign(**ROWS.iloc[0][["cell_id", "x", "y"]])
    rows = pd.concat([ROWS[np.hypot(ROWS.x - ROWS.x[0], ROWS.y - ROWS.y[0]) > 600], shop[shop.age > 119]])
    assert concluded(known_of(rows.assign(district=None, address="1 Mall Rd"))) == []


def test_a_silent_districts_past_does_not_age_during_its_silence():
    history = known_of(ROWS[(ROWS.district != "1") | (ROWS.age > 119)]).history
    ages = END.toordinal() - history.days_without_gaps(history.events)
    recent = pd.Series(DISTRICTS[history.events.cell[ages <= 119]]).value_counts()
    assert ages.min() == 1
    assert recent["1"] == pytest.approx(recent["2"], rel=0.35)


def test_a_district_that_lost_its_positions_is_allowed_for_once():
    known = known_of(without_positions(ROWS, (ROWS.district == "2") & (ROWS.age < 120)))
    assert concluded(known) == [("silent_district", "2", 17)]
    assert next_year(known) == pytest.approx(A_YEAR, rel=0.07)


@pytest.mark.parametrize(("left", "days"), [(0.2, 203), (0, 504)])
def test_one_district_can_have_a_new_level(left, days):
    known = known_of(ROWS[(ROWS.district != "3") | (ROWS.age > days) | (ROWS.luck < left)])
    assert concluded(known) == [("new_level", "3", days // 7)]
    assert yearly_rates(known) == pytest.approx(np.array([1, 1, left, 1]) * A_YEAR / 4, abs=70)
    assert next_year(known) == pytest.approx(A_YEAR * (3 + left) / 4, rel=0.07)


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ("district", {"1": "2"}),
        ("district", {"1": "North", "2": "North", "3": "South", "4": "South"}),
        ("district", {"1": None}),
        ("offence", {"THEFT": "LARCENY"}),
        ("offence", {"BURGLARY": "THEFT"}),
    ],
)
def test_a_new_name_is_no_loss(column, names):
    rows = ROWS.assign(**{column: ROWS[column].mask(ROWS.age <= 120, ROWS[column].replace(names))})
    assert concluded(known_of(rows)) == []


@pytest.mark.parametrize(("patterns", "name", "share"), [((), "Assault", 1), (("ASSAULT",), None, 0.3)])
def test_a_silent_offence_keeps_its_rate(patterns, name, share):
    known = known_of(ROWS[(ROWS.offence != "ASSAULT") | (ROWS.age > 119)], *patterns)
    assert concluded(known) == [("silent_offence", name, 17)]
    assert next_year(known) == pytest.approx(A_YEAR * share, rel=0.08)


def test_a_silent_offence_leaves_the_others_alone():
    known = known_of(ROWS[(ROWS.offence == "BURGLARY") | (ROWS.age > 150)], "BURGLARY")
    assert concluded(known) == []


def test_an_offence_that_stops_every_winter_is_not_missed():
    month = ROWS.occurred_at.dt.month
    rows = ROWS[(ROWS.offence != "THEFT") | month.between(4, 10)]
    for patterns in ((), ("THEFT",)):
        assert concluded(known_of(rows, *patterns, as_of=days_ago(200))) == []


def test_lost_positions_are_lost_exposure():
    known = known_of(without_positions(ROWS, ROWS.luck < np.where(ROWS.age <= 182, 0.43, 0.05)))
    assert concluded(known) == [("geocoding", None, 26)]
    assert known.history.recorded_share(Period(days_ago(100), END)) == pytest.approx(0.6, abs=0.03)
    assert next_year(known) == pytest.approx(0.95 * A_YEAR, rel=0.07)


def test_more_of_a_masked_offence_is_no_fall_in_geocoding():
    rows = ROWS[(ROWS.offence != "ASSAULT") | (ROWS.age < 200) | (ROWS.luck < 0.6)]
    assert concluded(known_of(without_positions(rows, rows.offence == "ASSAULT"))) == []


def test_a_fault_is_not_seen_ahead_of_time():
    rows = ROWS[(ROWS.district != "1") | (ROWS.age > 120)]
    assert concluded(known_of(rows, as_of=days_ago(120))) == []


FIFTH = ROWS[(ROWS.age > 49) | (ROWS.luck < 0.2)]
SILENT = ROWS[(ROWS.district != "1") | (ROWS.age > 119)]


def test_the_user_can_say_that_a_recent_fall_is_the_new_level():
    assert concluded(known_of(FIFTH)) == [("outage", None, 7)]
    known = known_of(FIFTH, overrides=[{"treat_as": "new_level", "first_day": days_ago(49)}])
    assert concluded(known) == [("new_level", None, 7)]
    assert next_year(known) == pytest.approx(A_YEAR / 5, rel=0.2)


def test_the_user_can_say_that_a_lasting_fall_is_an_outage():
    rows = ROWS[(ROWS.age > 154) | (ROWS.luck < 0.2)]
    known = known_of(rows, overrides=[{"treat_as": "missing", "first_day": days_ago(154)}])
    assert concluded(known) == [("outage", None, 22)]
    assert known.history.findings[0].configured
    assert next_year(known) == pytest.approx(A_YEAR, rel=0.07)


@pytest.mark.parametrize(("rows", "part"), [(FIFTH, {}), (SILENT, {}), (SILENT, {"district": 1})])
def test_the_user_can_say_that_the_data_is_complete(rows, part):
    override = {"treat_as": "complete", "first_day": days_ago(120)} | part
    assert concluded(known_of(rows, overrides=[override])) == []


def test_a_word_that_the_data_is_complete_does_not_hide_a_feed_that_has_stopped():
    override = {"treat_as": "complete", "first_day": days_ago(200)}
    assert concluded(known_of(ROWS[ROWS.age > 28], overrides=[override])) == [("outage", None, 4)]


@pytest.mark.parametrize(("part", "share"), [({"district": "2"}, 0.75), ({"offences": "rob*"}, 0.9)])
def test_the_user_can_say_that_a_part_is_missing(part, share):
    week = Period(days_ago(30), days_ago(23))
    override = {"treat_as": "missing", "first_day": week.start, "last_day": week.end - timedelta(1)} | part
    history = known_of(ROWS, overrides=[override]).history
    assert history.recorded_share(week) == pytest.approx(share, abs=0.02)
    assert history.recorded_share(Period(week.end, END)) == 1
    # What did come in on those days would otherwise be counted on top of what is allowed for.
    assert len(history.events.during(week).day) < len(known_of(ROWS).history.events.during(week).day)


@pytest.mark.parametrize(("offences", "found"), [("theft", ["silent_offence"]), ("burg*", [])])
def test_an_override_for_one_offence_says_nothing_of_another(offences, found):
    rows = town_rows(40)
    override = {"treat_as": "complete", "first_day": days_ago(300), "offences": offences}
    known = known_of(rows[(rows.offence != "BURGLARY") | ~rows.age.between(100, 200)], overrides=[override])
    assert [kind for kind, *_ in concluded(known)] == found


def test_a_tiny_district_that_is_declared_missing_is_unknown_on_its_own_ground():
    rows = town_rows(40)
    corner = rows.cell_id == GRID.cell_ids[0]
    rows = rows.assign(district=rows.district.mask(corner, "Port"))[~corner | (rows.luck < 0.2)]
    override = {"treat_as": "missing", "first_day": days_ago(30), "district": "Port"}
    exposure = known_of(rows, overrides=[override]).history.cell_exposure(Period(days_ago(30), END))
    assert exposure[:2].tolist() == [0, 1]


@pytest.mark.parametrize("part", [{"district": "9"}, {"offences": "arson"}])
def test_an_override_on_something_unknown_is_refused(part):
    with pytest.raises(InputError, match=r"coverage\[1\]"):
        known_of(ROWS, overrides=[{"treat_as": "missing", "first_day": END} | part])


@pytest.mark.parametrize("mean_delay", [2, 40])
def test_late_reports_are_unseen_and_allowed_for(mean_delay):
    rows = town_rows(40)
    delay = np.random.default_rng(0).geometric(1 / (mean_delay + 1), len(rows)) - 1
    delay[rows.offence == "ASSAULT"] = 0
    told = rows.assign(reported_at=rows.occurred_at + pd.to_timedelta(delay, "D"))
    as_of, week = days_ago(90), Period(days_ago(97), days_ago(90))
    known, hindsight = known_of(told, "THEFT", as_of=as_of), known_of(rows, "THEFT", as_of=as_of)

    thefts = told[(told.offence == "THEFT") & (told.reported_at < pd.Timestamp(as_of))]
    assert len(known.events.day) == len(thefts)
    assert concluded(known) == []
    true_share = np.mean(1 - (mean_delay / (mean_delay + 1)) ** np.arange(1, 8))
    assert known.history.reported_share(week) == pytest.approx(true_share, abs=0.015)
    assert known_of(told, "ASSAULT", as_of=as_of).history.reported_share(week) == 1
    assert next_year(known) == pytest.approx(next_year(hindsight), rel=0.03)


def test_a_signature_changes_when_an_incident_moves():
    moved = ROWS.assign(cell_id=ROWS.cell_id.mask(ROWS.index == 0, ROWS.cell_id[0] % len(GRID) + 1))
    assert known_of(moved).history.signature(END) != known_of(ROWS).history.signature(END)
