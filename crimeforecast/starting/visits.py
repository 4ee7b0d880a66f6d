"""Takes a table of cars' positions, a dispatch log or a filled-in sheet, and writes its `[[visits]]` keys.

A table with two times that lie a stop's length apart is a dispatch log. Any other holds positions, and its
`unit` is the column by which the rows fall into tracks that a car could have driven.
"""

import re
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product

import numpy as np
import pandas as pd
import shapely

from crimeforecast.config.visits import SHEET_COLUMNS
from crimeforecast.errors import InputError
from crimeforecast.sources.date_formats import count_date_like
from crimeforecast.sources.dates import read_times
from crimeforecast.sources.positions import LON_LAT, project, utm_zone
from crimeforecast.sources.table import RawTable, plain_name
from crimeforecast.sources.values import labels, text_sample
from crimeforecast.starting.config_text import toml_value
from crimeforecast.starting.guess_labels import ADDRESS, address_columns
from crimeforecast.starting.guess_position import PositionGuess, guess_position
from crimeforecast.starting.names import columns_named, first_match, name_matches
from crimeforecast.starting.scoring import Column, ColumnRule, columns_of

_TIME = r"date|time|\bts\b|stamp|\bwhen\b|\bday\b"
_CLOCK = re.compile(r"\d\d?:\d\d(:[\d.]+)? ?([AaPp][Mm])?|\d{1,4}")
_ARRIVAL = (r"arriv|scene|\bonsite\b|\bfix\b|\bgps\b", r"start|begin|\b(from|in|on|came)\b")
_DEPARTURE = (r"depart|\bleft\b|leave|clear", r"\bend|finish|clos|\b(to|out|off|until|stop)\b")
_SERVER_TIME = r"gmt|utc|receiv|insert|creat|upload|updat|server"
_UNIT = (r"\bunit|call ?sign|assgnmt", r"vehicle|\bcar\b|radio|device|asset", r"alias|label|\bname\b|\bid\b")
_STATUS = r"status|stcode|call ?(id|no|num)|\b(type|nature|activity)\b"
FASTEST_M_S, NOISE_M = 60, 100  # a car's top speed, and the error of a GPS position
STOP_MINUTES = (3, 120)  # the median stop of a log lies between these


@dataclass(frozen=True, eq=False)
class _Time:
    columns: list[str]
    minutes: np.ndarray  # since 1970; NaN where a row has none

    @property
    def name(self) -> str:
        return self.columns[-1]


def visits_table(
    table: RawTable,
    keys: dict[str, object],
    area: shapely.Geometry | None,
    timezone: str,
    *,
    crs: str | None = None,
    date_format: str | None = None,
) -> tuple[str, str]:
    """The `[[visits]]` table as TOML, and a summary for the user.

    `keys` are written as they stand, such as those that name the source. `area` is where the positions
    should lie, in degrees.
    """
    if {plain_name(name) for name in table.rows.column_names} >= set(SHEET_COLUMNS):
        return _toml(keys), f"{table.origin} is a plan's sheet, and needs no keys."
    times, columns = _times(table, timezone, date_format), columns_of(table)
    start, end = _arrival_and_departure(times) or (min(times, key=_preference), None)
    position = guess_position(table, crs, area)
    streets = ADDRESS.choose(columns) if end else None
    address = streets and address_columns(columns, streets.name)
    if not position and not address:
        raise InputError(
            f"{table.origin} has no coordinates, and is no dispatch log with an address and an end for each "
            f"stop. Its columns: {', '.join(table.rows.column_names[:40])}."
        )
    if position and not end:
        unit_rule = ColumnRule(
            partial(_track_share, start, _metres(position)), _UNIT, min_if_named=0.5, min_otherwise=0.9
        )
    else:
        unit_rule = ColumnRule(lambda column: column.filled, _UNIT[:2], min_otherwise=np.inf)
    used = {*start.columns, *(end.columns if end else ()), *((position.x, position.y) if position else ())}
    unit = unit_rule.choose([column for column in columns if column.name not in used])
    if not unit and not end:
        raise InputError(f"No column of {table.origin} tells one car's positions from another's. Export one.")
    found = {
        "unit": unit and unit.name,
        "date": start.columns,
        "end_date": end and end.columns,
        "date_format": date_format,
    }
    found |= {"x": position.x, "y": position.y, "crs": position.crs} if position else {}
    found |= {"address": address}
    text = _toml(keys | found)
    summary = f"{table.origin} is {'a dispatch log' if end else 'a file of positions'}: "
    summary += ", ".join(f"{key} = {toml_value(value)}" for key, value in found.items() if value) + "."
    for status in columns_named(table, _STATUS)[:1]:
        example = toml_value(f'''coalesce("{status}", '') <> 'on a call\'''')
        text += f"# where = {example}  # keep only patrol\n"
        summary += f" If {status!r} tells patrol from calls, say how in `where`."
    return text, summary


def _toml(keys: dict[str, object]) -> str:
    return "\n[[visits]]\n" + "".join(
        f"{key} = {toml_value(value)}\n" for key, value in keys.items() if value
    )


def _times(table: RawTable, timezone: str, date_format: str | None) -> list[_Time]:
    """Each column, or day and clock, that gives most rows a time of day."""
    samples = {name: text_sample(table.rows[name], 20) for name in columns_named(table)}
    clocks = [
        name
        for name, texts in samples.items()
        if texts
        and all(_CLOCK.fullmatch(text) and (":" in text or name_matches(name, "time")) for text in texts)
    ]
    dated = [
        name
        for name, texts in samples.items()
        if name not in clocks and (count_date_like(texts) > len(texts) / 2 or name_matches(name, _TIME))
    ]

    def read(columns: list[str]) -> _Time | None:
        times = read_times(table, columns, date_format, timezone, part_of_a_day=True)
        if times.precision != "time" or np.isnat(times.values).mean() > 0.5:
            return None
        return _Time(columns, (times.values - np.datetime64("1970")) / np.timedelta64(1, "m"))

    whole = {name: read([name]) for name in dated}
    days = [name for name in dated if not whole[name]]
    found = [time for time in (*whole.values(), *map(read, map(list, product(days, clocks)))) if time]
    if not found:
        raise InputError(
            f"{table.origin} has no times that can be recognised. Give their form with --date-format, such "
            f'as "%d.%m.%Y %H:%M:%S". Its columns: {", ".join(table.rows.column_names[:40])}.'
        )
    return found


def _preference(time: _Time) -> tuple:
    """A sort key that puts first the car's own time of arrival, with a day and clock that are named alike."""
    shared_words = len(
        set(re.findall("[a-z]+", time.columns[0].lower())) & set(re.findall("[a-z]+", time.name.lower()))
    )
    return name_matches(time.name, _SERVER_TIME), first_match(time.name, _ARRIVAL), -shared_words


def _arrival_and_departure(times: list[_Time]) -> tuple[_Time, _Time] | None:
    """A log's arrival and departure: two times that lie a stop's length apart."""
    ranks = {}
    for start, end in permutations(times, 2):
        minutes = pd.Series(end.minutes - start.minutes).dropna()
        is_server_time = name_matches(end.name, _SERVER_TIME)
        if (
            STOP_MINUTES[0] <= minutes.median() <= STOP_MINUTES[1]
            and (minutes >= 0).mean() > 0.8
            and not is_server_time
        ):
            ranks[start, end] = (
                first_match(end.name, _DEPARTURE),
                _preference(start),
                _preference(end)[2],
                minutes.median(),
            )
    return min(ranks, key=ranks.__getitem__, default=None)


def _metres(position: PositionGuess) -> np.ndarray:
    """The positions in metres, as complex numbers x + iy; NaN where there is none."""
    positions = position.positions
    lon, lat = project(positions.x, positions.y, positions.crs or LON_LAT, LON_LAT)
    x, y = project(lon, lat, LON_LAT, utm_zone(float(np.nanmedian(lon)), float(np.nanmedian(lat))))
    return np.where(np.isfinite(x + y), x, np.nan) + 1j * np.nan_to_num(y, posinf=0, neginf=0)


def _track_share(time: _Time, xy: np.ndarray, column: Column) -> float:
    """The share of rows that a car could have reached from the one before, if this column named the cars."""
    unit = labels(column.table.rows[column.name]).indices.fill_null(-1).to_numpy()
    order = np.lexsort((time.minutes, unit))
    order = order[np.isfinite(xy[order]) & np.isfinite(time.minutes[order])]
    reach = NOISE_M + FASTEST_M_S * 60 * np.diff(time.minutes[order]).clip(max=2)
    follows = (np.diff(unit[order]) == 0) & (unit[order][1:] >= 0) & (np.abs(np.diff(xy[order])) < reach)
    return float(follows.mean()) if len(follows) else 0.0
