import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import TypeAdapter, ValidationError

from crimeforecast.config.offences import CATEGORIES, Categories, Corrections
from crimeforecast.incidents.counted import counted_line, unplaced_notice, why_nothing_is_counted
from crimeforecast.incidents.offences import Counted, classify, classify_all
from crimeforecast.incidents.reading.offence_column import offence_labels
from crimeforecast.incidents.vocabulary import vocabulary
from crimeforecast.sources.table import RawTable
from crimeforecast.store.migrations import migrations

EXAMPLES = {
    "homicide": "Murder & nonnegligent manslaughter; Homicidio doloso; 09A",
    "sexual": "Drug-facilitated rape; CSC 3rd degree; Viol; Agression sexuelle; Estupro; Violación; 11D",
    "robbery": "Robbery of a drug store; Carjacking; Vol qualifié; Roubo; Robo con violencia; 120",
    "assault": "AGG ASLT W/GUN; A&B; Attempted murder; GBH; violent-crime; Violence and sexual offences; "
    "Offence Against a Person; Voies de fait; Lesão corporal; Amenazas; AggravatedAssault; 13B",
    "burglary": "B&E dwelling; Break and Enter; Cambriolage; Robo con fuerza; Non-residential burglary",
    "vehicle_theft": "Theft of M/V; Stolen car; Unauthorised use of a vehicle; Vol de véhicule à moteur",
    "theft": "Burglary of vehicle; Theft from auto; Stolen bike; Theft of a firearm; Retail fraud; Hurto; "
    "Stealing narcotics; Theft of lost property; theft-from-the-person; Vol dans / sur véhicule; 23C",
    "damage": "criminal-damage-arson; Mischief under $5000; Méfait; Daños; Malicious destruction",
    "fraud": "Identity theft; Forged cheque; Estelionato; white-collar-crime",
    "disorder": "anti-social-behaviour; public-order; Noise complaint; Trespassing",
    "other_crime": "Kidnapping; Shots fired; Possession of stolen goods; Human trafficking; all-other-crimes",
    "police_activity": "Sale of heroin; possession-of-weapons; Poss ctrl sub; Traffic stop; DUI; "
    "Burglary warrant; "
    "Sex offender registration; Liquor viol; Driving while suspended; Tráfico de drogas; 35A",
    "not_crime": "Sick person; Private tow; Crash with damage; Lost firearm; Missing child; Burglar alarm; "
    "Fire (not arson); Recovered stolen car; Welfare check; Drug overdose; Persona desaparecida",
    "unknown": "Other; Signal 63; 4711; Grape",
}


@pytest.mark.parametrize("category", CATEGORIES)
def test_labels_get_their_category(category):
    labels = EXAMPLES[category].split("; ")
    assert {label: classify(label).category for label in labels} == dict.fromkeys(labels, category)


@pytest.mark.parametrize(
    "marks",
    [
        [True, False, None],
        [1, 0, None],
        [1.0, 0.0, None],
        ["Y", "N", ""],
        ["Spouse", "Non-domestic", "Unknown"],
    ],
)
def test_a_column_can_mark_a_row_as_domestic(marks):
    table = RawTable(pa.table({"type": ["BATTERY", "Battery", "BATTERY"], "dv": marks}))
    offences = offence_labels(table, "type", "dv").to_pandas().array
    assert list(offences) == ["BATTERY (marked domestic)", "BATTERY", "BATTERY"]
    assert list(Counted().mask(offences)) == [False, True, True]
    named = Counted(patterns=("battery",), corrections=(("battery", "non-domestic theft"),))
    assert named.mask(offences).all()
    assert list(named.sensitive(offences)) == [True, False, False]
    assert classify(offences[0], named.corrections).category == "theft"


def test_domestic_offences_are_known_by_their_words():
    domestic = [
        "Dom. battery",
        "ASSAULT-DV",
        "Violencia intrafamiliar",
        "Violation of protective order",
        "90F",
    ]
    others = ["Assault, non-domestic", "Domestic burglary", "Arson, single family house", "DVD theft"]
    assert [label for label in domestic + others if classify(label).domestic] == domestic


def test_every_phrase_of_the_vocabulary_can_match():
    words = vocabulary()
    for rule in [words.domestic, *(rule for _, rule in words.rules)]:
        for phrase in (*rule.phrases, *rule.together_with, *rule.unless):
            assert phrase.strip(" ^$") in words.text(phrase), "it is not in the standard spellings"
    assert {category for category, _ in words.rules} | set(words.codes.values()) <= set(CATEGORIES)


LABELS = ["Assault", "Domestic assault", "Rape", "Theft [petty]", "Narcotics", "Towed", "Signal 63", None]


@pytest.mark.parametrize(
    ("selection", "counted"),
    [
        (Counted(), ["Assault", "Theft [petty]", "Signal 63", None]),
        (Counted(domestic=True), ["Assault", "Domestic assault", "Theft [petty]", "Signal 63", None]),
        (Counted(patterns=("*",)), LABELS),
        (
            Counted(patterns=("ASSAULT", "narc*", "theft [petty]")),
            ["Assault", "Theft [petty]", "Narcotics"],
        ),
        (Counted(categories=("assault",)), ["Assault", "Domestic assault"]),
        (Counted(patterns=("towed",), categories=("assault",), domestic=False), ["Assault", "Towed"]),
        (
            Counted(
                corrections=(("signal*", "not_crime"), ("towed", "theft"), ("assault", "domestic assault"))
            ),
            ["Theft [petty]", "Towed", None],
        ),
    ],
)
def test_a_selection_counts_the_same_labels_after_it_is_stored(selection, counted):
    assert Counted.from_json(selection.to_json()) == selection
    assert list(selection.mask(pd.Categorical(LABELS))) == [label in counted for label in LABELS]


def test_a_broad_correction_yields_to_an_exact_one_and_keeps_homes_private():
    read = classify_all(["Rape", "DV battery", "Towed"], (("*", "assault"), ("TOWED", "damage")))
    assert list(read.category) == ["assault", "assault", "damage"]
    assert list(read.private) == [True, True, False]
    assert list(read.counted) == [True, False, True]
    assert read.why[2] == 'damage: [offences] has "TOWED"'


@pytest.mark.parametrize(
    ("kind", "given", "said"),
    [
        (Corrections, {"x": "asault"}, "assault"),
        (Corrections, {"agg": {"batt": "assault"}}, "in quotes"),
        (Categories, ["vehicle theft"], "vehicle_theft"),
    ],
)
def test_a_wrong_category_is_refused_with_the_fix(kind, given, said):
    with pytest.raises(ValidationError, match=said):
        TypeAdapter(kind).validate_python(given)


def test_the_line_says_what_is_counted_and_names_a_real_share_of_unknown():
    rows = {"Theft": 50, "Signal 63": 10, "Towed": 25, "Drugs": 10, "DV assault": 5}
    assert counted_line(rows, Counted()) == (
        "Counted: theft and labels of unknown kind (60% of records). Left out: reports of no crime (25%), "
        "police activity (10%), domestic offences (5%). 17% of what is counted is of unknown kind: "
        '"Signal 63". [offences] can give each label its category.'
    )
    assert "Signal 63" not in counted_line(rows | {"Signal 63": 1}, Counted())
    assert counted_line({None: 9}, Counted()).startswith("Every row is counted")
    robberies, named = {f"ROBBERY-{kind}": 1 for kind in "ABCD"}, Counted(patterns=("ROBBERY*",))
    assert counted_line(robberies, named).startswith("Counted: 4 kinds of robbery (100% of records)")
    assert counted_line({"ROBBERY-A": 1}, named).startswith("Counted: ROBBERY-A (")
    assert counted_line({"robbery-street": 1}, named).startswith("Counted: robbery street (")


def test_a_masked_offence_is_told_only_to_the_forecasts_that_count_it():
    rows = {"Theft": 900, "Assault": 300, "Homicide": 6, "Rape": 50, "Fraud": 4}
    placed = {"Theft": 800}
    notice = unplaced_notice(rows, placed, Counted())
    assert notice.startswith('This forecast does not cover "Assault" and "Homicide": 306 of 306 ')
    assert unplaced_notice(rows, placed, Counted(categories=("theft",))) is None


def test_a_forecast_with_nothing_to_count_is_told_why():
    assert "masked" in why_nothing_is_counted({"Assault": 9}, Counted(categories=("assault",)))
    assert "the default offences match no" in why_nothing_is_counted({"Rape": 9}, Counted())
    assert "Assault" in why_nothing_is_counted({"Assault": 9}, Counted(patterns=("Asault",)))


def test_lists_issued_under_the_first_default_keep_their_labels():
    store, steps = duckdb.connect(), migrations()
    for number in range(1, 10):
        store.execute(steps[number])
    labels = [
        "Towed",
        "Rape",
        "Theft*",
        "Theft [petty]",
        "Drug store robbery",
        "Drug sale",
        "Traffic stop",
        None,
    ]
    store.execute("INSERT INTO incident_rows (offence) SELECT unnest(?)", [labels])
    store.execute("INSERT INTO hotspot_lists (list_id, offences) VALUES (1, NULL), (2, ['rape'])")
    store.execute(steps[10])
    [(default,), (chosen,)] = store.execute("SELECT offences FROM hotspot_lists ORDER BY list_id").fetchall()
    left_out = [label for label in [*labels, "Thefts"] if not Counted(tuple(default)).counts(label)]
    assert (left_out, chosen) == (["Drug sale", "Traffic stop", "Thefts"], ["rape"])


@pytest.mark.parametrize("label", ["Leaving the scene of an accident", "Hit & run", "Fail to stop at scene"])
def test_leaving_the_scene_of_a_crash_is_not_called_no_crime(label):
    assert classify(label).category == "not_crime"
    assert counted_line({label: 1, "Theft": 3}, Counted()).endswith("Left out: traffic crashes (25%).")
