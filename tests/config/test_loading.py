import pytest

from crimeforecast.config import load_config
from crimeforecast.config.values import Length
from crimeforecast.errors import InputError

VALID = """\
[area]
name = "Town"
timezone = "Europe/London"
boundary = "town.geojson"
cell_size = "150 m"

[[incidents]]
name = "police"
path = "data/crimes.csv"
date = "when"

[[forecast]]
name = "all"
horizon = "1 month"
"""


def load(folder, text):
    (folder / "town.toml").write_text(text, encoding="utf-8")
    return load_config(folder / "town.toml")


def test_paths_are_relative_to_the_file_and_defaults_follow_the_horizon(tmp_path):
    config = load(tmp_path, "\ufeff" + VALID)
    assert config.incidents[0].path == tmp_path / "data/crimes.csv"
    assert config.out == tmp_path / "town-output"
    assert (config.forecasts[0].backtest_count, str(config.forecasts[0].reissue_every)) == (12, "1 month")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cell_size", "cellsize", "area: unknown key 'cellsize'. Did you mean 'cell_size'"),
        ('"150 m"', "150", "area.cell_size: 150 is no length"),
        ("150 m", "1 m", "area.cell_size: 1 m is no usable cell"),
        ("Europe/London", "Europe/Londn", "Did you mean 'Europe/London'"),
        ('date = "when"', "", r"incidents\[1\].date: this key is required"),
        ("[[forecast]]", "[forecast]", r"write \[\[forecast\]\]"),
        ("1 month", "2 years", "horizon 2 years is too long"),
        ('horizon = "1 month"', 'horizon = "1 week"\nreissue = "1 month"', "longer than the horizon"),
        ('horizon = "1 month"', 'horizon = "4 weeks"\nstarts = 1', "comes round too seldom"),
        ('name = "all"', 'name = "all"\n[[forecast]]\nname = "ALL"', "two forecasts are named"),
        (
            'name = "all"',
            'name = "all"\nexclude = [{name = "jail", lat = 51.5}]',
            "exactly one of: lat and lon",
        ),
        ("[area]", "[area", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, VALID.replace(old, new))


def test_a_secret_in_the_file_is_refused_without_being_repeated(tmp_path):
    with pytest.raises(InputError, match="environment only") as error:
        load(tmp_path, VALID + '[email]\nhost = "localhost"\nsender = "a@example.org"\npassword = "hunter2"')
    assert "hunter2" not in str(error.value)


def test_a_foot_is_the_crs_own_foot():
    assert Length.parse("490 ft").in_crs_units(1200 / 3937) == 490
    assert Length.parse("490 ft").in_crs_units(1.0) == pytest.approx(149.352)


@pytest.mark.parametrize("deep", ["[" * 5000 + "]" * 5000, "{a=" * 5000 + "1" + "}" * 5000])
def test_deep_nesting_is_refused_in_words(tmp_path, deep):
    with pytest.raises(InputError, match="nests"):
        load(tmp_path, f"{VALID}offences = {deep}")


@pytest.mark.parametrize("table", ["area.buffer", "forecast.horizon", "offences"])
def test_a_key_of_thousands_of_parts_is_refused_in_words(tmp_path, table):
    with pytest.raises(InputError):
        load(tmp_path, f"{VALID}[{table}{'.a' * 3000}]")
