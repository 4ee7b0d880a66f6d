"""Who lives where patrols would be sent. People are taken to be spread evenly within a cell.

`groups` has a column for each group and a row for each cell; other arrays have one entry a cell.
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
    """Above 1, more was forecast than happened. Each cell counts by the group's share of its people."""
    weights = _cell_shares(groups, population).T
    happened = weights @ actual
    return weights @ expected / happened.where(happened >= FEWEST_INCIDENTS)


def _cell_shares(groups: pd.DataFrame, population: np.ndarray) -> pd.DataFrame:
    return groups.div(np.where(population > 0, population, np.inf), axis=0)
