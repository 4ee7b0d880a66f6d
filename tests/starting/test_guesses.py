"""Made-up rows under the kinds of column names that departments use."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from crimeforecast.errors import InputError
from crimeforecast.sources.table import RawTable
from crimeforecast.starting.guess_cases import CaseGuess, beyond_the_sample
from crimeforecast.starting.rhythm import is_more_local
from crimeforecast.starting.survey import survey

ROWS = 400
BY_HOUR = np.array([5, 4, 3, 2, 1, 1, 2, 2, 3, 3, 4, 4, 5, 4, 5, 5, 6, 6, 6, 6, 6, 6, 6, 5]) / 100


def moments(rows=ROWS, by_hour=BY_HOUR):
    random = np.random.default_rng(0)
    minutes = random.integers(0, 300, rows) * 1440 + random.choice(24, rows, p=by_hour) * 60
    return pd.Series(
        pd.Timestamp("2023-01-01") + pd.to_timedelta(minutes + random.integers(1, 60, rows), "min")
    )


def kinds_of_column():
    random = np.random.default_rng(1)
    began, kind = moments(), random.integers(0, 4, ROWS)

    def after(most):
        return began + pd.to_timedelta(random.integers(1, most, ROWS), "min")

    def by_kind(*values):
        return np.array(values)[kind]

    times = {"began": began, "soon": after(200), "later": after(5000), "edited": after(90_000)}
    times["sooner"] = began + (times["soon"] - began) // 2
    columns, lately = {}, began.rank() > 0.97 * ROWS
    for name, own in times.items():
        columns[name] = own.dt.strftime("%Y-%m-%d %H:%M:%S")
        columns[f"{name}_day"] = own.dt.strftime("%m/%d/%Y")
        columns[f"{name}_clock"] = own.dt.strftime("%H:%M")
        columns[f"{name}_hhmm"] = own.dt.strftime("%H%M")
    return columns | {
        "year": began.dt.year,
        "month": began.dt.month,
        "day": began.dt.day,
        "weekday": began.dt.day_name(),
        "hour": began.dt.hour,
        "minute": began.dt.minute,
        "utc_midnight": began.dt.strftime("%m/%d/%Y 05:00:00 AM"),
        "serial": 70_000 + np.arange(ROWS),
        "words": by_kind("Theft from vehicle", "Simple assault", "Burglary", "Traffic stop"),
        "prose": [f"{what} reported by caller {at}" for at, what in enumerate(["Theft", "Assault"] * 200)],
        "spanish": by_kind("Robo", "Lesiones", "Hurto", "Homicidio"),
        "short": by_kind("TFMV", "SMAS", "BRGL", "TSTP"),
        "code": by_kind(640, 813, 510, 9001),
        "grade": by_kind("MISDEMEANOR", "MISDEMEANOR", "FELONY", "VIOLATION"),
        "against": by_kind("Property", "Person", "Property", "Society"),
        "outcome": by_kind("Cleared by arrest", "Report taken", "Unfounded", "Warning given"),
        "premises": random.choice(["STREET", "RESIDENCE", "PARKING LOT", "DRUG STORE"], ROWS),
        "street": [f"{100 * block} BLOCK OAK{block % 7} ST" for block in random.integers(1, 90, ROWS)],
        "area": random.choice(["North", "South", "Harbour"], ROWS),
        "beat": random.integers(1, 40, ROWS),
        "half_known": by_kind("THEFT", "ASLT2", "BURGD", "TSTOP"),
        "words_until_lately": np.where(lately, "", by_kind("Theft", "Assault", "Burglary", "Arson")),
        "words_lately": np.where(
            began.rank() > 0.6 * ROWS, by_kind("Theft", "Assault", "Burglary", "Arson"), ""
        ),
        "row": np.arange(ROWS) + 1,
        "case": [f"23-{number:05}" for number in random.permutation(9000)[:ROWS]],
        "site": random.integers(10_000, 11_000, ROWS),
        "house": random.integers(1, 40, ROWS) * 100,
        "street_name": [f"OAK{number} ST" for number in random.integers(1, 30, ROWS)],
        "near": [f"On or near {name} Street" for name in random.choice(list("ABCDEFGH"), ROWS)],
        "day_number": (began - pd.Timestamp("1899-12-30")).dt.days,
        "utc": (began.dt.floor("h") + pd.Timedelta(hours=6)).dt.strftime("%Y-%m-%d %H:%M:%S"),
        "open": by_kind("Open", "Closed", "Open", "Suspended"),
        "yes_no": by_kind("N", "Y", "N", "N"),
        "tick": by_kind("", "X", "", ""),
        "week": began.dt.to_period("W").dt.start_time.dt.strftime("%Y-%m-%d"),
        "hhmmss": began.dt.strftime("%H%M%S"),
        "clock_on_one_day": began.dt.strftime("2024-05-01 %H:%M:%S"),
        "long_ago": (began - pd.to_timedelta(random.integers(100, 3000, ROWS), "D")).dt.strftime("%Y-%m-%d"),
        "seldom_later": np.where(kind == 0, columns["later"], ""),
        "finnish": by_kind("Varkaus", "Pahoinpitely", "Murto", "Petos"),
        "letters": by_kind("QXA", "QXB", "ZZK", "KQJ"),
        "nibrs": by_kind("23F", "13B", "220", "120"),
        "grid": random.integers(1, 200, ROWS),
    }


COLUMNS = kinds_of_column()


def surveyed(rows, **given):
    random = np.random.default_rng(2)
    position = {"lon": random.uniform(-90.3, -90.2, len(rows)), "lat": random.uniform(38.6, 38.7, len(rows))}
    rows = rows if "lon" in rows else rows.assign(**position)
    table = RawTable(pa.Table.from_pandas(rows.astype(str), preserve_index=False))
    return survey(table, None, None, None, **given)


# Each column is `name=kind of values`, and then `>key` if that key should name it.
LAYOUTS = {
    "words under an id's name": "occurred=began>date OFFENSE_CODE=code OFFENSE_TYPE_ID=words>offence",
    "words beside abbreviations": "occurred=began>date offense=short description=words>offence",
    "words beside grades": "date=began>date crime_type=grade offense_category=against chrg=words>offence",
    "words under no known name": "date=began>date Field6=outcome>status Field7=words>offence "
    "Field8=street>address Field9=premises>premises Field10=case>id",
    "calls": "Type_=code TypeText=words>offence TimeArrive=soon TimeDispatch=sooner TimeCreate=began>date "
    "TimeClosed=later DispositionText=outcome>status",
    "calls with bare names": "t_two=soon t_one=began>date nature=words>offence call_end_time=later",
    "edit dates": "IncidentDate=began>date LastSuppDate=edited last_updated=later IncidentEndDate=edited",
    "first and last": "REPORTED_DATE=later>reported LAST_OCCURRENCE_DATE=sooner>end_date "
    "FIRST_OCCURRENCE_DATE=began>date INCIDENT_ADDRESS=street>address DISTRICT_ID=beat>district",
    "from and to": "CMPLNT_NUM=serial>id CMPLNT_FR_DT=began_day>date CMPLNT_FR_TM=began_clock>date "
    "CMPLNT_TO_DT=soon_day>end_date CMPLNT_TO_TM=soon_clock>end_date RPT_DT=later_day>reported KY_CD=code "
    "OFNS_DESC=words>offence LAW_CAT_CD=grade PREM_TYP_DESC=premises>premises ADDR_PCT_CD=beat>district",
    "clipped names": "DR_NO=serial>id Date_Rptd=later_day>reported DATE_OCC=began_day>date "
    "TIME_OCC=began_hhmm>date AREA_NAME=area>district Rpt_Dist_No=beat Crm_Cd=code Crm_Cd_Desc=words>offence "
    "Premis_Desc=premises>premises Status_Desc=outcome>status LOCATION=street>address",
    "numbered": "incidentnum=serial>id date1=began_day>date time1=began_clock>date date2=soon_day>end_date "
    "time2=soon_clock>end_date reporteddate=later>reported upzdate=edited",
    "a day and an hour": "EVENT_UNIQUE_ID=serial>id OCC_DATE=utc_midnight>date OCC_HOUR=hour>date "
    "LOCATION_TYPE=premises>premises OFFENCE=words>offence",
    "parts": "TYPE=words>offence YEAR=year>date MONTH=month>date DAY=day>date HOUR=hour>date "
    "MINUTE=minute>date HUNDRED_BLOCK=street>address NEIGHBOURHOOD=area>district",
    "parts beside the whole": "Year=year Month=month Day=weekday Hour=hour OCCURRED_ON=began>date",
    "an hour and a time": "Date=began_day>date Hour=hour Time=began_clock>date Report_Time=later_clock",
    "spanish": "id-mapa=serial>id fecha=began_day>date franja=hour>date tipo=spanish>offence "
    "barrio=area>district",
    "a case file": "fecha_inicio=later>reported fecha_hecho=began>date delito=spanish>offence",
    "portuguese": "DATA_REGISTRO=later>reported DATA_OCORRENCIA=began>date",
    "french": "Date_de_plainte=later>reported Date_des_faits=began>date",
    "a domestic mark": "Date=began>date Arrest=yes_no Non_Domestic=yes_no Family_Violence=yes_no>domestic",
    "a domestic tick": "Date=began>date offense_dv_flag=tick>domestic Domestic_Unit=area",
    "long names": "incident_report_number=serial>id occurred=began>date IncidentLocation=street>address "
    "Location=premises>premises Victim_Address=street council_district=beat",
    "a bare time": "Reported_Date=later_day>reported Date=began_day>date Time=began_clock>date",
    "prose": "date=began>date incident_description=prose incident_type_primary=words>offence",
    "a sign for number": "Case#=serial>id Reported=later>date Location=premises>premises",
    "some abbreviations are words": "date=began>date offense=half_known description=words>offence",
    "a column gone blank": "date=began>date offense=words_until_lately narr_2=words>offence",
    "a column taken up lately": "date=began>date offense=code new_field=words_lately>offence",
    "an id and the rows' numbers": "id=row OBJECTID=serial rin=case>id date=began>date",
    "an address's own number": "date=began>date site=site",
    "a number and a street": "date=began>date BlockNumber=house>address StreetName=street_name>address",
    "streets that sound like premises": "date=began>date Location=near>address",
    "a day's number is no time": "Date=began_day>date Time=day_number",
    "hours under no known name": "Field1=began_day>date Field2=beat Field3=hour>date",
    "local hours beside unmarked UTC": "time=utc date=began_day>date hour=hour>date",
    "the clock of another day": "Start=began>date Report_Date=later_day>reported Call_Time=soon",
    "parts cut from a report's time": "reported_dt=began>date year=year month=month day=day hour=hour",
    "first and final": "date=began>date Initial_Call_Type=words Final_Call_Type=words>offence",
    "the week's start": "Week_Start=week Date=began_day>date",
    "a time with seconds": "Date=began_day>date Time=hhmmss>date",
    "times stamped with one day": "Date=began_day>date Time=clock_on_one_day>date",
    "times under no known name": "Field1=began_day>date Field3=began_clock>date",
    "a length of time": "Date=began_day>date Duration=soon_clock",
    "a day beside its moment": "Date=began_day Timestamp=began>date",
    "a date long before": "Licensed=long_ago Date=began>date",
    "few dates of report": "Occurred=began>date Reported=seldom_later",
    "a weekday is no day": "Year=year>date Month=month>date Day=weekday",
    "unknown words beside codes": "date=began>date offense=letters description=finnish>offence",
    "national codes": "date=began>date offense=code nibrs=nibrs>offence",
    "an offence's number": "date=began>date Offense_No=serial>id",
    "streets under a vague name": "date=began>date Description=street>address",
    "a block of time": "date=began>date Time_Block=area",
    "reporting districts": "date=began>date Reporting_District=grid Sector=area>district",
    "a district's code and name": "date=began>date District=beat District_Name=area>district",
    "a town": "date=began>date Address=street>address Victim_City=area City=area>town",
    "the status that has unfounded": "date=began>date case_status=open Field2=outcome>status",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_columns_are_chosen_by_values_and_names(layout):
    rows, expected = {}, {}
    for column in LAYOUTS[layout].split():
        name, kind, *key = column.replace(">", "=").split("=")
        rows[name] = COLUMNS[kind]
        for each in key:
            expected.setdefault(each, []).append(name)
    found = surveyed(pd.DataFrame(rows))
    dates = {
        "date": found.dates.columns,
        "end_date": found.dates.end_columns,
        "reported": found.dates.reported_columns,
        "address": found.address,
    }
    chosen = {key: [name] for key, name in found.columns.items()} | dates
    assert {key: names for key, names in chosen.items() if names} == expected
    assert found.cases.one_per is None


def test_a_narrative_is_no_premises_and_a_victims_home_no_position():
    rows = pd.DataFrame({"date": moments(800), "Scene": [f"Hospital, room {room}" for room in range(800)]})
    spread = np.linspace(0, 0.1, 800)
    rows = rows.assign(
        victim_lon=spread - 90.3, victim_lat=spread + 38.6, lon=spread - 90.2, lat=spread + 38.6
    )
    found = surveyed(rows)
    assert (found.position.x, found.columns) == ("lon", {})


def cases(**columns):
    random = np.random.default_rng(3)
    return pd.DataFrame({"date": COLUMNS["began"], **columns}).assign(
        lon=random.uniform(-90.3, -90.2, ROWS), lat=random.uniform(38.6, 38.7, ROWS)
    )


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("report_no", COLUMNS["serial"]), ("Folio", np.arange(ROWS) * 7 % 150), ("xref", COLUMNS["case"])],
    ids=["unique", "used again", "under no known name"],
)
def test_rows_that_share_a_case_number_time_and_place_are_merged(name, numbers):
    rows = cases(**{name: numbers})
    rows = pd.concat([rows, rows, rows[:100]]).assign(id=range(500, 1400))
    found = surveyed(rows).cases
    assert (found.one_per, found.merged_rows, found.id) == ([name, "date"], 500, "id")


def test_a_case_at_two_places_stays_two_and_a_code_is_no_case_number():
    rows = cases(case_number=range(ROWS))
    found = surveyed(pd.concat([rows, rows[:50], rows[:20].assign(lat=38.65)])).cases
    assert (found.one_per, found.merged_rows) == (["case_number", "date", "lon", "lat"], 50)
    rows = cases(offense_id=COLUMNS["code"], zone_no=np.arange(ROWS) % 90)
    assert surveyed(pd.concat([rows, rows[:5]])).cases == CaseGuess()


def test_without_a_case_number_many_rows_of_one_minute_and_position_are_one_case():
    rows = pd.concat([cases(), cases()[:80]])
    assert surveyed(rows).cases == CaseGuess(None, ["date", "lon", "lat"], 80)
    assert surveyed(rows.assign(date=rows["date"].str[:10])).cases == CaseGuess()
    assert surveyed(rows.assign(case_no=range(500, 980))).cases == CaseGuess("case_no")


def test_a_portal_with_case_numbers_counts_each_case_once_whatever_its_sample_shows():
    found = surveyed(cases(id=COLUMNS["serial"], case_number=COLUMNS["case"]))
    guess = beyond_the_sample(found.cases, found.dates, found.timezone, read=None)
    assert (found.cases.one_per, guess.one_per) == (None, ["case_number", "date", "lon", "lat"])


@pytest.mark.parametrize("hours", [-8, -5, 8, 10])
def test_the_daily_rhythm_tells_local_times_from_utc(hours):
    local = moments(3000).to_numpy()
    shifted = local + np.timedelta64(hours, "h")
    assert is_more_local(local, shifted)
    assert not is_more_local(shifted, local)


@pytest.mark.parametrize("hours", [-3, -1, 1, 3])
def test_a_small_difference_never_makes_utc_pass_for_local(hours):
    local = moments(3000).to_numpy()
    assert not is_more_local(local + np.timedelta64(hours, "h"), local)


def test_heaps_at_noon_and_midnight_tell_where_the_rhythm_would_mislead():
    break_ins = moments(2000, np.roll(BY_HOUR, 6))
    break_ins[:200] = break_ins[:200].dt.normalize() + pd.to_timedelta([0, 12] * 100, "h")
    local = break_ins.to_numpy()
    assert is_more_local(local, local - np.timedelta64(6, "h"))


def test_only_times_that_are_wrongly_marked_as_utc_keep_their_clock():
    local = moments(2000)
    true_utc = local.dt.tz_localize(
        "America/Chicago", nonexistent="shift_forward", ambiguous=True
    ).dt.tz_convert("UTC")
    for marked, wrongly in ((local, True), (true_utc, False)):
        dates = surveyed(pd.DataFrame({"date": marked.dt.strftime("%Y-%m-%dT%H:%M:%SZ")})).dates
        assert dates.ignore_zone == wrongly
        assert (dates.times.values == local).mean() > 0.99


def in_london(times, **columns):
    marked = times.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return pd.DataFrame({"date": marked, "lon": -0.1, "lat": np.linspace(51.4, 51.5, len(times)), **columns})


def with_guessed(times, minute):
    return times.where(times.index % 30 > 0, times.dt.normalize() + pd.Timedelta(minutes=minute))


def test_times_guessed_as_a_minute_past_midnight_show_a_shift_of_one_hour():
    local = with_guessed(moments(2000), minute=1)
    utc = local.dt.tz_localize("Europe/London", nonexistent="shift_forward", ambiguous=True).dt.tz_convert(
        "UTC"
    )
    assert [surveyed(in_london(times)).dates.ignore_zone for times in (local, utc)] == [True, False]


def test_one_sign_of_local_times_near_utc_is_asked_about_and_two_settle_it():
    plain, heaped = moments(2000), with_guessed(moments(2000), minute=0)
    for rows in (in_london(heaped), in_london(plain, hour=plain.dt.hour)):
        with pytest.raises(InputError, match=r"marked as UTC.*--ignore-zone"):
            surveyed(rows)
    assert [surveyed(rows, ignore_zone=said).dates.ignore_zone for said in (True, False)] == [True, False]
    assert surveyed(in_london(heaped, hour=heaped.dt.hour)).dates.ignore_zone


def test_a_column_of_hours_confirms_utc_whatever_the_rhythm():
    local = moments(2000, np.roll(BY_HOUR, -6))
    utc = (local + pd.Timedelta(hours=7)).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    rows = pd.DataFrame({"date": utc, "lon": -112.07, "lat": np.linspace(33.4, 33.5, 2000)})
    assert surveyed(rows).dates.ignore_zone
    assert (surveyed(rows.assign(hour=local.dt.hour)).dates.times.values == local).all()


def test_degrees_under_any_names_are_found_only_if_one_order_puts_them_on_land():
    def position(lon, lat):
        rows = cases().eval(f"a = lat - 38.6 + {lat}").eval(f"b = lon + 90.3 + {lon}")[["date", "a", "b"]]
        return survey(RawTable(pa.Table.from_pandas(rows.astype(str))), None, None, None).position

    assert str(position(-90.3, 38.6)) == "'b' and 'a'"
    with pytest.raises(InputError, match="neither coordinates nor addresses"):
        position(8.5, 12)


@pytest.mark.parametrize("mark", [",", ".", "\u00a0"])
def test_times_of_day_may_have_a_thousands_separator(mark):
    clock = [f"{int(time):,}".replace(",", mark) for time in COLUMNS["began_hhmm"]]
    found = surveyed(
        pd.DataFrame({"date": COLUMNS["began_day"], "time": clock, "n": f"-10{mark}385{mark}818.5"})
    )
    assert (found.dates.times.values == moments()).all()


def test_unreadable_coordinates_are_quoted_and_their_names_not_blamed():
    with pytest.raises(
        InputError, match=r"'lon' and 'lat' hold no usable coordinates, but such as 'REDACTED'"
    ):
        surveyed(cases().assign(lon="REDACTED"))
