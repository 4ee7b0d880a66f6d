"""Finds the morning's flare-ups and stores them beside those of earlier mornings."""

from collections.abc import Callable

from crimeforecast.flare_ups.identity import Shown
from crimeforecast.forecasting.flare_ups import CASE_COLUMNS, MEMORY, FlareUps, start_flare_ups
from crimeforecast.forecasting.question import Question
from crimeforecast.store.cache import StoredCache
from crimeforecast.store.database import Store
from crimeforecast.store.fingerprints import fingerprint
from crimeforecast.workers import Workers

AREA = ""  # in the cache, the name of what belongs to no forecast


def start_storing_flare_ups(store: Store, question: Question, workers: Workers) -> Callable[[], FlareUps]:
    """Starts the search. Calling the result finishes it, stores the flare-ups and returns them."""
    cache = StoredCache(store, AREA, fingerprint())
    finish_search = start_flare_ups(question, cache, workers)

    def finish() -> FlareUps:
        # Replays and real mornings keep apart, so that a replay cannot make a real flare-up new again.
        morning = {"day": question.as_of, "replay": question.replay}
        shown = Shown(
            store.query("flare_ups/shown", since=question.as_of - MEMORY, **morning),
            store.execute("flare_ups/next_id").fetchall()[0][0],
        )
        found = finish_search(shown)
        cache.drop_unused()
        store.replace("flare_up_history", found.rows.drop(columns="day", errors="ignore"), **morning)
        store.append("flare_up_record", found.record)
        store.append("private.flare_up_cases", found.cases.filter(CASE_COLUMNS))
        if found.data_until:
            store.insert("flare_up_checks", data_until=found.data_until, **morning)
        return found

    return finish
