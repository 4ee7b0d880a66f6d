"""Runs the scan for flare-ups on the morning of the as-of date, and describes those that it finds.

They are the same whatever is forecast. What is published of one is no finer than a block, a grid cell and six
hours.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.digests import digest
from crimeforecast.flare_ups import record
from crimeforecast.flare_ups.cases import Cases, recent_cases
from crimeforecast.flare_ups.identity import Shown, identities
from crimeforecast.flare_ups.scan import RECENT_DAYS, USUAL_DAYS, Scanner
from crimeforecast.flare_ups.wording import blocks_of, busiest_times, name_of
from crimeforecast.forecasting.backtest.keys import Cache
from crimeforecast.forecasting.question import Question
from crimeforecast.grid import Grid
from crimeforecast.hotspots.labels import label_hotspots
from crimeforecast.incidents.cases import as_counted
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted
from crimeforecast.periods import Duration, Period
from crimeforecast.workers import Job, Workers

MEMORY = timedelta(RECENT_DAYS)  # an older flare-up can share no case with today's
RECORD_KEPT = Duration(months=3)  # how often past mornings are replayed, to see whether flare-ups go on
RECORD_DAYS = 4 * 365  # two years of mornings, the first of which has two years behind it
NO_LABEL = "incidents"
CASE_COLUMNS = ["flare_up_id", "source", "offence", "occurred_at", "x", "y"]


@dataclass(frozen=True, eq=False)
class FlareUps:
    """One morning's flare-ups.

    `data_until` is None if no scan was possible, because the feed is weeks behind or gives only months.
    """

    data_until: date | None = None
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # best first, as in `flare_up_history`
    shapes: np.ndarray = field(default_factory=lambda: np.array([], object))
    cases: pd.DataFrame = field(default_factory=pd.DataFrame)  # rows of `Incidents`, with `flare_up_id`
    record: pd.DataFrame = field(default_factory=pd.DataFrame)


def start_flare_ups(question: Question, cache: Cache, workers: Workers) -> Callable[[Shown], FlareUps]:
    """Finds the morning's flare-ups. Call the result with those of earlier mornings, to get the tables.

    Until then a worker can replay past mornings, which tell whether flare-ups go on. Only the area, the desks
    and the districts' gaps are taken from `question`.
    """
    known = question.known
    past = Period(max(known.as_of - timedelta(USUAL_DAYS), known.history.start), known.history.until)
    exposure = known.history.recorded_shares(past) / max(known.history.recorded_share(past), 1e-9)
    cases = recent_cases(known, USUAL_DAYS, exposure.clip(max=1))
    until = _data_until(known, cases.row)
    if until is None:
        return lambda shown: FlareUps()
    replayed = _start_replay(known, cache, workers)
    found = Scanner(cases).on(until.toordinal(), lag=(known.as_of - until).days)
    runs = [(cases[each.cases], each.usual) for each in found]
    return lambda shown: _tables(question, until, runs, record.judge(replayed()), shown)


def _tables(
    question: Question, until: date, runs: list[tuple[Cases, float]], past_record: pd.DataFrame, shown: Shown
) -> FlareUps:
    """`runs` has each flare-up's cases, and how many would be usual."""
    if not runs:
        return FlareUps(until, record=past_record)
    known, grid = question.known, question.grid
    default = Counted(corrections=known.offences.corrections)
    members = [as_counted(known.incidents.rows.take(cases.row), default) for cases, _ in runs]
    shapes = np.array([_outline(own["cell"].to_numpy(), grid) for own in members])
    described = []
    for (cases, usual), own, shape in zip(runs, members, shapes, strict=True):
        category = list(CATEGORIES)[cases.category[0]]
        draws_cars, outlook = record.outlook(category, past_record)
        described.append(
            _describe(question, own, shape, category)
            | {"usual": usual, "draws_cars": draws_cars, "outlook": outlook}
        )
    rows = pd.DataFrame(described).astype({"peak_start_hour": "Int64", "peak_end_hour": "Int64"})
    lon, lat = grid.to_lon_lat(*shapely.get_coordinates(shapely.centroid(shapes)).T)
    rows = identities(rows, shapes, shown, grid, known.as_of).join(rows)
    rows = rows.assign(day=known.as_of, rank=rows.index + 1, lon=lon, lat=lat, wkt=grid.to_wkt(shapes))
    behind = pd.concat(members).assign(flare_up_id=rows["flare_up_id"].to_numpy().repeat(rows["incidents"]))
    return FlareUps(until, rows, shapes, behind, past_record)


def _data_until(known: Known, rows: np.ndarray) -> date | None:
    """The day after the last that is covered by the sources of the last year's `rows`.

    Sources that give only months are ignored. None if the rest cover no day, or ended over `MEMORY` ago.
    """
    incidents = known.incidents
    newest = rows[rows >= incidents.rows_before(known.as_of - timedelta(365))]
    sources = sorted(incidents.rows["source"].array[newest].unique())
    by_day = [source for source in sources if not incidents.feeds.monthly([source])]
    feed = known.coverage.of_feed(by_day)
    until = feed.days.start + timedelta(int(np.flatnonzero(feed.covered).max(initial=-1)) + 1)
    return until if feed.covered.any() and known.as_of - until <= MEMORY else None


def _start_replay(known: Known, cache: Cache, workers: Workers) -> Job[np.ndarray]:
    """Replays from what was known when the quarter began, so that most nights find it in the cache."""
    end, grid = RECORD_KEPT.calendar_start(known.as_of), known.incidents.grid
    then = Known(known.incidents, Counted(corrections=known.offences.corrections), end)
    key = digest("flare-ups", end, then.settings, grid.boundary.wkb, grid.size, known.incidents.checksum(end))
    if key in cache:
        return lambda: cache[key]["totals"]
    cases = recent_cases(then, RECORD_DAYS)
    job = workers.share(record.replay_flare_ups, cases, end.toordinal())

    def finish() -> np.ndarray:
        cache[key] = {"totals": job()}
        return cache[key]["totals"]

    return finish


def _outline(cells: np.ndarray, grid: Grid) -> shapely.Geometry:
    """The convex hull of the cases' whole cells, so that it does not show where in a cell a case was."""
    south_west = np.column_stack([grid.columns[cells], grid.rows[cells]])
    corners = south_west[:, None] + [[0, 0], [0, 1], [1, 0], [1, 1]]
    return shapely.multipoints(corners.reshape(-1, 2) * grid.size + grid.origin).convex_hull


def _describe(question: Question, cases: pd.DataFrame, shape: shapely.Geometry, category: str) -> dict:
    labels, blocks = set(cases["offence"].astype(object).fillna(NO_LABEL)), blocks_of(cases)
    districts = pd.Series(question.districts[cases["cell"]]).mode()
    return {
        "category": category,
        "offence": CATEGORIES[category] if len(labels) > 1 else labels.pop(),
        "label": name_of(blocks) if blocks else _name_by_places(question, shape),
        "blocks": [str(block) for block in blocks],
        "district": districts[0] if len(districts) else None,
        "first_day": date.fromordinal(cases["day"].min()),
        "last_day": date.fromordinal(cases["day"].max()),
        "incidents": len(cases),
        **busiest_times(cases),
    }


def _name_by_places(question: Question, shape: shapely.Geometry) -> str:
    """A label for a shape with no addresses: a named place in it, or else its centre's position."""
    places = question.inputs.layout.places_before(question.as_of)
    return label_hotspots(np.array([shape]), question.inputs.incidents.rows[:0], places, question.grid)[0]
