"""The two studies' published figures beside ours, as Markdown tables.

Usage: python -m benchmarks.studies [--tune]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from crimeforecast.models.likelihood import single_threaded
from crimeforecast.models.nb2 import fit_nb2
from crimeforecast.models.risk_terrain import fit_risk_terrain
from crimeforecast.store import open_published
from tests.support import studies

SHARED = Path(__file__).resolve().parents[2] / "shared"
PUBLISHED_CV_RMSE = {(2019, "forest"): 0.8072, (2019, "cubist"): 0.8035}
PUBLISHED_CV_RMSE |= {(2020, "forest"): 0.8034, (2020, "cubist"): 0.8092}


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def heading(*cells):
    print()
    show(*cells)
    show(*["---"] * len(cells))


def raleigh(tune):
    heading("Year", "Model", "", "RMSE", "R²", "AUC", "Top 50", "Top 100", "Top 200", "CV RMSE", "Settings")
    seconds = []
    for year in (2019, 2020):
        with tempfile.TemporaryDirectory() as out:
            command = ["run", SHARED / "cities/raleigh_study.toml", "--as-of", f"{year}-01-01", "--out", out]
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "crimeforecast", *command, *(["--tune"] if tune else [])],
                check=True,
                capture_output=True,
            )
            seconds.append(time.perf_counter() - started)
            with open_published(Path(out)) as store:
                for model in ("forest", "cubist"):
                    published = studies.PUBLISHED[year, model]
                    show(year, model, "study", *published, PUBLISHED_CV_RMSE[year, model], "")
                    show("", "", "ours", *our_figures(store, model), *tuned_figures(store, model))
                show("", "three_years", "ours", *our_figures(store, "three_years"), "", "")
    print(
        f"\nThe slower run took {max(seconds):.1f} s: {max(seconds) / 1200:.3f} of the study's Cubist search."
    )


def our_figures(store, model):
    rmse, r2, auc, *caught = studies.study_figures(store, model)
    return f"{rmse:.4f}", f"{r2:.3f}", f"{auc:.3f}", *map(round, caught)


def tuned_figures(store, model):
    for row in store.records("tuned_settings", model=model):
        return f"{row['rmse']:.4f}", row["settings"]
    return "", ""


def dc_street_units():
    fit = fit_nb2(*studies.dc_street_units(SHARED))
    heading("", "Intercept", *studies.DC_COEFFICIENTS, "alpha", "Log-likelihood")
    show("statsmodels", -4.5102, *studies.DC_COEFFICIENTS.values(), 3.4173, -29441.14)
    show("ours", *np.round([fit.intercept, *fit.coefficients, fit.alpha], 4), f"{fit.log_likelihood:.2f}")


def planted_terrain():
    measures, groups, counts = studies.planted_terrain(side=300)
    fit = fit_risk_terrain(measures, counts, groups)
    heading("Group", "Planted effect", "Fitted", "Planted loadings", "Fitted")
    for group, columns in groups.items():
        loadings = fit.loadings[list(columns)].round(2).tolist() if fit.has_effect[group] else "no effect"
        planted = studies.PLANTED_LOADINGS[group]
        show(group, studies.PLANTED_EFFECTS[group], f"{fit.effects[group]:.2f}", planted, loadings)
    show("alpha", studies.PLANTED_ALPHA, f"{fit.alpha:.3f}", "", "")


def against_adam():
    measures, groups, counts = studies.planted_terrain()
    studies.adam_loss(measures, groups, counts, steps=1)  # so that its imports are not timed
    started = time.process_time()
    ours = -fit_risk_terrain(measures, counts, groups).log_likelihood / len(counts)
    fitted = time.process_time()
    with single_threaded():
        adam = studies.adam_loss(measures, groups, counts)
    ratio = (fitted - started) / (time.process_time() - fitted)
    print(f"\nLoss on {len(counts):,} cells: ours {ours:.6f}, Adam {adam:.6f}; {ratio:.4f} of its CPU time.")


if __name__ == "__main__":
    dc_street_units()
    planted_terrain()
    against_adam()
    raleigh(tune="--tune" in sys.argv)
