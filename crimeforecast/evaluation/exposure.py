"""Measures who lives where patrols would be sent, for the audit by race and ethnicity.

`groups` has the residents of each group (columns) in each cell (rows). Other arrays have an entry for each
cell, and each result has one for each group. People are taken to be spread evenly within a cell.
"""

import numpy as np
import pandas as pd

FEWEST_INCIDENTS = 20  # below this, forecast over actual is mostly noise


def share_of_residents(groups: pd.DataFrame, population: np.ndarray, inside: np.ndarray) -> pd.Series:
    """Each group's share of the people in an area that takes in the share `inside` of each cell."""
    people = inside @ population
    return groups.T @ inside / (people if people >= 1 else np.nan)


def share_at_incidents(groups: pd.DataFrame, population: np.ndarray, incidents: np.ndarray) -> pd.Series:
    """Each group's share of the people in an incident's cell, averaged over incidents in inhabited cells."""
    counted = incidents @ (population > 0)
    return _cell_shares(groups, population).T @ incidents / (counted or np.nan)


def forecast_over_actual(
    groups: pd.DataFrame, population: np.ndarray, expected: np.ndarray, actual: np.ndarray
) -> pd.Series:
    """Forecast over actual incidents, with each cell weighted by the group's share of its people."""
    weights = _cell_shares(groups, population).T
    happened = weights @ actual
    return weights @ expected / happened.where(happened >= FEWEST_INCIDENTS)


def _cell_shares(groups: pd.DataFrame, population: np.ndarray) -> pd.DataFrame:
    return groups.div(np.where(population > 0, population, np.inf), axis=0)
