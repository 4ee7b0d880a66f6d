import pytest

from tests.support.passing_time import first_list


@pytest.fixture(scope="session")
def november(tmp_path_factory):
    return first_list(tmp_path_factory.mktemp("november"))
