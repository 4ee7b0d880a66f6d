"""Takes a table of incidents, and works out all that a first configuration needs.

The position comes first, since it gives the time zone in which the dates are read. The other keys then choose
among the columns that are left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely

from crimeforecast.addresses.finder import lon_lat_of
from crimeforecast.addresses.references import Reference, joined_text
from crimeforecast.errors import InputError
from crimeforecast.incidents.reading.offence_column import offence_labels
from crimeforecast.sources.positions import LON_LAT, project, unwrap_longitudes
from crimeforecast.sources.table import RawTable
from crimeforecast.starting.crs import require_area_of_use
from crimeforecast.starting.datum import require_fitting_datum
from crimeforecast.starting.guess_cases import CaseGuess, guess_cases
from crimeforecast.starting.guess_dates import DateGuess, guess_dates
from crimeforecast.starting.guess_labels import address_columns, guess_labels
from crimeforecast.starting.guess_position import PositionGuess, guess_position, why_no_position, zone_on_land
from crimeforecast.starting.scoring import columns_of, in_the_past


@dataclass(frozen=True)
class Survey:
    """What was worked out about a table of incidents."""

    position: PositionGuess | None  # None where rows have only addresses
    dates: DateGuess
    columns: dict[str, str]  # by key: id, offence, domestic, premises, status, district, town, count
    address: list[str]  # a column, or those of the house number and the street
    cases: CaseGuess
    timezone: str
    lon: np.ndarray  # of the rows that have a position; past 180° where they straddle it
    lat: np.ndarray
    days: int  # from the first date to the last, ignoring outliers
    offences: pd.Series  # rows by label, most first
    placed_offences: pd.Series  # the same, of the rows that have a position


def survey(
    table: RawTable,
    crs: str | None,
    timezone: str | None,
    date_format: str | None,
    area: shapely.Geometry | None = None,
    references: Sequence[Reference] = (),
    ignore_zone: bool | None = None,
) -> Survey:
    """The columns, time zone and extent of a table. Raises `InputError` if it has no position or date.

    `crs`, `timezone`, `date_format` and `ignore_zone` are the user's, if given. `area` is where the incidents
    should lie, in degrees. It must be given with `references`, which place rows that have only an address.
    """
    if not len(table.rows):
        raise InputError(f"{table.origin} has no rows below its header. Export it again.")
    if position := guess_position(table, crs, area):
        position, lon, lat = _on_land(position)
        if crs and not area:
            require_area_of_use(crs, lon, lat, table.origin)
    else:
        written = guess_labels(columns_of(table)).get("address")
        if not (written and references):
            raise InputError(why_no_position(table, written))
        lon, lat = shapely.get_coordinates(area).T
    if not (timezone := timezone or zone_on_land(lon, lat)) or not np.nanmedian(np.abs(lat)) < 84:
        raise InputError(
            f"{table.origin}: the incidents seem to lie at sea or at a pole. Check --crs and the values; if "
            "they are right, give --timezone."
        )
    dates = guess_dates(table, timezone, date_format, ignore_zone)
    where = [name for name in (position.x, position.y) if name] if position else []
    taken = {*where, *dates.columns, *(dates.end_columns or ()), *(dates.reported_columns or ())}
    free = [column for column in columns_of(table, dates.times.values) if column.name not in taken]
    columns = guess_labels(free)
    address = address_columns(free, columns.pop("address")) if "address" in columns else []
    free = [column for column in free if column.name not in (*columns.values(), *address)]
    if not position:
        lon, lat = _from_addresses(table, address, references)
    elif position.old_datums and area:
        texts = joined_text(table, address).to_pylist() if address and references else None
        require_fitting_datum(
            position.positions.x,
            position.positions.y,
            [str(position.crs), *position.old_datums],
            area,
            lon_lat_of(texts, references) if texts else None,
            f"{table.origin}: the coordinates in {position}",
        )
    cases = guess_cases(table, free, dates, where or address, columns.get("count"))

    days = dates.times.values[in_the_past(dates.times.values)].astype("datetime64[D]").astype(int)
    first, last = np.quantile(days, [0.02, 0.98]) if len(days) else (0, 0)
    offences = offence_labels(table, *map(columns.get, ("offence", "domestic", "status"))).to_pandas()
    located = (np.abs(lon) <= 180) & (np.abs(lat) <= 90)
    return Survey(
        position=position,
        dates=dates,
        columns={"id": cases.id, **columns} if cases.id else columns,
        address=address,
        cases=cases,
        timezone=timezone,
        lon=unwrap_longitudes(lon[located]),
        lat=lat[located],
        days=round((last - first) / 0.96) + (30 if dates.times.precision == "month" else 1),
        offences=offences.value_counts(),
        placed_offences=offences[located].value_counts(),
    )


def _on_land(guess: PositionGuess) -> tuple[PositionGuess, np.ndarray, np.ndarray]:
    """The guess and each row's longitude and latitude, exchanged if only that puts them on land."""
    positions = guess.positions
    lon, lat = project(positions.x, positions.y, str(positions.crs), LON_LAT)
    if zone_on_land(lon, lat) or guess.crs != LON_LAT or not guess.x or not zone_on_land(lat, lon):
        return guess, lon, lat
    # The columns are named the wrong way round. Ingest finds the order within a single column itself.
    return replace(guess, x=guess.y, y=guess.x) if guess.y else guess, lat, lon


def _from_addresses(
    table: RawTable, columns: list[str], references: Sequence[Reference]
) -> tuple[np.ndarray, np.ndarray]:
    if not columns:
        raise InputError(why_no_position(table, None))
    texts = joined_text(table, columns)
    lon, lat = lon_lat_of(texts.to_pylist(), references)
    if np.isnan(lon).all():
        raise InputError(
            f"{table.origin}: none of its addresses, such as {texts.drop_null()[0].as_py()[:60]!r}, is in "
            f"{references[0].origin}. Give --addresses a file of the same town."
        )
    return lon, lat
