"""How well stops are found in the tracks of two simulators, and what a night of pings costs.

The simulated town's hotspots are patrolled for some days, and a file a day, shuffled, goes through `ingest`.
With `speed`, a night of a million pings is timed against a night with none, on top of a year of small files.

Usage: python -m benchmarks.visits [DAYS | speed]
"""

import resource
import shutil
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from benchmarks import grid_tracks, street_tracks
from benchmarks.cities import crimeforecast, query
from crimeforecast.sources.simulation import write_simulated_city
from crimeforecast.store import open_state
from crimeforecast.store.layers import load_grid

PING_SECONDS = (5, 10, 15, 30, 60, 120)
NEAR_M = 50
FIRST = pd.Timestamp("2025-01-02 07:00")
KEYS = """models = "kde"
publish = "kde"
backtest_periods = 0
[[visits]]
name = "cars"
path = "cars/*.csv"
unit = "unit"
date = "time"
x = "lon"
y = "lat"
where = "status <> 'call'"
"""


def times_near(hotspots, path):
    """How often a car came near a hotspot, whether or not it stopped."""
    point, hotspot = hotspots.query(shapely.points(path.real[::3], path.imag[::3]), "dwithin", NEAR_M)
    near = pd.DataFrame({"hotspot": hotspot, "second": 3 * point}).sort_values(["hotspot", "second"])
    return int((near.groupby("hotspot").second.diff().fillna(np.inf) > 30).sum())


def simulate(department, grid, days, random):
    """The pings, the true patrols, and the number of drives past for each rate of pings."""
    pings, patrols, passes = [], [], dict.fromkeys(PING_SECONDS, 0)
    for day, shift, every in product(range(days), range(3), PING_SECONDS):
        start, unit = FIRST + pd.Timedelta(days=day, hours=8 * shift), f"{every} s, shift {shift}"
        path, on_call, made = department.shift()
        passes[every] += times_near(department.tree, path) - len(made)
        heard = np.zeros(len(made), bool)
        for device in (unit, f"{unit} radio")[: 1 + (random.random() < 1 / 3)]:
            at, xy = department.pings(path, every)
            lon, lat = grid.to_lon_lat(xy.real, xy.imag)
            columns = {"unit": device, "time": start + pd.to_timedelta(at, unit="s"), "lon": lon, "lat": lat}
            pings.append(pd.DataFrame(columns).assign(status=np.where(on_call[at], "call", "free")))
            heard |= np.array([_ends_heard(at, began, seconds, every) for _, began, seconds in made], bool)
        patrols += [
            (every, hotspot, start + pd.Timedelta(seconds=began), seconds, whole)
            for (hotspot, began, seconds), whole in zip(made, heard, strict=True)
        ]
    return (
        pd.concat(pings),
        pd.DataFrame(patrols, columns=["every", "hotspot", "start", "seconds", "heard"]),
        passes,
    )


def _ends_heard(at, began, seconds, every):
    """Whether no ping is missing at the stop's arrival or departure."""
    return (np.diff(at, append=np.inf)[at.searchsorted([began, began + seconds]) - 1] < 1.5 * every).all()


def score(patrols, visits, passes):
    """Two cars that stop together make one visit, so such stops are left out of the lengths."""
    patrols = patrols.assign(end=patrols.start + pd.to_timedelta(patrols.seconds, unit="s")).reset_index()
    visits = visits.assign(
        left_at=visits.arrived_at + pd.to_timedelta(visits.minutes, unit="min")
    ).reset_index(names="visit")
    visits["rate"] = visits.unit.str.split().str[0].astype(int)
    both = patrols.merge(patrols, on="hotspot", suffixes=("", "_other"))
    shared = both[
        (both["index"] != both.index_other) & (both.start < both.end_other) & (both.start_other < both.end)
    ]
    pairs = patrols.merge(visits, how="cross").query("every == rate and arrived_at < end and start < left_at")
    found = pairs[pairs.hotspot == pairs.hotspot_id].groupby("index").minutes.agg(["size", "sum"])
    alone = patrols[~patrols["index"].isin(shared["index"])].join(found, on="index")
    alone = alone.assign(
        found=alone["size"].notna(),
        error_s=60 * alone["sum"] - alone.seconds,
        within_two_pings=lambda rows: (rows["size"] == 1) & (rows.error_s.abs() <= 2 * rows.every),
    )
    alone["with_both_ends_heard"] = alone.within_two_pings.astype(float).where(alone.heard)
    alone["within_a_minute"] = (alone["size"] == 1) & (alone.error_s.abs() <= 60)
    table = pd.concat([alone, alone.assign(every="all")]).groupby("every", sort=False)
    table = table.agg(
        stops=("found", "size"),
        found=("found", "mean"),
        within_two_pings=("within_two_pings", "mean"),
        with_both_ends_heard=("with_both_ends_heard", "mean"),
        within_a_minute=("within_a_minute", "mean"),
        median_error_s=("error_s", "median"),
    )
    false = visits[~visits.visit.isin(pairs.visit)].rate.value_counts()
    table["drives_past"] = pd.Series(passes | {"all": sum(passes.values())})
    table["counted"] = (
        pd.Series(false.to_dict() | {"all": false.sum()}).reindex(table.index).fillna(0) / table.drives_past
    )
    return table.round(4)


def timed(config):
    """Seconds on the clock, and of CPU."""
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    crimeforecast("ingest", config)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter() - started, sum(after[:2]) - sum(before[:2])]).round(1)


def write_days(pings, folder):
    for day, rows in pings.groupby(pings.time.dt.date):
        rows.sample(frac=1, random_state=0).to_csv(folder / f"{day}.csv", index=False, float_format="%.6f")


def time_a_night(config, cars, day):
    """`day` is repeated for a year in small files, and then many times over for one night."""
    for later in range(350):
        write_days(day.assign(time=day.time + pd.Timedelta(days=later)), cars)
    crimeforecast("ingest", config)
    quiet, copies = timed(config), -(-1_000_000 // len(day))
    night = pd.concat(
        day.assign(unit=day.unit + f" {copy}", time=day.time + pd.Timedelta(days=355, seconds=97 * copy))
        for copy in range(copies)
    )
    night.sort_values("time").to_csv(cars / "night.csv", index=False, float_format="%.6f")
    print(f"Seconds, and CPU seconds. With no new pings: {quiet}; with {len(night):,}: {timed(config)}")
    config.write_text(config.read_text().split("[[visits]]")[0])
    crimeforecast("ingest", config)
    print(f"With no [[visits]]: {timed(config)}")


def main(days, speed):
    with tempfile.TemporaryDirectory() as name:
        config = write_simulated_city(Path(name), years=3)
        cars, keys = (
            config.with_name("cars"),
            config.read_text().replace("hotspots = 20", "hotspots = 60") + KEYS,
        )
        config.write_text(keys.split("[[visits]]")[0])
        crimeforecast("run", config)
        with open_state(config.with_name("city-output")) as store:
            grid, hotspots = load_grid(store), store.read("hotspots").sort_values("rank")
            shapes, streets = grid.from_wkt(hotspots.wkt), grid.from_wkt(store.read("streets").wkt)
        for simulator in (street_tracks,) if speed else (street_tracks, grid_tracks):
            random = np.random.default_rng(0)
            pings, patrols, passes = simulate(
                simulator.Department(shapes, streets, random), grid, days, random
            )
            shutil.rmtree(cars, ignore_errors=True)
            cars.mkdir()
            config.write_text(keys.replace('name = "cars"', f'name = "{simulator.__name__}"'))
            if speed:
                morning = pings[pings.time.dt.date == FIRST.date()]
                time_a_night(config, cars, morning[morning.unit.str.match("30|60|120")])
                continue
            write_days(pings, cars)
            crimeforecast("ingest", config)
            patrols["hotspot"] = hotspots.hotspot_id.to_numpy()[patrols.hotspot]
            table = score(patrols, query(config, "FROM visits"), passes)
            print(simulator.__name__, table.to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    is_speed = sys.argv[1:] == ["speed"]
    main(1 if is_speed else int(sys.argv[1]) if sys.argv[1:] else 10, is_speed)
