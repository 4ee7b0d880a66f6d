"""Lists the addresses with most incidents in the last year, with their offences and trend.

It counts every offence that counts by default, whatever is forecast. Desks are left out, and an event with
many rows counts once. The rows name single addresses, so only the analyst's private page shows them.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from crimeforecast.evaluation import changes
from crimeforecast.evaluation.profiles import FEWEST
from crimeforecast.incidents.cases import as_counted
from crimeforecast.incidents.counts import COMPARABLE_SHARE, DailyCounts
from crimeforecast.incidents.evidence import evidence_of, true_minutes
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import Counted

QUARTER_DAYS, QUARTERS = 91, 4
YEAR_DAYS = QUARTERS * QUARTER_DAYS
MOST, MOST_IN_A_DISTRICT = 25, 5  # addresses listed for the area, and for each district
SPARE = 3  # the candidates for each listed address, since counting each event once changes the order
MOST_OFFENCES = 4
NOISE_DAYS = 7  # the window for estimating dispersion; in longer ones a real change would inflate it
COLUMNS = (
    *("day", "reported_day", "occurred_at", "precision", "cell", "x", "y", "address"),
    *("offence", "other_offences", "count", "id_hash"),
)


def chronic_addresses(known: Known, cell_districts: np.ndarray, counts: DailyCounts) -> pd.DataFrame:
    """The rows of `private.chronic_addresses`, for the 52 weeks up to the last day of `counts`.

    `cell_districts` names each cell's district. `counts` is used only for how complete each day's data is.
    """
    start = counts.days.end - timedelta(YEAR_DAYS)
    default = Counted(corrections=known.offences.corrections)
    rows = as_counted(known.usable_rows_since(start, *COLUMNS), default)
    rows = rows[default.mask(rows["offence"].array) & (rows["day"] < counts.days.end.toordinal())]
    if rows.empty:
        return pd.DataFrame()
    minutes = true_minutes(rows)
    rows = rows.assign(place=_places(rows), district=pd.Categorical(cell_districts).take(rows["cell"]))
    rows = rows[rows["place"].isin(_busiest(rows, SPARE).index)]
    if rows.empty:
        return pd.DataFrame()
    rows = rows.assign(count=evidence_of(rows, minutes))
    table = _busiest(rows, 1)
    if table.empty:
        return pd.DataFrame()
    rows = rows[rows["place"].isin(table.index)]
    daily = np.zeros((len(table), YEAR_DAYS))
    np.add.at(daily, (table.index.get_indexer(rows["place"]), rows["day"] - start.toordinal()), rows["count"])
    # The feed may be younger than a year, and a district may have gaps of its own.
    districts = [
        counts.districts.index(name) if name in counts.districts else 0 for name in table["district"]
    ]
    exposure = np.pad(counts.exposure[0, districts], ((0, 0), (YEAR_DAYS, 0)))[:, -YEAR_DAYS:]
    by_place = rows.groupby("place")
    lon, lat = known.incidents.grid.to_lon_lat(
        *(by_place[axis].median()[table.index].to_numpy() for axis in "xy")
    )
    return table.assign(
        district=table["district"].astype(object),
        rank=np.arange(len(table)) + 1,
        address=by_place["address"].last().astype(object),
        last_day=by_place["occurred_at"].max().dt.date,
        lon=lon,
        lat=lat,
        period_start=start,
        period_end=counts.days.end,
        **_offences(rows, table.index),
        **_trend(daily.clip(0), exposure),
    )


def _places(rows: pd.DataFrame) -> np.ndarray:
    """A number for each row's place: its address within its cell or, with no address, its point.

    The cell matters because an address may name a whole street.
    """
    addresses = rows["address"].array
    texts = addresses.categories.astype(str).str.lower().str.replace(r"\s+", " ", regex=True).str.strip()
    spelling = pd.factorize(texts)[0]
    written = np.append(spelling, -1)[addresses.codes]
    position = [np.where(written < 0, rows[axis], 0) for axis in "xy"]
    return rows.groupby([written, rows["cell"].to_numpy(), *position]).ngroup().to_numpy()


def _busiest(rows: pd.DataFrame, spare: int) -> pd.DataFrame:
    """The `incidents` and `district` of the busiest places, in order: `spare` times as many as are listed."""
    table = rows.groupby("place").agg(incidents=("count", "sum"), district=("district", "first"))
    table = table[table["incidents"] >= FEWEST].sort_values("incidents", ascending=False, kind="stable")
    in_district = table.groupby("district", dropna=False, observed=True).cumcount()
    return table[(np.arange(len(table)) < spare * MOST) | (in_district < spare * MOST_IN_A_DISTRICT)]


def _offences(rows: pd.DataFrame, places: pd.Index) -> dict[str, pd.Series]:
    mix = (
        rows.assign(offence=rows["offence"].astype(object).fillna(""))
        .groupby(["place", "offence"])["count"]
        .sum()
    )
    mix = mix[mix > 0].sort_values(ascending=False, kind="stable").groupby("place").head(MOST_OFFENCES)
    lists = mix.reset_index().groupby("place").agg(list).loc[places]
    return {"offences": lists["offence"], "offence_incidents": lists["count"]}


def _trend(daily: np.ndarray, exposure: np.ndarray) -> dict[str, object]:
    """Each place's counts by quarter, and whether the last differs from the three before.

    Both arrays have a row for each place and a column for each day.
    """
    seen, exposed = (days.reshape(-1, QUARTERS, QUARTER_DAYS).sum(axis=2) for days in (daily, exposure))
    now, then = exposed[:, -1], exposed[:, :-1].sum(axis=1)
    chance = now / np.maximum(now + then, 1e-9)
    dispersion = changes.dispersions(daily, exposure, NOISE_DAYS)
    p = changes.p_values(seen[:, -1], seen[:, :-1].sum(axis=1), chance, dispersion)
    p[np.minimum(now, then) < COMPARABLE_SHARE * QUARTER_DAYS] = np.nan
    direction = np.where(seen[:, -1] > chance * seen.sum(axis=1), "rising", "falling")
    trend = np.where(changes.significant_changes(p), direction, "steady").astype(object)
    trend[np.isnan(p)] = None
    quarters = seen.astype(int).astype(object)
    quarters[exposed < COMPARABLE_SHARE * QUARTER_DAYS] = None
    return {"by_quarter": quarters.tolist(), "trend": trend}
