"""Issues a hotspot list when one is due, and keeps it in force until the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import shapely

from crimeforecast.evaluation.past_forecasts import ListCalibration, PastForecast
from crimeforecast.hotspots.identity import match_hotspots
from crimeforecast.hotspots.labels import label_hotspots
from crimeforecast.hotspots.selection import Selection
from crimeforecast.pipeline.forecast.backtest import baseline_lists
from crimeforecast.pipeline.forecast.scoring import Trained
from crimeforecast.pipeline.forecast.subject import Subject
from crimeforecast.store.database import Store


def latest_list(store: Store, subject: Subject) -> dict[str, Any] | None:
    """Replays and real forecasts keep apart: neither continues the other's lists."""
    lists = store.records("hotspot_lists", forecast=subject.spec.name, replay=subject.replay)
    return max(
        (row for row in lists if row["period_start"] <= subject.as_of),
        key=lambda row: row["list_id"],
        default=None,
    )


def list_in_force(store: Store, subject: Subject) -> int | None:
    """The id of the list that still stands, or None if a new one is due."""
    latest = latest_list(store, subject)
    if latest is None or latest["settings"] != subject.settings:
        return None
    return (
        latest["list_id"]
        if subject.as_of < subject.spec.reissue_every.shift(latest["period_start"])
        else None
    )


def selection_in_force(store: Store, subject: Subject) -> Selection:
    list_id = store.records("forecast_summary", forecast=subject.spec.name)[0]["list_id"]
    grid, rows = subject.layout.grid, store.read("hotspot_history", list_id=list_id).sort_values("rank")
    [issued], shapes = store.records("hotspot_lists", list_id=list_id), grid.from_wkt(rows.wkt)
    cells = grid.index_of(rows.cell_id.to_numpy(int))
    return Selection(shapes, rows.expected.to_numpy(), cells, issued["shape"], issued["note"])


def issue_list(
    store: Store, subject: Subject, trained: Trained, selection: Selection, scored: Sequence[PastForecast]
) -> int:
    spec, grid, level = subject.spec, subject.layout.grid, trained.outlook.level
    [(list_id, first_new_id, run_id)] = store.execute("forecast/next_ids", forecast=spec.name).fetchall()
    previous = latest_list(store, subject)
    previous_id = previous["list_id"] if previous else None
    labels = {
        "list_id": list_id,
        "forecast": spec.name,
        "replay": subject.replay,
        "period_start": subject.period.start,
        "period_end": subject.period.end,
    }

    calibration = ListCalibration.learn(scored, trained.spread)
    expected = selection.expected * calibration.scale
    lon, lat = grid.to_lon_lat(*shapely.get_coordinates(shapely.centroid(selection.shapes)).T)
    hotspots = (
        calibration.spread.with_level(level.variance + calibration.list_variance)
        .intervals(expected)[["lower", "upper"]]
        .assign(
            rank=np.arange(1, len(expected) + 1),
            cell_id=grid.cell_ids[selection.cells],
            district=subject.districts[selection.cells],
            expected=expected,
            area_m2=shapely.area(selection.shapes) * grid.unit_m**2,
            lon=lon,
            lat=lat,
            wkt=grid.to_wkt(selection.shapes),
            **_identities(store, subject, selection.shapes, previous_id, first_new_id),
        )
    )
    store.append("hotspot_history", hotspots, **labels)

    baseline = subject.lineup.baseline
    cells = baseline_lists(subject.request(subject.period, trained.expected), trained.outlook, selection)[
        baseline
    ]
    rivals = pd.DataFrame({"rank": np.arange(1, len(cells) + 1), "wkt": grid.to_wkt(grid.polygons[cells])})
    store.append("baseline_history", rivals, list_id=list_id, forecast=spec.name, model=baseline)

    [total] = (
        calibration.total_spread(expected, level.variance)
        .intervals(expected.sum(keepdims=True))
        .to_dict("records")
    )
    store.insert(
        "hotspot_lists",
        run_id=run_id,
        model=trained.published,
        shape=selection.shape,
        note=selection.note,
        offences=list(spec.offences) if spec.offences else None,
        settings=subject.settings,
        previous_list_id=previous_id,
        area_share=float(hotspots.area_m2.sum() / grid.area_m2.sum()),
        baseline_area_share=float(grid.area_m2[cells].sum() / grid.area_m2.sum()),
        expected=float(expected.sum()),
        lower=total["lower"],
        upper=total["upper"],
        area_expected=float(trained.expected.sum()),
        **labels,
    )
    return list_id


def _identities(
    store: Store, subject: Subject, shapes: np.ndarray, previous_id: int | None, first_new_id: int
) -> dict[str, np.ndarray]:
    """A place keeps its id and name: first from the previous list, else from any list that it was once on."""
    grid, name = subject.layout.grid, subject.spec.name
    addresses = store.query("forecast/addresses", forecast=name, as_of=subject.as_of)
    labels = np.array(
        label_hotspots(shapes, addresses, subject.layout.places_before(subject.as_of), grid), dtype=object
    )
    ids, status = np.zeros(len(shapes), dtype=int), np.full(len(shapes), "new", dtype=object)
    known = store.query("forecast/known_hotspots", forecast=name, replay=subject.replay)
    for earlier, state in (
        (known[known.list_id == previous_id], "staying"),
        (known[known.list_id != previous_id], "new"),
    ):
        unnamed = np.flatnonzero(ids == 0)
        match = match_hotspots(shapes[unnamed], grid.from_wkt(earlier.wkt))
        found, old = unnamed[match >= 0], earlier.iloc[match[match >= 0]]
        ids[found], labels[found], status[found] = old.hotspot_id, old.label, state
    newcomers = np.flatnonzero(ids == 0)
    ids[newcomers] = first_new_id + np.arange(len(newcomers))
    # A kept name and a new one can coincide; the older hotspot has the better claim.
    by_age = np.argsort(ids)
    for row in by_age[pd.Series(labels[by_age]).duplicated().to_numpy()]:
        labels[row] = f"{labels[row]} (#{ids[row]})"
    return {"hotspot_id": ids, "label": labels, "status": status}
