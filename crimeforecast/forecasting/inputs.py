"""The data that the engine is given: the area with its incidents, and what earlier runs have left."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crimeforecast.config.offences import Corrections
from crimeforecast.config.shifts import Shifts
from crimeforecast.features.table import Layout
from crimeforecast.hotspots.selection import Selection
from crimeforecast.hotspots.streets import Streets
from crimeforecast.incidents.table import Incidents
from crimeforecast.periods import Period


@dataclass(frozen=True, eq=False, kw_only=True)
class Inputs:
    """An area and its incidents. Shapes are in the grid's CRS, and values for cells in the grid's order."""

    name: str
    layout: Layout
    incidents: Incidents
    streets: Streets | None = None  # if None, they are traced from the incidents' addresses
    corrections: Corrections = ()  # the user's changes to offences' categories
    shifts: Shifts = field(default_factory=Shifts)
    districts: np.ndarray | None = None  # each cell's district; if None, it is inferred from the incidents
    population: pd.Series | None = None
    # Each group's residents in each cell, for the audit only.
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    drawn_exclusions: dict[str, np.ndarray] = field(default_factory=dict)  # by path, for `exclude`


@dataclass(frozen=True, eq=False, kw_only=True)
class HotspotList:
    """The hotspots that are issued for a period."""

    period: Period
    selection: Selection
    rows: pd.DataFrame  # a row a hotspot, best first, in the columns of `hotspot_history`
    baseline: np.ndarray  # the shapes that plain past counts would have listed
    baseline_model: str = ""  # the baseline that chose those shapes; set only on a new list
    desks: np.ndarray | None = None  # x and y of the desks that were left out; set only on a new list
    basis: dict | None = None  # as `basis_of` gives it; set only on a new list
    figures: dict  # of the list as a whole, in the columns of `hotspot_lists`


@dataclass(frozen=True, eq=False, kw_only=True)
class EarlierRuns:
    """What earlier runs of a forecast have left. A first run needs none of it."""

    in_force: HotspotList | None = None  # the current list, if it stays and no new one is to be chosen
    kept: Selection | None = None  # during a trial, the shapes that a new list must keep
    previous: pd.DataFrame | None = None  # the hotspots of the list before this run's
    listed: pd.DataFrame | None = None  # every hotspot ever listed, as last drawn: hotspot_id, label, wkt
    next_id: int = 1  # the next unused hotspot id
    # The scores of the finished lists that were issued under today's settings.
    scores: pd.DataFrame | None = None
    searches: pd.DataFrame | None = None  # the results of tuning, as in `tuning_results`
