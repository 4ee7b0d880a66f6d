"""Tells a geocoder's default point from a real repeat address.

Size alone cannot: a supermarket may top a city's list. A default point gives itself away by rows that belong
elsewhere (many streets, many districts, no address), or by being far out of line at a telling spot or with
the whole city's mix of offences.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

MIN_ROWS = 20
OUT_OF_LINE = 5  # times the rows of the fifth busiest other point
FAR_OUT_OF_LINE = 20
_NO_ADDRESS = (
    r"^(UNK\w*|N/?A|NONE|NULL|NO (ADDRESS|LOCATION)|NOT .*|REDACTED|WITHHELD|CONFIDENTIAL|UNSPECIFIED)\b|^$"
)
_HOUSE_NUMBER = r"^[\d\sX-]*\d[\dX]*\s+(BLOCK\s+(OF\s+)?)?"
_POLICE_ADDRESS = r"\bPOLICE|\bSHERIFF"


@dataclass(frozen=True)
class Pile:
    x: float
    y: float
    evidence: str | None  # None for a point that is out of line, but may well be real


def find_piles(points: pd.DataFrame, labels: pd.DataFrame, offences: pd.Series) -> list[Pile]:
    """Judge the busiest points of a period.

    `points`, busiest first, has x, y, rows, `landmark` (what the spot is, if telling), and the period's
    all_rows, all_points and all_cells. `labels` counts their rows by point, offence, address and district;
    `offences` counts the period's.
    """
    streets = (
        labels["address"].astype("str").fillna("").str.upper().str.replace(_HOUSE_NUMBER, "", regex=True)
    )
    labels = labels.assign(street=streets.mask(streets.str.match(_NO_ADDRESS)))
    rows = points["rows"].to_numpy()
    yardstick = np.where(np.arange(len(rows)) < 5, rows[5], rows[4]) if len(rows) > 5 else np.inf
    points = points.assign(yardstick=yardstick, times=rows / yardstick)
    points = points.join([_spread(labels, column, points) for column in ("street", "district")])
    usual = points.quantile(0.5, numeric_only=True, interpolation="lower").to_dict()
    piles = []
    for at, point in points[points["rows"] >= MIN_ROWS].to_dict("index").items():
        evidence = _belongs_elsewhere(point, usual)
        out_of_line = point["times"] >= OUT_OF_LINE and point["rows"] >= point["all_rows"] / 500
        if out_of_line and not evidence:
            evidence = _is_no_address(point, labels[labels["point"] == at], offences)
        if evidence or out_of_line:
            piles.append(Pile(point["x"], point["y"], evidence))
    return piles


def _spread(labels: pd.DataFrame, column: str, points: pd.DataFrame) -> pd.DataFrame:
    """For each point: the share of rows with a value, the values, and the share outside the commonest two."""
    counts = labels.groupby(["point", column])["rows"].sum().sort_values(ascending=False).groupby("point")
    spread = {
        f"{column}_filled": counts.sum() / points["rows"],
        f"{column}s": counts.size(),
        f"{column}_scatter": (counts.sum() - counts.head(2).groupby("point").sum()) / points["rows"],
    }
    return pd.DataFrame(spread).reindex(points.index).fillna(0)


def _belongs_elsewhere(point: dict, usual: dict) -> str | None:
    """Each sign counts only if the usual busy point lacks it. Where all positions are coarse, all have it."""
    many_streets = point["streets"] >= max(12, 5 * usual["streets"])
    if many_streets and point["street_scatter"] >= point["street_filled"] / 2:
        return f"its rows name {point['streets']:.0f} different streets"
    many_districts = point["districts"] >= max(4, 2 * usual["districts"])
    if many_districts and point["district_scatter"] >= 0.3 + usual["district_scatter"]:
        return f"its rows name {point['districts']:.0f} different districts"
    if point["times"] >= 2 and point["street_filled"] < 0.2 and usual["street_filled"] > 0.8:
        return "its rows have no address"
    return None


def _is_no_address(point: dict, labels: pd.DataFrame, offences: pd.Series) -> str | None:
    """The evidence against a point that is out of line, if there is any."""
    at_police = labels["rows"][labels["street"].str.contains(_POLICE_ADDRESS, na=False)].sum()
    if point["landmark"] == "police" or at_police > point["rows"] / 2:
        return "it is at a police station"
    has_repeats = point["yardstick"] >= 10
    # With one point a cell, a point stands for many addresses and may hold any mix.
    if point["street_filled"] > 0.5 or (has_repeats and point["all_points"] <= 1.02 * point["all_cells"]):
        return None
    if point["landmark"] == "centre":
        return "it is at the centre of the area"
    mirrors = _mirrors_the_area(labels.groupby("offence")["rows"].sum(), offences)
    if mirrors:
        return "its offences mirror the whole area's, as no one address's do"
    if mirrors is None and has_repeats and point["times"] >= FAR_OUT_OF_LINE:
        return f"it has {point['times']:.0f} times the incidents of other busy addresses"
    return None


def _mirrors_the_area(own: pd.Series, everywhere: pd.Series) -> bool | None:
    """Whether a point's offences could be a random draw from the rest; None if labels are too few to tell."""
    own = own.reindex(everywhere.index, fill_value=0)
    rest = (everywhere - own) / max((everywhere - own).sum(), 1)
    if not own.sum() or rest.max() > 0.8:
        return None
    distance = (own / own.sum() - rest).abs().sum() / 2
    by_chance = np.sqrt(2 * rest * (1 - rest) / (np.pi * own.sum())).sum() / 2
    return bool(distance <= 0.1 + by_chance)
