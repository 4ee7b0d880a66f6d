"""Reads a table of GPS positions, a dispatch log or a filled-in sheet into stops at the watched places.

Only the stops and the number of rows in each hour are kept. The hours later show when the source was working,
so that an outage is not taken for a time with no patrols.

Positions are staff data, so they are never stored, nor quoted in a message.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from crimeforecast.addresses.references import joined_text
from crimeforecast.config.visits import VisitSource
from crimeforecast.errors import InputError
from crimeforecast.grid import Grid
from crimeforecast.incidents.reading.placing import projected, times_of, wanted_rows
from crimeforecast.patrol.visits.addresses import address_digest
from crimeforecast.patrol.visits.clock import DAY_S, HOUR_S, seconds_of
from crimeforecast.patrol.visits.fences import Fences
from crimeforecast.patrol.visits.merging import LONGEST_STOP_S
from crimeforecast.patrol.visits.stops import COLUMNS, find_stops
from crimeforecast.patrol.visits.tracks import Pings
from crimeforecast.sources.date_formats import clock_seconds
from crimeforecast.sources.dates import read_times
from crimeforecast.sources.table import RawTable
from crimeforecast.sources.values import as_text, labels, numbers, one_spelling, without_blank_words

# From a column of addresses to x and y in the area's CRS, with NaN where an address is not found.
PlaceAddresses = Callable[[pa.ChunkedArray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Found:
    """All that is kept of a batch of rows."""

    stops: pd.DataFrame  # in `COLUMNS`. On a sheet, one that was not made has no length
    hours: pd.DataFrame  # the start of each `hour`, in seconds, and the number of `rows` that cover it
    unusable: int  # the number of wanted rows that lack a usable time, unit or position


@dataclass(frozen=True, eq=False, kw_only=True)
class Reader:
    """Reads the tables of one source. Times are seconds since 1970, and positions are x + iy in metres."""

    source: VisitSource
    grid: Grid
    timezone: str
    fences: Fences  # the hotspots and planned places at which stops are looked for
    stations: np.ndarray  # shapes in metres, at which a parked car is not on patrol
    place_addresses: PlaceAddresses
    now: float

    def read(self, table: RawTable) -> Found:
        """The table's stops and covered hours. Raises `InputError` if it does not fit the source's keys."""
        if not len(table.rows):
            return Found(pd.DataFrame(columns=COLUMNS), _hours(np.zeros(0)), 0)
        return {"positions": self._positions, "log": self._log, "sheet": self._sheet}[self.source.kind](table)

    def _positions(self, table: RawTable) -> Found:
        """The stops in a table with a row for each ping.

        The source's `where` is false while a unit is on a call. Such pings stay in its track, and cover their
        hour, but make no stop.
        """
        time, xy = self._seconds(table, self.source.date), self._xy(table, self.source)
        units, on_patrol = self._units(table), wanted_rows(table, self.source, self.timezone)
        unit = units.indices.fill_null(-1).to_numpy()
        usable = np.isfinite(time) & np.isfinite(xy) & (unit >= 0)
        # A unit that `where` leaves out altogether, such as a fire engine, says nothing of the police's day.
        pings = Pings(unit, time, xy, on_patrol)[usable & np.isin(unit, np.unique(unit[on_patrol]))]
        in_force = self.fences.during(pings.time.min(initial=np.inf), pings.time.max(initial=0))
        stops = find_stops(pings, in_force, self.stations)
        stops["unit"] = units.dictionary.take(pa.array(stops.unit, pa.int64())).to_pylist()
        return Found(stops, _hours(pings.time), int((on_patrol & ~usable).sum()))

    def _log(self, table: RawTable) -> Found:
        """The stops in a dispatch log, which has a row for each.

        Any row with a start time covers its hour, even if `where` leaves it out or it has no position.
        """
        source = self.source
        started, ended = self._seconds(table, source.date), self._seconds(table, source.end_date)
        # A log with one date and two times of day has a patrol over midnight end before it starts.
        ended = np.where(ended < started, ended + DAY_S, ended)
        xy = np.full(len(started), np.nan, complex)
        if source.x or table.geometry:
            xy = self._xy(table, source)
        if source.address and (lost := ~np.isfinite(xy)).any():
            x, y = self.place_addresses(joined_text(table, source.address).filter(lost))
            xy[lost] = (x + 1j * y) * self.grid.unit_m
        wanted = wanted_rows(table, source, self.timezone)
        usable = np.isfinite(xy) & (ended >= started) & (ended - started <= LONGEST_STOP_S)
        stops = pd.DataFrame({"started": started, "ended": ended, "xy": xy})
        stops["unit"] = self._units(table).to_pylist() if source.unit else None
        stops = self._at_places(stops[wanted & usable])
        if source.address and len(stops):
            addresses = as_text(joined_text(table, source.address)).take(stops.index.to_numpy())
            stops["address_digest"] = pd.array(list(map(address_digest, addresses.to_pylist())), "Int64")
        return Found(stops, _hours(started[np.isfinite(started)]), int((wanted & ~usable).sum()))

    def _sheet(self, table: RawTable) -> Found:
        """The stops on a plan's sheet, which has a row for each planned stop.

        A car with no row filled in is left out. For any other, a blank row is a stop that was not made.
        """
        source = self.source.model_copy(update={"x": "longitude", "y": "latitude", "crs": None})
        planned, minutes = self._seconds(table, ["date", "planned"]), numbers(table, "minutes")
        written = {
            name: as_text(table.column(name)).to_pandas() for name in ("arrived", "minutes", "planned")
        }
        arrived, due = (
            np.array(clock_seconds(written[name].fillna("").tolist())) for name in ("arrived", "planned")
        )
        noted = written["arrived"].notna() | written["minutes"].notna()
        in_range = (minutes >= 0) & (minutes <= LONGEST_STOP_S / 60)
        unread = written["arrived"].notna() & np.isnan(arrived) & (minutes != 0)
        for row in np.flatnonzero(noted & (unread | ~in_range))[:1]:
            raise InputError(
                f"{table.origin}, stop {row + 1}: give `minutes` as a number from 0, for a stop that was not "
                f"made, to {LONGEST_STOP_S // 60}, and `arrived` as a time such as 23:15, or leave it blank."
            )
        # The time of arrival is on the day that puts it nearest to the planned one.
        late = np.nan_to_num((arrived - due + DAY_S / 2) % DAY_S - DAY_S / 2)
        late -= np.sign(late) * DAY_S / 2 * (np.abs(late) > 10 * HOUR_S)  # 11:15 was written for 23:15
        stops = pd.DataFrame({"started": planned + late, "xy": self._xy(table, source)})
        stops["ended"] = stops.started + 60 * np.nan_to_num(minutes)
        stops["unit"] = "car " + as_text(table.column("car")).fill_null("").to_pandas()
        shift = as_text(table.column("shift")).fill_null("").to_pandas()
        # Several days' sheets may be pasted into one file, and a shift may run past midnight.
        new_day = pd.Series(planned).groupby([shift, stops.unit]).diff().abs() > DAY_S / 2
        day = new_day.groupby([shift, stops.unit]).cumsum()
        returned = noted.groupby([shift, stops.unit, day]).transform("any")
        usable = np.isfinite(planned) & np.isfinite(stops.xy.to_numpy())
        kept = returned & usable
        return Found(self._at_places(stops[kept]), _hours(planned[kept]), int((noted & ~usable).sum()))

    def _at_places(self, stops: pd.DataFrame) -> pd.DataFrame:
        """A row for each stop and each layer in which it is at a place. The stops keep their index.

        A layer is one set of places, such as a forecast's list or its plans. A stop at no place is left out.
        """
        xy, found = stops.xy.to_numpy(), []
        for layer in np.unique(self.fences.layer):
            fences = self.fences[self.fences.layer == layer]
            place, _ = fences.nearest(xy.real, xy.imag, stops.started.to_numpy())
            found.append(stops.assign(layer=layer, place=place)[place >= 0])
        return pd.concat(found)[COLUMNS] if found else pd.DataFrame(columns=COLUMNS)

    def _units(self, table: RawTable) -> pa.DictionaryArray:
        assert self.source.unit
        return one_spelling(labels(without_blank_words(as_text(table.column(self.source.unit)))))

    def _xy(self, table: RawTable, source: VisitSource) -> np.ndarray:
        try:
            x, y = projected(table, source, self.grid)
        except InputError as error:  # messages are stored, so they must not quote a position
            raise type(error)(re.sub(r" such as \S+, \S+", "", str(error))) from None
        with np.errstate(invalid="ignore"):
            return (x + 1j * y) * self.grid.unit_m

    def _seconds(self, table: RawTable, columns: Sequence[str] | None) -> np.ndarray:
        """The time in `columns`, in seconds. NaN if a row has none, or it is a day or more in the future."""
        assert columns
        times = times_of(table, self.source, columns, self.timezone, part_of_a_day=True)
        wall_clock = times.values
        if times.precision != "time" and (~np.isnat(wall_clock)).sum() > 2:
            raise InputError(
                f"{table.origin}: {' and '.join(map(repr, columns))} gives no time of day. If that is in "
                'a column of its own, name both, as in date = ["day", "time"].'
            )
        seconds = seconds_of(wall_clock, self.timezone)
        # In the hour that comes twice, only a time that states its zone can tell which is meant.
        if (seconds_of(wall_clock + np.timedelta64(1, "h"), self.timezone) - seconds > 1.5 * HOUR_S).any():
            read = partial(read_times, table, columns, self.source.date_format, part_of_a_day=True)
            # A time that states its zone reads differently on two clocks, and any other reads the same.
            utc, east = (read(zone, self.source.ignore_zone).values for zone in ("UTC", "Etc/GMT-2"))
            seconds = np.where(utc != east, seconds_of(utc, "UTC"), seconds)
        return np.where(seconds < self.now + DAY_S, seconds, np.nan)


def _hours(seconds: np.ndarray) -> pd.DataFrame:
    hours, rows = np.unique(seconds // HOUR_S * HOUR_S, return_counts=True)
    return pd.DataFrame({"hour": hours, "rows": rows})
