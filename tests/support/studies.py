"""Tables for the models' tests: the Raleigh study's own, and simulated ones with known answers."""

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.terrain import Terrain
from crimeforecast.features.proximity import nearness
from crimeforecast.grid import build_grid
from crimeforecast.models.base import Training

# RMSE, R², AUC, and incidents caught in the top 50, 100 and 200 cells, as the study gives them.
PUBLISHED = {
    (2019, "forest"): (0.8209, 0.676, 0.893, 847, 1282, 1828),
    (2019, "cubist"): (0.8503, 0.664, 0.883, 864, 1283, 1849),
    (2020, "forest"): (0.8959, 0.554, 0.888, 635, 952, 1461),
    (2020, "cubist"): (0.9035, 0.548, 0.876, 622, 898, 1457),
}
DC_COEFFICIENTS = {
    "TotalLic": 0.5529,
    "CFS1": 0.0339,
    "CFS2": 0.0394,
    "CFS1Neigh": 0.0016,
    "CFS2Neigh": 0.0346,
    "log_area": 0.5021,
}
PLANTED_EFFECTS = {"bar": 1.5, "metro": 0.8, "park": 0.0}
PLANTED_LOADINGS = {"bar": [0.5, 0.3, 0.2, 0, 0], "metro": [0, 0.6, 0, 0, 0.4], "park": [0.2] * 5}
PLANTED_ALPHA = 0.7


def paper_year(shared, year):
    table = pd.read_parquet(shared / "data/raleigh/paper_features.parquet")
    return table[table.period == year].set_index("id_grid").sort_index()


def dc_street_units(shared):
    units = pd.read_parquet(shared / "data/dc_street_units/street_units.parquet")
    return units.assign(log_area=np.log(units.AreaMinWat))[list(DC_COEFFICIENTS)], units.TotalCrime


def training_of(features, counts, exposure=None, weights=None, terrain=None):
    ones = np.ones(len(counts))
    return Training(
        features,
        np.asarray(counts, float),
        ones if exposure is None else exposure,
        ones if weights is None else weights,
        tuple(features.columns),
        terrain or {},
    )


def nb2_counts(generator, mean, alpha):
    return generator.poisson(mean * generator.gamma(1 / alpha, alpha, len(mean)))


def small_training(rows=600, seed=0):
    """Counts that follow `past` closely, `bars: "open"` a little and `noise` not at all."""
    generator = np.random.default_rng(seed)
    risk = generator.gamma(0.5, 4, rows)
    bars = generator.poisson(0.4, rows)
    features = pd.DataFrame(
        {"past": generator.poisson(3 * risk) / 3, 'bars: "open"': bars, "noise": generator.normal(size=rows)},
        index=np.arange(rows) + 101,
        dtype=float,
    )
    return training_of(features, generator.poisson(risk + bars), terrain={"bars": ('bars: "open"',)})


def point_places(classes, x, y):
    return pd.DataFrame({"class": classes, "geometry": shapely.points(x, y), "x": x, "y": y})


def planted_terrain(side=140, seed=0):
    """A square city of 100 m cells: its measures, their groups, and counts drawn from the planted model."""
    generator = np.random.default_rng(seed)
    grid = build_grid(shapely.box(0, 0, side * 100, side * 100), "EPSG:32615", 100)
    classes = np.repeat(list(PLANTED_EFFECTS), side**2 // 50)
    places = point_places(classes, *generator.uniform(0, side * 100, (2, len(classes))))
    measures, groups = nearness(grid, places, Terrain())
    measures = measures.astype(float) / measures.max()
    log_mean = -0.5 + sum(
        effect * measures[list(groups[group])].to_numpy() @ PLANTED_LOADINGS[group]
        for group, effect in PLANTED_EFFECTS.items()
    )
    return measures, groups, nb2_counts(generator, np.exp(log_mean), PLANTED_ALPHA)


def adam_loss(measures, groups, counts, steps=5000):
    """The mean loss that the published recipe reaches: softmax loadings, and Adam at a rate of 0.001."""
    import torch

    blocks = [torch.tensor(measures[list(columns)].to_numpy()) for columns in groups.values()]
    shares = [torch.zeros(block.shape[1], dtype=torch.float64, requires_grad=True) for block in blocks]
    log_effects, intercept, log_alpha = (
        torch.zeros(size, dtype=torch.float64, requires_grad=True) for size in (len(blocks), 1, 1)
    )
    observed = torch.tensor(counts, dtype=torch.float64)
    optimiser = torch.optim.Adam([*shares, log_effects, intercept, log_alpha], lr=0.001)
    for _ in range(steps):
        optimiser.zero_grad()
        scores = torch.stack([block @ share.softmax(0) for block, share in zip(blocks, shares, strict=True)])
        log_odds = intercept + log_effects.exp() @ scores + log_alpha
        distribution = torch.distributions.NegativeBinomial((-log_alpha).exp(), logits=log_odds)
        loss = -distribution.log_prob(observed).mean()
        loss.backward()
        optimiser.step()
    return loss.item()


def study_figures(store, model):
    """A model's test figures, in the order of `PUBLISHED`."""
    values = {
        (row["metric"], row["top"]): row["value"]
        for row in store.records("metrics", model=model, kind="test")
    }
    return *(values[name, None] for name in ("rmse", "r2", "auc")), *(
        values["caught", top] for top in (50, 100, 200)
    )
