"""What the columns besides the offence say of a row: its marks, its status and its premises."""

import pandas as pd
import pyarrow as pa
import pytest

from crimeforecast.incidents.desks.premises import institution_at, share_of_premises
from crimeforecast.incidents.dispositions import is_unfounded, share_of_dispositions
from crimeforecast.incidents.offences import Counted, classify
from crimeforecast.incidents.reading.offence_column import offence_labels
from crimeforecast.sources.table import RawTable

DOMESTIC, SEXUAL = "ASSAULT (marked domestic)", "ASSAULT (marked sexual)"
SCENE = "Officers came to the scene at about nine, and "


def read(columns, own=None, **keys):
    size = len(next(iter(columns.values())))
    table = RawTable(pa.table({"kind": own or ["ASSAULT"] * size} | columns))
    return offence_labels(table, "kind", **keys).to_pylist()


@pytest.mark.parametrize(
    ("name", "marking", "other", "label"),
    [
        ("Description", "INFLICT CORPORAL INJURY ON SPOUSE/COHABITANT", "BATTERY", DOMESTIC),
        ("OFFENSE_TYPE_ID", "assault-dv", "assault-simple", DOMESTIC),
        ("c7", "SEXUAL BATTERY", "BATTERY, NON-DOMESTIC", SEXUAL),
        ("nibrs_code", "11A", "13B", SEXUAL),
        ("pd_desc", "STALKING 3", "MENACING", "ASSAULT (marked harassment)"),
        ("domestic_violence_crime", "Yes", "No", DOMESTIC),
        ("family", "true", "false", DOMESTIC),
        ("Domestic", True, False, DOMESTIC),
        ("DVFlag", 1, 0, DOMESTIC),
        ("is_dv", "01", "00", DOMESTIC),
        ("SexOffense", "Y", None, SEXUAL),
        ("victim_relationship", "Victim was ex-girlfriend", "Business partner", DOMESTIC),
        ("Relationship", "Stepparent", "Stranger", DOMESTIC),
        ("tags", "DV", None, DOMESTIC),
        ("notes", SCENE + "the caller spoke of domestic violence", "Important: " + SCENE * 2, DOMESTIC),
        (
            "notes",
            SCENE + "a family violence form was filed",
            SCENE + "saw no sign of domestic violence",
            DOMESTIC,
        ),
    ],
)
def test_any_column_marks_a_row(name, marking, other, label):
    assert read({name: [marking, other, other]}) == [label, "ASSAULT", "ASSAULT"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("address", ["100 DOMESTIC AVE", "5 HUSBAND ST"]),
        (
            "via",
            [
                "DOMESTIC AVE",
                "RAPELYE ST",
                "PEEPLES ST",
                "OAK ST",
                "ELM ST",
                "1ST AVE",
                "PINE RD",
                "A ST",
                "B ST",
            ],
        ),
        ("description", ["CRUELTY TO A DOMESTIC ANIMAL", "ANIMAL - DOMESTIC", "DOMESTIC APPLIANCE THEFT"]),
        ("class", ["Assault and sexual offences", "Violence and sexual offences"]),
        ("domestic_animal", ["Y", "N"]),
        ("non_domestic", ["Y", "N"]),
        ("make", ["Domestic", "Foreign"]),
        ("Premises", ["Domestic", "Commercial"]),
        ("victim_sex", ["M", "F", "X"]),
        ("gang_related", ["Y", "N"]),
        ("post", ["11A", "13B", "36A", "23F"]),
        ("officer", ["Husband", "Smith", "Jones"]),
        ("narrative", [SCENE + "his wife had seen the assault", SCENE + "she denies any sexual assault"]),
    ],
)
def test_chance_words_mark_nothing(name, values):
    assert set(read({name: values})) == {"ASSAULT"}


def test_a_named_flag_takes_any_value_but_a_no():
    flags = ["Intimate partner", "01", "00", "No", None]
    assert read({"c9": flags}, domestic="c9") == [DOMESTIC, DOMESTIC, "ASSAULT", "ASSAULT", "ASSAULT"]


def test_a_label_that_says_it_already_is_left_as_it_is():
    own = ["RAPE", "DOMESTIC BATTERY", "PROSTITUTION"]
    assert read({"class": ["SEX OFFENSE", "DOMESTIC VIOLENCE", "SEX OFFENSE"]}, own) == own


def test_a_source_without_an_offence_column_is_marked_too():
    table = RawTable(pa.table({"what": ["RAPE", "THEFT"]}))
    assert offence_labels(table, None).to_pylist() == ["(marked sexual)", None]


def test_only_a_correction_that_names_a_mark_lifts_it():
    assert classify(SEXUAL, (("ASSAULT", "assault"),)).left_out_as == "sexual"
    assert classify(DOMESTIC, (("ASSAULT", "non-domestic assault"),)).left_out_as == "domestic"
    assert not classify(SEXUAL, (("ASSAULT", "theft"), (SEXUAL, "assault"))).private
    assert classify(DOMESTIC, ((DOMESTIC, "assault"),)).domestic
    assert not classify(DOMESTIC, ((DOMESTIC, "non-domestic assault"),)).private


def test_an_unfounded_report_is_no_crime_for_any_forecast():
    unfounded, real = read({"dispo": ["UNFOUNDED", "Open"]}, status="dispo")
    for counted in (Counted(), Counted(("*assault*",)), Counted(("*",)), Counted(categories=("assault",))):
        assert counted.counts(real) and not counted.counts(unfounded)
    assert Counted(("*unfounded*",)).counts(unfounded)
    assert classify("RAPE (marked unfounded)").private


@pytest.mark.parametrize(
    "status", ["Unfounded", "CLOSED - UNFOUNDED", "UNF", "No crime", "Non fondée", "Baseless"]
)
def test_unfounded(status):
    assert is_unfounded(status)


@pytest.mark.parametrize(
    "status", ["Founded", "Not unfounded", "Closed", "Unable to prosecute suspect", "No arrest"]
)
def test_founded(status):
    assert not is_unfounded(status)


@pytest.mark.parametrize(
    ("premises", "kind"),
    [
        ("Jail/Prison/Penitentiary/Corrections Facility", "jail"),
        ("JAIL / LOCK-UP FACILITY", "jail"),
        ("POLICE FACILITY / VEHICLE PARKING LOT", "police station"),
        ("Police / Courts (Parole Board, Probation Office)", "police station"),
        ("HOSPITAL BUILDING / GROUNDS", "hospital"),
        ("Courthouse", "court"),
        ("Drug Store/Doctor's Office/Hospital", None),
        ("ANIMAL HOSPITAL", None),
        ("Basketball court", None),
        ("Government/Public Building", None),
        ("Police vehicle", None),
    ],
)
def test_premises_that_name_an_institution(premises, kind):
    assert institution_at(premises) == kind


def test_columns_are_known_by_their_values():
    premises = pd.Series({"Residence/Home": 5, "Parking lot": 3, "Jail": 1, "Other": 1})
    statuses = pd.Series({"Inactive": 5, "Cleared by arrest": 3, "Unfounded": 1, "Q": 1})
    others = pd.Series({"Theft from vehicle": 5, "100 PARK ROAD": 5})
    assert [share_of_premises(rows) for rows in (premises, statuses, others)] == [0.9, 0, 0]
    assert [share_of_dispositions(rows) for rows in (premises, statuses, others)] == [0, 0.9, 0]
    assert share_of_dispositions(pd.Series({"ACT": 7, "CBA": 1, "UNF": 1, "Riot Act": 1})) == 0.9
