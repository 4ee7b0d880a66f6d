"""Tables for what a briefing shows beside its list: places kept off it, border hotspots, and streets."""

import pandas as pd

from crimeforecast.evaluation.profiles import FEWEST
from crimeforecast.forecasting.inputs import HotspotList
from crimeforecast.forecasting.lists.labels_and_districts import shares_by_district
from crimeforecast.forecasting.question import Question
from crimeforecast.hotspots.districts import border_districts
from crimeforecast.hotspots.recorded_addresses import recent_addresses
from crimeforecast.incidents.desks.busiest import DESK
from crimeforecast.incidents.desks.notices import may_be_a_home
from crimeforecast.incidents.desks.words import INSTITUTIONS
from crimeforecast.periods import YEAR


def beside_list_tables(question: Question, hotspots: HotspotList) -> dict[str, pd.DataFrame]:
    """The tables `kept_off`, `border_hotspots` and `traced_streets`, leaving out any that has no rows."""
    streets, grid = question.streets, question.grid
    tables = {
        "kept_off": _kept_off(question),
        "border_hotspots": _border_hotspots(question, hotspots),
    }
    if streets.traced:
        tables["traced_streets"] = pd.DataFrame({"name": streets.names, "wkt": grid.to_wkt(streets.lines)})
    return {name: rows for name, rows in tables.items() if len(rows)}


def _kept_off(question: Question) -> pd.DataFrame:
    """The police stations, jails and the like that cannot be hotspots, with their last year's incidents."""
    findings, since, found = question.known.desks, YEAR.shift(question.as_of, -1).toordinal(), []
    for site in findings.sites:
        if site.kind not in (*INSTITUTIONS, DESK):
            continue
        rows = findings.rows_at(site)
        # Officers serve warrants and assist at a victim's home too, and it may be next door to a station.
        private = not site.named_by_rows and may_be_a_home(rows, question.known.offences)
        if private and site.kind == DESK:
            continue
        counted = question.known.offences.mask(rows["offence"].array) & (rows["day"] >= since)
        addresses = recent_addresses(rows.assign(age=0, address=rows["address"].astype(object)), set(), [])
        name = site.name or (None if private else next(map(str, addresses), None))
        district = question.districts[rows["cell"].mode()[0]]
        found.append((site.kind, name, district, rows["count"][counted].sum()))
    table = pd.DataFrame(found, columns=["kind", "name", "district", "incidents"])
    # A large site has several entrances. Two stations on one long street are in different districts.
    table = table.groupby(["kind", "name", "district"], dropna=False, as_index=False).sum()
    table = table[table["incidents"] > 0].sort_values("incidents", ascending=False, kind="stable")
    return table.assign(incidents=table["incidents"].astype("Int64").mask(table["incidents"] < FEWEST))


def _border_hotspots(question: Question, hotspots: HotspotList) -> pd.DataFrame:
    """The hotspots that also appear on a neighbouring district's briefing."""
    shapes, own = hotspots.selection.shapes, hotspots.rows["district"].to_numpy(object, na_value=None)
    shares = shares_by_district(question, shapes)
    borders = border_districts(shapes, shares, own, question.districts, question.grid)
    return borders.assign(hotspot_id=hotspots.rows["hotspot_id"].to_numpy()[borders.pop("shape")])
