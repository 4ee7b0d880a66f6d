"""Whatever happens to a feed and to its pulls, a reconcile ends where a fresh pull does."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest

from crimeforecast.errors import CrimeForecastError
from tests.support.feeds import OFFENCES, START, incident, incidents
from tests.support.portal_server import Reply
from tests.support.portals import KINDS, PoliceUk


def change(rng, portal, today):
    """The first rows stay, since losing those would narrow the dates that the feed serves."""
    rows = portal.rows
    rows += [incident(rng, today - rng.randrange(10)) for _ in range(rng.randrange(12))]
    rows.insert(rng.randrange(3, len(rows)), incident(rng, rng.randrange(3, today)))
    rows.append(dict(rng.choice(rows)))
    for row in rng.sample(rows[3:], 4):
        row["offence"] = rng.choice(OFFENCES)
    rng.choice(rows[3:])["occurred"] = START + timedelta(days=rng.randrange(3, today))
    rng.choice(rows[3:])["occurred"] = None
    moved = incident(rng, 0)
    rng.choice(rows[3:])["point"] = (
        moved["x"],
        moved["y"],
    )  # one that went blank would keep its stored position
    for _ in range(rng.randrange(5)):
        del rows[rng.randrange(3, len(rows))]
    if rng.random() < 0.3:
        portal.first_key += 1000
        rows[3:] = rng.sample(rows[3:], len(rows) - 3)


def break_in_mid_pull(rng, town):
    first_bad = len(town.server.requests) + rng.randrange(1, 7)
    bad = rng.choice([Reply(status=500), Reply(town.portal.hidden_error), Reply([1, 2, 3], cut_short=True)])
    town.server.fault = lambda request, reply: bad if len(town.server.requests) >= first_bad else None


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_any_history_of_pulls_ends_equal_to_a_fresh_pull(kind, seed, new_town, new_store):
    rng = random.Random(f"{kind.__name__} {seed}")
    town = new_town(kind, incidents(days=150, seed=seed))
    stored = None
    for today in range(150, 210, 10):
        town.server.fault = None
        if rng.random() < 0.5:
            break_in_mid_pull(rng, town)
        with suppress(CrimeForecastError):
            town.pull()
            if town.store.records("feeds")[0]["error"]:
                assert town.server.fault and town.rows() == stored
            stored = town.rows()
        assert stored or town.server.fault
        change(rng, town.portal, today)

    town.server.fault = None
    town.pull(reconcile=True)
    reconciled = town.rows()
    assert not town.warnings()
    town.store = new_store()
    town.pull()
    assert reconciled == town.rows()
    served = [row for row in town.portal.rows if kind is not PoliceUk or (row["occurred"] and row["point"])]
    offences = town.table().column(town.keys["offence"]).to_pylist()
    assert Counter(offences) == Counter(row["offence"] for row in served)


@pytest.mark.parametrize("kind", KINDS)
def test_recent_changes_need_no_reconcile(kind, new_town, new_store):
    town, rng = new_town(kind), random.Random(1)
    town.pull()
    rows = town.portal.rows
    rows[-20]["offence"] = "ARSON"
    del rows[-30]
    rows += [incident(rng, 280), dict(rows[-1]), incident(rng, 305)]
    town.pull()
    nightly = town.rows()
    town.store = new_store()
    town.pull()
    assert nightly == town.rows()
