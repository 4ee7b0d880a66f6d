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
    streets = labels["address"].astype("str").fillna("").str.upper()
    streets = streets.str.replace(r"^[\d\sX-]*\d[\dX]*\s+(BLOCK\s+(OF\s+)?)?", "", regex=True)
    labels = labels.assign(street=streets.mask(streets.str.match(_NO_ADDRESS)))
    street, district = _spread(labels, "street", points), _spread(labels, "district", points)
    piles = []
    for at, point in enumerate(points.itertuples()):
        if point.rows < MIN_ROWS:
            break
        others = points["rows"].drop(at)
        yardstick = others.iloc[4] if len(others) > 4 else np.inf
        out_of_line = point.rows >= max(OUT_OF_LINE * yardstick, point.all_rows / 500)
        own = labels[labels["point"] == at]
        evidence = _belongs_elsewhere(street, district, at, busiest=point.rows >= 2 * yardstick)
        if out_of_line and not evidence:
            has_address = street.at[at, "filled"] > 0.5
            # With one point a cell, a point stands for many addresses and may hold any mix.
            one_a_cell = point.all_points <= 1.02 * point.all_cells and yardstick >= 10
            at_police = (
                own["rows"][own["street"].str.contains(_POLICE_ADDRESS, na=False)].sum() > point.rows / 2
            )
            mirrors = _mirrors_the_area(own.groupby("offence")["rows"].sum(), offences)
            if at_police or point.landmark == "police":
                evidence = "it is at a police station"
            elif has_address or one_a_cell:
                evidence = None
            elif point.landmark == "centre":
                evidence = "it is at the centre of the area"
            elif mirrors:
                evidence = "its offences mirror the whole area's, as no one address's do"
            elif mirrors is None and yardstick >= 10 and point.rows >= FAR_OUT_OF_LINE * yardstick:
                evidence = f"it has {point.rows / yardstick:.0f} times the incidents of other busy addresses"
        if evidence or out_of_line:
            piles.append(Pile(point.x, point.y, evidence))
    return piles


def _spread(labels: pd.DataFrame, column: str, points: pd.DataFrame) -> pd.DataFrame:
    """For each point: the share of rows with a value, the values, and the share outside the commonest two."""
    counts = labels.groupby(["point", column])["rows"].sum().sort_values(ascending=False).groupby("point")
    spread = {
        "filled": counts.sum() / points["rows"],
        "values": counts.size(),
        "scattered": (counts.sum() - counts.head(2).groupby("point").sum()) / points["rows"],
    }
    return pd.DataFrame(spread).reindex(points.index).fillna(0)


def _belongs_elsewhere(street: pd.DataFrame, district: pd.DataFrame, at: int, busiest: bool) -> str | None:
    """Each sign counts only if other busy points lack it, as they do not where all positions are coarse."""
    usual_street, usual_district = street.drop(at).median().fillna(0), district.drop(at).median().fillna(0)
    streets, districts = street.loc[at], district.loc[at]
    if (
        streets["values"] >= max(12, 5 * usual_street["values"])
        and streets["scattered"] >= 0.5 * streets["filled"]
    ):
        return f"its rows name {streets['values']:.0f} different streets"
    if (
        districts["values"] >= max(4, 2 * usual_district["values"])
        and districts["scattered"] >= 0.3 + usual_district["scattered"]
    ):
        return f"its rows name {districts['values']:.0f} different districts"
    if busiest and streets["filled"] < 0.2 and usual_street["filled"] > 0.8:
        return "its rows have no address"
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
