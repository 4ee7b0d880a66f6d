"""Simulates patrols for the demo and tutorial: cars follow the plans and a trial, and prevent some crime."""

import shutil
from datetime import date, timedelta
from pathlib import Path

import pandas as pd

from crimeforecast.config import Config, load_config
from crimeforecast.errors import InputError
from crimeforecast.patrol.trials.trial import TrialDesign
from crimeforecast.periods import Period
from crimeforecast.pipeline.commands import command
from crimeforecast.pipeline.stages import pull_and_ingest
from crimeforecast.pipeline.trials import start_trial, store_result
from crimeforecast.report.pages.all_pages import write_reports
from crimeforecast.report.text.trial_results import TrialSummary
from crimeforecast.report.text.visits import stops_made_words
from crimeforecast.sources.simulation.patrols import not_prevented, pings_of, stops_made
from crimeforecast.store import STATE_FILE, open_published
from crimeforecast.store.database import Store

TRIAL_WEEKS = 26
YEAR_OF_WEEKS = timedelta(weeks=52)
VISITS = """
[[visits]]                       # the cars' positions, of which only the stops at hotspots are kept
name = "cars"
path = "positions.csv"
unit = "unit"
date = "time"
x = "lon"
y = "lat"
"""


def write_practice_patrols(config: Config, practice: Path) -> None:
    """Write the tutorial's files: the cars' positions, and the incidents that were not prevented."""
    if not (export := practice / "july-to-december.csv").is_file():
        raise InputError(f"There is no {export}. Use `crimeforecast demo` first, or give its --out.")
    with open_published(config.out) as store:
        pings, incidents = _patrolled(config, store, pd.read_csv(export, dtype={"occurred": str}))
    pings.to_csv(practice / "positions.csv", index=False, float_format="%.6f")
    incidents.to_csv(practice / "with-patrols.csv", index=False)


def try_patrols(config: Config, folder: Path, planned: date) -> tuple[list[str], TrialSummary]:
    """Run a half-year trial in a copy of the demo's city and store, which it makes in `folder`.

    The trial starts the day after `planned`, for which a plan is stored. Returns sentences on how many of
    that plan's stops were made, and the trial's summary.
    """
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(config.path.parent, folder, dirs_exist_ok=True)
    path, rows = folder / config.path.name, pd.read_parquet(folder / "incidents.parquet")
    path.write_text(path.read_text(encoding="utf-8") + VISITS, encoding="utf-8")
    copy, start = load_config(path), planned + timedelta(1)
    copy.out.mkdir(exist_ok=True)
    shutil.copy(config.out / STATE_FILE, copy.out)
    period, day_start = Period(start, start + timedelta(weeks=TRIAL_WEEKS)), copy.shifts.starts[0]
    design = TrialDesign(period=period, unit="days", seed=1, ring_m=150, day_start=day_start)
    # The months to come repeat those of the year before.
    later = rows.assign(occurred=rows.occurred + YEAR_OF_WEEKS, ended=rows.ended + YEAR_OF_WEEKS)
    later = later[
        later.occurred.between(rows.occurred.max(), pd.Timestamp(period.end + timedelta(2)), "neither")
    ]
    later = later.assign(id=later.id.astype(str) + "-2")
    with command(copy, "demo") as store:
        start_trial(copy, store, design, forecast=None, drop=0.2, cars=None, minutes=None, commit=True)
        pings, later = _patrolled(copy, store, later)
        pings.to_csv(folder / "positions.csv", index=False, float_format="%.6f")
        pd.concat([rows.astype({"id": str}), later]).to_parquet(folder / "incidents.parquet", index=False)
        pull_and_ingest(copy, store)
        [trial] = store.records("trials")
        summary = TrialSummary.of(store, trial, store_result(copy, store, trial))
        write_reports(store, copy.out)
        return stops_made_words(store, trial["forecast"], planned), summary


def _patrolled(config: Config, store: Store, incidents: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The positions of cars that follow the stored plans and trial, and the `incidents` not prevented."""
    days = store.read("trial_days", called_off=False).merge(store.read("trial_places"))
    if days.empty:
        raise InputError(f"{config.path.name} has no trial to patrol. Use `crimeforecast trial start` first.")
    day_start = pd.Timedelta(minutes=config.shifts.starts[0])
    planned = store.read("plan_stops").sort_values(["plan_id", "car", "order"])
    stops = stops_made(days.sort_values(["day", "hotspot_id"]), planned, day_start)
    return pings_of(stops), not_prevented(incidents, stops, day_start)
