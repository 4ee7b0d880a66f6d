"""Estimates where, within and between cells, the coming period's incidents will fall.

Past incidents by site and the cell forecast go in, and an `Intensity` comes out. An incident happens either
at a site that has had one before, or somewhere new. Each case is a mixture of simple maps made from the past.
The mixing weights are fitted to the area's last few periods, each predicted from what came before it, so the
data chooses the decay and the bandwidth. The result is then scaled toward the cell forecast.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from crimeforecast.arrays import Columns
from crimeforecast.hotspots.request import Request
from crimeforecast.hotspots.sites import PointKernel, Sites
from crimeforecast.models.mixture import mixture_weights

# For a current run of incidents, the last year, and the long term.
HALF_LIVES_DAYS = np.array([60, 365, 1825])
WIDTHS = (0.08, 0.3, 1.0)  # of the kernels, in cells; the first is too narrow for the lattice of nodes
NODES_A_SIDE = 3  # of a cell: about as far apart as the second kernel is wide
FOLDS = 4  # past periods from which the weights are learnt
MIN_FOLD_DAYS = 182  # a week or a month has too few incidents to weigh so many maps
EM_STEPS = 100  # a fixed number, so that the same incidents give the same weights
# Pseudo-counts that shrink a site's share of repeats, and the offence's share of its incidents.
REPEAT_PRIOR, OTHER_PRIOR = 5, 3
OWN_FLOOR = 0.1  # incidents credited to a site that has had only other offences
# The mixture's floor, as a share of an even map, so that one lone new site cannot set the weights.
UNEXPLAINED = 0.02
PSEUDO_INCIDENTS = 3  # credited to every map, so that a thin history gives an even mixture
# This many incidents are spread evenly over each map, so that one made from a handful is not too sharp.
THIN_MAP = 10
PRIOR_POWER = 0.5  # 0 would ignore the forecast; 1 would match it cell by cell
PRIOR_WIDTH = 0.7  # the blur, in cells, with which the intensity is compared with the forecast
SOFT_WIDTH = 0.17  # in cells: the error of a recorded position, and the spread of `nearby`
MISPLACED = 0.5  # the share of `exact` that is treated as if its position had that error


@dataclass(frozen=True, eq=False)
class Intensity(Columns):
    """Expected incidents at sites, and at a lattice of nodes between them. Positions are in cells."""

    x: np.ndarray
    y: np.ndarray
    exact: np.ndarray  # expected at this very position
    nearby: np.ndarray  # expected around it
    seen: np.ndarray  # past incidents at this position

    def weighted_by_harm(self, request: Request) -> "Intensity":
        """The expected harm at each position if the request has a `mean_harm`, and otherwise itself."""
        if request.mean_harm is None:
            return self
        each = request.mean_harm(self.x, self.y)
        return replace(self, exact=self.exact * each, nearby=self.nearby * each)

    @property
    def sharp(self) -> np.ndarray:
        """The part that a shape holds if it covers the position itself."""
        return self.exact * (1 - MISPLACED)

    @property
    def soft(self) -> np.ndarray:
        """The rest, which is taken to be spread around the position by `SOFT_WIDTH`."""
        return self.exact * MISPLACED + self.nearby


def estimate_intensity(request: Request, sites: Sites, cells: np.ndarray) -> Intensity:
    """The intensity inside the grid `cells`, where it adds up to about the request's forecast."""
    grid, offsets = request.grid, (np.arange(NODES_A_SIDE) + 0.5) / NODES_A_SIDE
    x = np.concatenate([sites.x, (grid.columns[cells, None] + np.tile(offsets, NODES_A_SIDE)).ravel()])
    y = np.concatenate([sites.y, (grid.rows[cells, None] + offsets.repeat(NODES_A_SIDE)).ravel()])
    nodes = len(x) - len(sites)
    kernels = [PointKernel(sites.x, sites.y, width) for width in WIDTHS]
    new_share, site_weights, spread_weights = _learn(request, sites, kernels)
    maps = _simple_maps(sites, kernels, 0)
    by_width = new_share * spread_weights.reshape(len(WIDTHS), -1) @ maps.sources
    between = [
        PointKernel(x, y, width)(np.pad(masses, (0, nodes)))[len(sites) :]
        for width, masses in zip(WIDTHS[1:], by_width[1:], strict=True)
    ]
    exact = np.pad((1 - new_share) * site_weights @ maps.shares_at(slice(None)), (0, nodes))
    nearby = np.concatenate([by_width[0], np.sum(between, axis=0) / NODES_A_SIDE**2])
    scale = _toward_prior(request, cells, x, y, exact + nearby)
    seen = np.pad(sites.own.sum(axis=1).clip(0), (0, nodes))
    return Intensity(x, y, exact=exact * scale, nearby=nearby * scale, seen=seen)[scale > 0]


@dataclass(frozen=True, eq=False)
class _Maps:
    """The maps of the mixture on one day. Arrays have a row for each map and a column for each site."""

    known: np.ndarray  # whether the site has had an incident of any kind
    at_sites: list[np.ndarray]  # how each map would divide incidents among the known sites, up to a factor
    sources: np.ndarray  # shares to be spread by the kernels
    spread: list[np.ndarray]  # the density that this gives, for each width and source

    def shares_at(self, sites: np.ndarray | slice) -> np.ndarray:
        """Each of the `at_sites` maps' share of incidents at some sites."""
        return np.array([own[sites] / max(own.sum(), 1e-300) for own in self.at_sites])


def _simple_maps(sites: Sites, kernels: list[PointKernel], days_ago: float) -> _Maps:
    """The maps as they would have been made `days_ago`, from the incidents that are older than that."""
    age = np.arange(sites.own.shape[1]) - days_ago
    decay = (age > 0)[:, None] * 0.5 ** (age.clip(0)[:, None] / np.append(HALF_LIVES_DAYS, np.inf))
    # Each site's days with an incident, weighted by each of the half-lives in turn, and last unweighted.
    latest, recent, lasting, ever = np.maximum((sites.own_days @ decay).T, 0, order="C")
    recent_other, other = np.maximum((sites.other_days @ decay[:, 1:3]).T, 0, order="C")
    own, known = [latest, recent, lasting], (ever > 0) | (other > 0)
    repeats, root_ever, root_other = (ever - 1).clip(0), np.sqrt(ever.clip(1)), np.sqrt(other)
    own_record = [
        *own,
        # Repeats at a site say more than scattered incidents do.
        *(each * repeats / (ever + REPEAT_PRIOR) for each in own),
        (sites.own @ decay[:, 1] - recent).clip(0),  # second and later incidents of one day
        np.sqrt(other * lasting),
        # How busy it is now, times the offence's part there.
        recent_other * (lasting + OWN_FLOOR) / (other + OTHER_PRIOR),
    ]
    even = THIN_MAP * known / max(known.sum(), 1)
    # One busy address says less about its neighbours than as many incidents at different addresses.
    sources = _shares(np.array([recent / root_ever, lasting / root_ever, root_other]))
    spread, at_sites = [], [*(each + even for each in own_record), known]
    masses = np.column_stack([*sources, known])
    for smooth in kernels:
        near_recent, near_lasting, near_other, near_sites = smooth(masses).T
        spread += [near_recent, near_lasting, near_other]
        # The incidents around a site, shared among the sites there evenly, and by their other offences.
        at_sites += [
            near_lasting * known / near_sites.clip(1e-9),
            near_lasting * root_other / near_other.clip(1e-12),
        ]
    return _Maps(known, at_sites, sources, spread)


def _learn(
    request: Request, sites: Sites, kernels: list[PointKernel]
) -> tuple[float, np.ndarray, np.ndarray]:
    """The share of incidents at new sites, and the weights of the `at_sites` and the `spread` maps."""
    ages = np.arange(sites.own.shape[1])
    fold_days = min(max(request.horizon_days, MIN_FOLD_DAYS), sites.own.indices.max(initial=0) / (FOLDS + 1))
    repeats, novel, new_shares = [], [], []
    for fold in range(FOLDS):
        start, end = (fold + 1) * fold_days, fold * fold_days
        maps = _simple_maps(sites, kernels, start)
        happened = (sites.own @ ((ages <= start) & (ages > end))).clip(0)
        old, new = (np.flatnonzero(which & (happened > 0)) for which in (maps.known, ~maps.known))
        repeats.append((maps.shares_at(old), happened[old]))
        novel.append((np.array([density[new] for density in maps.spread]), np.ones(len(new))))
        # A new site counts once: from its second incident on, it is a known one.
        new_shares.append((len(new) + 1) / (happened.sum() + 2))
    return (
        new_shares[0],
        _weights(repeats, 1e-12),
        _weights(novel, UNEXPLAINED / len(request.grid)),
    )


def _weights(folds: list[tuple[np.ndarray, np.ndarray]], floor: float) -> np.ndarray:
    """The maps' mixing weights. Each fold has the maps' values at some sites, and those sites' incidents."""
    densities, counts = (np.hstack(part) for part in zip(*folds, strict=True))
    return mixture_weights(densities, counts, prior_incidents=PSEUDO_INCIDENTS, steps=EM_STEPS, floor=floor)


def _shares(maps: np.ndarray) -> np.ndarray:
    return maps / maps.sum(axis=1, keepdims=True).clip(1e-300)


def _toward_prior(
    request: Request, cells: np.ndarray, x: np.ndarray, y: np.ndarray, mass: np.ndarray
) -> np.ndarray:
    """The factor for each mass that gives `cells` the forecast's total, and moves each toward its own."""
    grid = request.grid
    row, column = y.astype(int).clip(max=grid.shape[0] - 1), x.astype(int).clip(max=grid.shape[1] - 1)
    wanted, ours = np.zeros(grid.shape, dtype=bool), np.zeros(grid.shape)
    wanted[grid.rows[cells], grid.columns[cells]] = True
    np.add.at(ours, (row, column), mass)
    compared = wanted & (grid.raster(request.open_cells) > 0)
    ours, theirs = ours * compared, grid.raster(request.prior) * compared
    level = theirs.sum() / max(ours.sum(), 1e-300)
    ours, theirs = (
        ndimage.gaussian_filter(r, PRIOR_WIDTH, mode="constant") + 1e-9 for r in (ours * level, theirs)
    )
    return (level * wanted * (theirs / ours) ** PRIOR_POWER)[row, column]
