"""A portal of positions is read a day at a time, and a day is read again only if its count has changed."""

from datetime import date, timedelta

import pytest

from crimeforecast.sources.batches import feed_batches, has_windows, whole_feed
from crimeforecast.sources.feed import FeedOptions
from crimeforecast.sources.portals import open_feed
from tests.support.feeds import START
from tests.support.portals import KINDS, PoliceUk

DAYS = [(START + timedelta(later)).date() for later in range(-1, 10)]


def ping(day, minute):
    when = START + timedelta(days=day, hours=9, minutes=minute)
    return {"unit": "A1", "logged": when, "x": -90.2, "y": 38.6, "point": (-90.2, 38.6)}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is not PoliceUk])
def test_only_a_day_with_late_rows_changes(kind, serve):
    portal = kind([ping(day, minute) for day in (0, 1, 5) for minute in range(45)])
    url = serve(portal).url + portal.path

    def batches(stamps):
        return list(feed_batches(open_feed(url, None, FeedOptions()), "logged", url, DAYS, stamps, date.min))

    if not has_windows(feed := open_feed(url, None, FeedOptions()), "logged", DAYS[-1]):
        assert kind.__name__ not in ("Socrata", "ArcGis") and len(whole_feed(feed, url).load().rows) == 135
        return
    first = batches({})
    assert [len(batch.load().rows) for batch in first] == [45] * 3
    stamps = {batch.name: batch.stamp for batch in first}
    portal.rows.append(ping(1, 50))
    [changed] = [batch for batch in batches(stamps) if batch.stamp != stamps[batch.name]]
    assert (changed.name, len(changed.load().rows)) == (str(DAYS[2]), 46)
