import pyarrow as pa
import shapely

from crimeforecast.area import Districts


def test_districts_that_differ_only_in_punctuation_keep_their_own_rows():
    districts = Districts(["1-11", "11-1", "North"], shapely.box([0, 1, 2], 0, [1, 2, 3], 1))
    named = districts.named(pa.array(["1-11", "11-1", "NORTH", "South", None]))
    assert named.to_pylist() == ["1-11", "11-1", "North", None, None]
