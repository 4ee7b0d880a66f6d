"""The figures in docs/accuracy.md, but for the yearly hotspot yardstick.

Usage: python benchmarks/accuracy.py [cells] [intervals] [weekly]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from cities import configure, crimeforecast, query


def cells(folder: Path) -> None:
    """Raleigh with default features and models."""
    config = configure(folder, "raleigh_study", 'offences = ["ASSAULT"]\nhotspot_shape = "cells"')
    for year in (2019, 2020):
        crimeforecast("run", config, "--as-of", f"{year}-01-01")
        scores = query(config, "FROM metrics WHERE kind = 'test' AND coalesce(top, 200) = 200")
        print(year, "published:", query(config, "FROM forecast_summary").published_model[0])
        print(
            scores.pivot(index="model", columns="metric", values="value")[
                ["poisson_deviance", "rmse", "auc", "caught"]
            ]
            .dropna()
            .round(4)
        )


def intervals(folder: Path) -> None:
    """St. Louis assaults: the lists that replays really issued, against the year that followed."""
    config, rows = configure(folder, "st_louis"), []
    for year in range(2014, 2020):
        crimeforecast("run", config, "--as-of", f"{year}-01-01")
        coverage = query(config, "FROM interval_coverage WHERE kind = 'test' AND unit = 'hotspots'").iloc[0]
        scores = query(config, "FROM metrics WHERE kind = 'test' AND model = 'hotspots' AND metric = 'rri'")
        rows.append((coverage.inside, coverage.promised, scores.value[0]))
        print(year, "inside {:.2f}, promised {:.3f}, expected over actual {:.2f}".format(*rows[-1]))
    print("mean inside {:.3f}, promised {:.3f}, expected over actual {:.2f}".format(*np.mean(rows, axis=0)))


def weekly(folder: Path) -> None:
    """The last 52 whole weeks of each city, against the top cells by 52-week count."""
    ratios = []
    for city, offences in (("portland", "MOTOR VEHICLE THEFT"), ("st_louis", "LARC*")):
        config = configure(folder / city, city, f'offences = ["{offences}"]\nhorizon = "1 week"')
        crimeforecast("backtest", config, "--periods", 52)
        scores = query(
            config,
            """SELECT model, sum(value) FILTER (metric = 'caught' AND top = 100) AS caught,
                avg(value) FILTER (metric = 'poisson_deviance') AS deviance,
                count(DISTINCT period_start) AS weeks
            FROM metrics GROUP BY model ORDER BY model""",
        ).set_index("model")
        scores["ratio"] = scores.caught / scores.caught["last_year"]
        print(
            city,
            scores.round(4),
            query(config, "SELECT unit, avg(inside), avg(promised) FROM interval_coverage GROUP BY unit"),
            sep="\n",
        )
        ratios.append(scores.ratio["hotspots"])
    print(f"geometric mean: {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    for check in sys.argv[1:] or ["cells", "intervals", "weekly"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"cells": cells, "intervals": intervals, "weekly": weekly}[check](Path(scratch))
