import pytest

from crimeforecast.incidents.vocabulary import vocabulary


@pytest.mark.parametrize(
    ("label", "category", "domestic"),
    [
        ("Threat - fam/date viol", "assault", True),
        ("Simple Assault Dome", "assault", True),
        ("Violences sur conjoint", "assault", True),
        ("Assault to steal", "assault", False),
        ("Obstruction of breathing", "assault", False),
        ("Heart attack", "not_crime", False),
        ("273.5(A) - PC - F - IPV - Intimate Partner w/ Injury", "assault", True),
        ("UNAUTHORIZED MOTOR VEHICLE USE", "vehicle_theft", False),
        ("ABAN VEH", "not_crime", False),
        ("Setting fire to a shed", "damage", False),
        ("Damage at drug store", "damage", False),
        ("Rape, warrant issued", "sexual", False),
        ("Robo de documentos", "theft", False),
        ("Larceny, grand of truck", "vehicle_theft", False),
        ("Failed to attend court", "police_activity", False),
        ("Homicidio culposo por tránsito", "not_crime", False),
        ("Firearm for destruction", "not_crime", False),
    ],
)
def test_a_word_is_read_with_its_neighbours(label, category, domestic):
    assert vocabulary().read(label)[:2] == (category, domestic)
