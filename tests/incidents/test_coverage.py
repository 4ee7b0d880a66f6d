import numpy as np
import pytest

from crimeforecast.incidents.coverage.days import covered_days, data_end, jointly_covered


def feed(rate, days=1500, seed=0):
    season = 1 + 0.4 * np.sin(np.arange(days) * 2 * np.pi / 365)
    return np.random.default_rng(seed).poisson(rate * season).astype(float)


@pytest.mark.parametrize("rate", [0.2, 1, 5, 200])
def test_a_healthy_feed_is_covered_however_sparse(rate):
    assert np.mean([covered_days(feed(rate, seed=seed)).mean() for seed in range(10)]) > 0.99


def test_an_outage_is_found_to_the_day_despite_stray_rows():
    rows = feed(40)
    rows[600:660] = 0
    rows[[610, 630]] = 1
    assert np.flatnonzero(~covered_days(rows)).tolist() == list(range(600, 660))


def test_a_typo_moves_neither_start_nor_end():
    rows = np.concatenate([np.zeros(9000), feed(20), np.zeros(900)])
    rows[[0, 4000, -5]] = 1
    assert np.flatnonzero(covered_days(rows))[[0, -1]].tolist() == [9000, 10499]
    assert data_end(rows) == 10500


def test_half_reported_last_days_are_not_a_fall_in_crime():
    rows = feed(100)
    rows[-4:] = [45, 40, 35, 30]
    assert np.flatnonzero(~covered_days(rows)).tolist() == [1496, 1497, 1498, 1499]
    assert data_end(rows) == 1500


def test_a_layer_a_year_makes_one_series():
    rows, year = feed(30, 1095), np.arange(1095) // 365
    assert jointly_covered([rows * (year == each) for each in range(3)]).all()


def test_a_lag_in_one_of_two_parallel_feeds_is_unknown():
    prompt, late = feed(30), feed(20, seed=1)
    late[-40:] = 0
    assert np.flatnonzero(~jointly_covered([prompt, late])).tolist() == list(range(1460, 1500))


def test_the_days_before_a_large_parallel_feed_began_are_unknown():
    old, joining = feed(30), feed(30, seed=1)
    joining[:900] = 0
    assert np.flatnonzero(jointly_covered([old, joining]))[0] == 900


def test_a_feed_that_has_ended_does_not_blank_the_others():
    going, ended = feed(80), feed(15, seed=1)
    ended[-300:] = 0
    assert jointly_covered([going, ended]).all()


def bicycles(years, seed=0):
    """Six a day in summer, and next to none in winter."""
    season = np.sin(np.arange(365 * years) * np.pi / 365) ** 4
    return np.random.default_rng(seed).poisson(0.15 + 6 * np.roll(season, 100)).astype(float)


def test_a_quiet_winter_is_no_outage_whenever_it_is_looked_at():
    rows = bicycles(4)
    unknown = [np.sum(~covered_days(rows[:end])[30:]) for end in range(700, len(rows), 20)]
    assert unknown[-1] == 0
    assert np.mean(unknown) < 1


def test_a_first_autumn_seldom_passes_for_a_lag():
    first_years = [bicycles(2, seed)[200:] for seed in range(4)]
    unknown = [np.sum(~covered_days(rows[:end])) for rows in first_years for end in range(100, 280, 10)]
    assert np.mean(np.array(unknown) > 7) < 0.1


def test_a_backlog_that_deepens_is_unknown_well_before_its_worst_days():
    complete = np.minimum(np.arange(1500, 0, -1) / 90, 1)
    rows = np.random.default_rng(0).binomial(feed(30).astype(int), complete).astype(float)
    assert not covered_days(rows)[-35:].any()


def test_a_quiet_weekday_is_no_lag():
    rows = feed(200, 1400)
    rows[6::7] //= 3
    assert covered_days(rows).all()


@pytest.mark.parametrize("day", [0, 1490, 1499])
def test_ordinary_days_are_not_low_beside_a_burst(day):
    rows = feed(2)
    rows[day] = 600
    assert covered_days(rows).all()


def test_missing_years_are_no_season():
    has_rows = np.arange(1925) // 365 % 2 == 0
    assert np.array_equal(covered_days(feed(30, 1925) * has_rows), has_rows)


def test_an_outage_of_a_seasonal_offence_is_still_found():
    rows = bicycles(4)
    rows[980:1030] = 0
    assert np.flatnonzero(~covered_days(rows))[[0, -1]] == pytest.approx([980, 1029], abs=3)


@pytest.mark.parametrize(("days_ago", "unknown"), [(40, 40), (70, 0), (150, 0), (400, 0)])
def test_a_fall_to_a_fifth_is_unknown_until_it_has_lasted(days_ago, unknown):
    rows = feed(30)
    rows[-days_ago:] = feed(6, seed=1)[-days_ago:]
    assert np.sum(~covered_days(rows)) == pytest.approx(unknown, abs=1)
    assert data_end(rows) == 1500


def test_days_that_are_short_only_of_their_late_reports_are_covered():
    reported = 1 - 0.95 ** np.arange(1500, 0, -1)
    rows = np.random.default_rng(0).poisson(100 * reported).astype(float)
    assert covered_days(rows, reported).all()
    assert not covered_days(rows)[-1]


@pytest.mark.parametrize(("rate", "thin_days"), [(4, 150), (4, 400), (30, 60)])
@pytest.mark.parametrize("silent_days", [40, 900])
def test_a_feed_that_ran_thin_before_it_stopped_ends_with_its_last_rows(rate, thin_days, silent_days):
    rows = np.concatenate([feed(rate), feed(rate / 5, thin_days, seed=1), np.zeros(silent_days)])
    assert data_end(rows) == pytest.approx(1500 + thin_days, abs=4)
    assert not covered_days(rows)[-silent_days:].any()
