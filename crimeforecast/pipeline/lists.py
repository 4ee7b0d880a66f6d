"""Stores each hotspot list that is issued, and reads it back for later runs of the same forecast.

A list stays in force over several runs, so each run must first learn whether the last one still stands.
`settings` identifies the configuration that a list was made with, and a list does not outlive a change of it.
A *replay* is a forecast as of a past date, and any other is *real*.
"""

import json
import logging
from hashlib import md5

import numpy as np
import pandas as pd

from crimeforecast.forecasting.inputs import EarlierRuns, HotspotList
from crimeforecast.forecasting.lists.basis import fault_in
from crimeforecast.forecasting.lists.new import still_stands
from crimeforecast.forecasting.question import Question
from crimeforecast.grid import Grid
from crimeforecast.hotspots.selection import Selection
from crimeforecast.periods import Period
from crimeforecast.store.database import Row, Store

log = logging.getLogger(__name__)


def load_earlier(store: Store, question: Question, settings: str) -> EarlierRuns:
    """What earlier runs have left for this one. It first deletes any tuning results of other `settings`."""
    name, latest = question.spec.name, _latest(store, question)
    if store.fingerprint(f"tuning setup of {name}") != settings:
        # If they stayed, a forecast after a change of cells or offences would differ from a fresh build's.
        store.delete("tuning_results", forecast=name)
        store.set_fingerprint(f"tuning setup of {name}", settings)
    stands = latest if latest and _stands(store, latest, question, settings) else None
    previous_id = stands["previous_list_id"] if stands else latest and latest["list_id"]
    return EarlierRuns(
        in_force=load_list(store, question.grid, stands) if stands else None,
        previous=store.read("hotspot_history", list_id=previous_id) if previous_id else None,
        listed=store.query("forecast/known_hotspots", forecast=name, replay=question.replay),
        next_id=store.execute("forecast/next_hotspot_id", forecast=name).fetchall()[0][0],
        scores=store.query("forecast/matured_lists", forecast=name, as_of=question.as_of, settings=settings),
        searches=store.read("tuning_results", forecast=name).drop(columns="forecast"),
    )


def load_list(store: Store, grid: Grid, issued: Row) -> HotspotList:
    """The stored list whose row of `hotspot_lists` is `issued`."""
    rows = store.read("hotspot_history", list_id=issued["list_id"]).sort_values("rank", ignore_index=True)
    shapes, cells = grid.from_wkt(rows.wkt), grid.index_of(rows.cell_id.to_numpy(int))
    return HotspotList(
        period=Period.of_row(issued),
        selection=Selection(shapes, rows.expected.to_numpy(), cells, issued["shape"], issued["note"]),
        rows=rows,
        baseline=grid.from_wkt(store.read("baseline_history", list_id=issued["list_id"]).wkt),
        figures=issued,
    )


def put_in_force(store: Store, question: Question, hotspots: HotspotList, settings: str) -> int:
    """Stores the list unless it was issued before, and returns its id."""
    if "list_id" in hotspots.figures:
        return hotspots.figures["list_id"]
    spec, previous = question.spec, _latest(store, question)
    [(list_id, run_id)] = store.execute("forecast/next_list_id").fetchall()
    key = {"list_id": list_id, "forecast": spec.name}
    period = hotspots.period.as_row() | {"replay": question.replay}
    store.append("hotspot_history", hotspots.rows, **key, **period)
    rivals = {"rank": np.arange(len(hotspots.baseline)) + 1, "wkt": question.grid.to_wkt(hotspots.baseline)}
    store.append("baseline_history", pd.DataFrame(rivals), model=hotspots.baseline_model, **key)
    store.insert(
        "hotspot_lists",
        run_id=run_id,
        offences=list(spec.offences) if spec.offences else None,
        counts=question.known.offences.to_json(),
        settings=settings,
        previous_list_id=previous and previous["list_id"],
        **hotspots.figures,
        **key,
        **period,
    )
    grid, boundary = question.grid, question.grid.boundary.wkb
    area = {"boundary": md5(boundary).hexdigest()}
    store.delete("private.list_boundaries", **area)
    store.insert("private.list_boundaries", crs=grid.crs, cell_size=grid.size, wkb=boundary, **area)
    origin = {"desks": json.dumps(np.asarray(hotspots.desks).tolist()), "basis": json.dumps(hotspots.basis)}
    store.insert("private.list_origins", list_id=list_id, **area, **origin)
    return list_id


def withdraw_if_unsound(store: Store, question: Question, settings: str) -> None:
    """Withdraws the newest real list if the data that it was made from has since proved bad.

    Its `basis` holds the counts of the year before it, and `desks` the points that it left out.
    """
    for issued in store.query_records("forecast/newest_real_list", forecast=question.spec.name):
        if issued["settings"] != settings or not issued["basis"] or question.as_of >= issued["period_end"]:
            continue
        desks = np.reshape(json.loads(issued["desks"]), (-1, 2))
        if fault := fault_in(json.loads(issued["basis"]), question.known, issued["period_start"], desks):
            log.warning("%s: list %d is withdrawn. %s", question.spec.name, issued["list_id"], fault)
            store.execute("forecast/withdraw", list_id=issued["list_id"], day=question.as_of, because=fault)


def _latest(store: Store, question: Question) -> Row | None:
    """The newest list whose period has begun. A replay sees only replays, and a real run only real lists."""
    lists = store.records("hotspot_lists", forecast=question.spec.name, replay=question.replay)
    begun = [row for row in lists if row["period_start"] <= question.as_of]
    return max(begun, key=lambda row: row["list_id"], default=None)


def _stands(store: Store, issued: Row, question: Question, settings: str) -> bool:
    """Whether a list stays in force. Here its `desks` is how many desks lay in its hotspots when issued."""
    due = question.spec.reissue_every.shift(issued["period_start"])
    if not question.replay:
        due = question.spec.list_start(due)
    if issued["settings"] != settings or issued["withdrawn_on"]:
        return False
    rows = store.read("hotspot_history", list_id=issued["list_id"])
    return still_stands(question, due, rows, issued["desks"] or 0)
