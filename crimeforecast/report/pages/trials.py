"""The page that tells a chief what each trial found."""

from operator import itemgetter

from crimeforecast.report.pages.navigation import site
from crimeforecast.report.pages.render import render
from crimeforecast.report.text.trial_results import CALLS_COME_FIRST, TrialSummary
from crimeforecast.store.database import Store


def trials_page(store: Store) -> str | None:
    """The page of all trials, newest first. None if there is none."""
    trials = sorted(store.records("trials"), key=itemgetter("trial_id"), reverse=True)
    if not trials:
        return None
    [(data_until,)] = store.execute("trials/data_until").fetchall()
    return render(
        "trials.html.j2",
        site=site(store),
        summaries=[TrialSummary.of(store, trial, data_until) for trial in trials],
        hotspots={
            row["trial_id"]: len(store.records("trial_places", trial_id=row["trial_id"])) for row in trials
        },
        calls=CALLS_COME_FIRST,
    )
