"""What the engine is given: the area with its incidents, and what earlier runs have left."""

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
    """Shapes and positions are in the grid's CRS. Tables of cells are in the grid's order."""

    name: str
    layout: Layout
    incidents: Incidents
    streets: Streets | None = None  # else they are traced from the incidents' addresses
    corrections: Corrections = ()  # of the offences' categories
    shifts: Shifts = field(default_factory=Shifts)
    districts: np.ndarray | None = None  # each cell's, if they are drawn; else recent incidents say
    population: pd.Series | None = None
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)  # people, for the audit and never a model
    drawn_exclusions: dict[str, np.ndarray] = field(default_factory=dict)  # by path, for `exclude`


@dataclass(frozen=True, eq=False, kw_only=True)
class HotspotList:
    period: Period
    selection: Selection
    rows: pd.DataFrame  # a row a hotspot, best first, in the columns of `hotspot_history`
    baseline: np.ndarray  # the shapes that plain past counts would have listed
    baseline_model: str = ""  # of a new list: the way of counting that gave them
    figures: dict  # of the list as a whole, in the columns of `hotspot_lists`


@dataclass(frozen=True, eq=False, kw_only=True)
class Earlier:
    """What earlier runs of a forecast have left. A first run needs none of it."""

    in_force: HotspotList | None = None  # it stands, and no new list is chosen
    kept: Selection | None = None  # a new list has these shapes
    previous: pd.DataFrame | None = None  # the hotspots of the list before this run's
    listed: pd.DataFrame | None = None  # every hotspot ever listed, as last drawn: hotspot_id, label, wkt
    next_id: int = 1
    scores: pd.DataFrame | None = None  # of the matured lists that were issued under today's settings
    searches: pd.DataFrame | None = None  # of the models' settings, in the columns of `tuning_results`
