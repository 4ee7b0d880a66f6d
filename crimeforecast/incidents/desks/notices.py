"""Tells the user which desks and placeholders were found: as the table `default_points`, and as warnings."""

import pandas as pd

from crimeforecast.errors import DataWarning
from crimeforecast.grid import Grid
from crimeforecast.incidents.desks.busiest import BUSY, DESK, PLACEHOLDER
from crimeforecast.incidents.desks.sites import DeskFindings
from crimeforecast.incidents.offences import Counted

PRIVATE_SHARE = 0.2  # of sensitive offences: a point with more may be a victim's home, or a refuge


def default_points(findings: DeskFindings, grid: Grid) -> pd.DataFrame:
    """The rows of `default_points`: each exact position on a flagged site, its count and the evidence."""
    rows = [
        findings.rows_at(site)[["x", "y"]].assign(evidence=site.evidence)
        for site in findings.sites
        if site.kind != BUSY
    ]
    if not rows:
        return pd.DataFrame()
    points = pd.concat(rows).value_counts(sort=False).rename("incidents").reset_index()
    lon, lat = grid.to_lon_lat(points["x"].to_numpy(), points["y"].to_numpy())
    return points.assign(lon=lon, lat=lat)


def desk_warnings(findings: DeskFindings, grid: Grid, offences: Counted) -> list[DataWarning]:
    """Warnings about the sites that were inferred or are unusually busy, for the user to check.

    Institutions and configured points get none, and nor does a point that may be a victim's home. `offences`
    says which labels are sensitive.
    """
    warnings = []
    for kind, what in ((DESK, "a police desk"), (PLACEHOLDER, "a stand-in for an unknown place"), (BUSY, "")):
        sites = [(findings.rows_at(site), site.evidence) for site in findings.sites if site.kind == kind]
        if not sites:
            continue
        sites.sort(key=lambda site: -len(site[0]))
        public = [site for site in sites if not may_be_a_home(site[0], offences)]
        if kind == BUSY:
            warnings += [_busy_warning(rows, grid) for rows, _ in public]
        elif public:
            warnings.append(_flagged_warning(public, what, grid))
    return warnings


def may_be_a_home(rows: pd.DataFrame, offences: Counted) -> bool:
    """Whether so many of a point's incident `rows` are of sensitive offences that it must not be named."""
    return offences.sensitive(rows["offence"].array).mean() > PRIVATE_SHARE


def _flagged_warning(sites: list[tuple[pd.DataFrame, str]], what: str, grid: Grid) -> DataWarning:
    (busiest, evidence), incidents = sites[0], sum(len(rows) for rows, _ in sites)
    opening = (
        f"{incidents:,} incidents lie on one point, {_position(busiest, grid)}, which looks like {what}:"
    )
    if len(sites) > 1:
        opening = (
            f"{incidents:,} incidents lie on {len(sites)} points, each of which looks like {what}. "
            f"At the busiest, {_position(busiest, grid)},"
        )
    return DataWarning(
        None,
        "default_point",
        f"{opening} {evidence}. They make no hotspot. Add a point of the table default_points to "
        "area.real_points if it is a real address, or to area.default_points to end this warning.",
    )


def _busy_warning(rows: pd.DataFrame, grid: Grid) -> DataWarning:
    return DataWarning(
        None,
        "busy_point",
        f"{len(rows):,} incidents lie on one point, {_position(rows, grid)}, far more than on any other. "
        "It is taken as real. Add it to area.default_points if it is a geocoder's default, or to "
        "area.real_points to end this warning.",
    )


def _position(rows: pd.DataFrame, grid: Grid) -> str:
    """The first row's latitude and longitude, written as the configuration takes them."""
    lon, lat = grid.to_lon_lat(rows["x"].to_numpy()[:1], rows["y"].to_numpy()[:1])
    return f"[{lat[0]:.4f}, {lon[0]:.4f}]"
