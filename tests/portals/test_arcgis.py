import pytest

from crimeforecast.errors import InputError
from crimeforecast.sources.dates import read_times
from tests.support.feeds import incidents
from tests.support.portal_server import Reply
from tests.support.portals import ArcGis


def refusal(message):
    return Reply({"error": {"code": 400, "message": message, "details": []}})


def test_a_passing_400_in_mid_paging_is_asked_again(new_town):
    town = new_town(ArcGis)
    faults = [refusal("Unable to complete operation.")] * 2
    town.server.fault = lambda request, reply: (
        request.query.get("resultOffset") == "80" and faults and faults.pop()
    )
    town.pull()
    assert (len(town.table().rows), faults) == (len(incidents()), [])


@pytest.mark.parametrize(("message", "requests"), [("Unable to complete operation.", 4), ("Invalid URL", 1)])
def test_a_lasting_400_is_a_refusal(new_town, message, requests):
    town = new_town(ArcGis)
    town.server.fault = lambda request, reply: refusal(message)
    with pytest.raises(InputError, match=message):
        town.pull()
    assert len(town.server.requests) == requests


class UnknownZone(ArcGis):
    def __call__(self, request):
        if not request.path.endswith("/query"):
            return super().__call__(request) | {"datesInUnknownTimezone": True}
        knows = request.query.get("timeReferenceUnknownClient") == "true"
        return super().__call__(request) if knows else refusal("The time reference is unknown.")


def test_dates_in_an_unknown_zone_are_the_local_clocks(new_town):
    town = new_town(UnknownZone)
    town.pull()
    times = read_times(town.table(), ["occurred"], None, "America/Chicago")
    assert sorted(times.values.tolist()) == sorted(row["occurred"] for row in incidents())
