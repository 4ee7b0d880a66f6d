"""How often `impact` finds an effect where nothing was done, and where a drop was planted.

Usage: python -m benchmarks.impact_placebos [DRAWS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support import interventions

SHARED = Path(__file__).resolve().parents[2] / "shared"


def varied_placebo(grid, rows, random):
    offence = random.choice(sorted(rows.offence.dropna().unique()))
    design = {
        "hotspots": int(random.choice([5, 20, 50, 100])),
        "months": int(random.choice([3, 6, 12])),
        "picked_on": int(random.choice([3, 12, 36])),
        "among": int(random.choice([1, 2])),
        "radius": random.choice([None, None, 120, 250]),
    }
    return interventions.placebo(grid, rows[rows.offence == offence], random, **design)


def summarise(name, results):
    treated = pd.DataFrame(result.changes["treated"] for result in results)
    found = {
        zone: np.mean([result.changes[zone].p_value < 0.05 for result in results])
        for zone in results[0].changes
    }
    print(
        f"{name}, {len(results)} draws: "
        + ", ".join(f"{zone} {share:.1%}" for zone, share in found.items())
        + f"; treated fell {(treated.verdict == 'fell').mean():.1%}"
        + f", mean change {(treated.change / treated.expected).mean():+.1%}"
        + f", lean {treated.observed.sum() / treated.expected.sum() - 1:+.1%}"
        + f", median detectable drop {treated.detectable_drop.fillna(1).median():.0%}",
        flush=True,
    )


def main(draws):
    random = np.random.default_rng(0)
    grid, rows = interventions.st_louis(SHARED)
    larceny = rows[rows.offence == "larceny"]
    for name, drop in (("nothing done", 0), ("30% drop", 0.3)):
        design = {"hotspots": 50, "months": 12, "picked_on": 12, "drop": drop}
        results = [interventions.placebo(grid, larceny, random, **design) for _ in range(draws)]
        summarise(f"St. Louis, top 50 larceny cells, {name}", results)
    summarise("St. Louis, varied placebos", [varied_placebo(grid, rows, random) for _ in range(draws)])
    for city in (interventions.chicago, interventions.portland):
        grid, rows = city(SHARED)
        results = [varied_placebo(grid, rows, random) for _ in range(draws // 2)]
        summarise(f"{city.__name__.title()}, varied placebos", results)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
