"""Adds and removes pins. A pin puts a stop on the plans, or keeps one off them, until a date.

It takes the shape of the hotspot or grid cell that holds its place, and an address is reduced to its block,
so that no page or mail points to one home.
"""

import re
from datetime import date, timedelta

import numpy as np
import shapely

from crimeforecast.addresses.parsing import parse_address
from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.patrol.list_in_force import ListInForce, next_day
from crimeforecast.periods import utc_now
from crimeforecast.pipeline.addresses import locate_addresses
from crimeforecast.pipeline.plan_inputs import list_in_force, orders_on, time_now
from crimeforecast.report.names import district_title
from crimeforecast.store.database import Row, Store
from crimeforecast.store.layers import load_grid

MAX_NOTE_LENGTH = 300  # so that a car's page still fits on one sheet
PLACE_COLUMNS = ("label", "district", "lon", "lat", "wkt")
POSITION = re.compile(r"\(?([-+]?\d+\.\d+)\s*[,; ]\s*([-+]?\d+\.\d+)\)?")
NUMBERED = re.compile(r"(?:(rank|hotspot|flare[- _]?up)[ :#-]*)?(\d+)", re.IGNORECASE)
HOW_TO_NAME_A_PLACE = (
    'Give a hotspot or flare-up by its name, or as "rank 3" or "flare-up 12"; an address; or LAT,LON.'
)


def add_pin(
    config: Config, store: Store, text: str, *, until: date, note: str, skip: bool, forecast: str | None
) -> list[str]:
    """Store a pin at the place that `text` names, replacing any pin there. Returns lines for the user.

    `until` is its last day. With `skip`, it keeps stops off the place.
    """
    listed, note = list_in_force(config, store, forecast), " ".join(note.split())
    today = _today(config, store, listed)
    if until < today:
        raise InputError(f"--until {until} has passed. Give the pin's last day: {today} or later.")
    if len(note) > MAX_NOTE_LENGTH:
        raise InputError(
            f"The note has {len(note)} letters, and a car's page has room for {MAX_NOTE_LENGTH}."
        )
    place = _find(config, store, listed, text)
    in_trial = _check_against_trials(store, place, today, until, skip)
    lines = _remove(store, place, today)
    [(pin_id,)] = store.execute("patrol/next_pin_id").fetchall()
    row = {"pin_id": pin_id, "since": today, "until": until, "skip": skip, "note": note or None}
    store.insert("pins", pinned_at=utc_now(), **row, **place)
    where = place["label"] + (f", {district_title(place['district'])}," if place["district"] else "")
    lines.append(
        f"Pin {pin_id}: {where} {'gets no stop' if skip else 'gets a stop'} in plans up to and on {until}."
    )
    if (
        config.patrol
        and not skip
        and not any(config.patrol.cars_on(s, place["district"]) for s in config.shifts.names)
    ):
        lines.append("[patrol] gives its district no car, so only `crimeforecast plan` will send one.")
    return lines + in_trial


def remove_pin(config: Config, store: Store, text: str, forecast: str | None) -> list[str]:
    """Remove the pin that `text` names, as a place, as "pin 3" or by its label.

    Returns lines for the user.
    """
    listed = list_in_force(config, store, forecast)
    today = _today(config, store, listed)
    active = _active_pins(store, today)
    named = [pin for pin in active if text.casefold() in (f"pin {pin['pin_id']}", pin["label"].casefold())]
    if not (lines := _remove(store, named[0] if named else _find(config, store, listed, text), today)):
        pins = "; ".join(f"pin {pin['pin_id']}, {pin['label']}" for pin in active) or "none"
        raise InputError(f"There is no pin at {text!r}. The pins are: {pins}.")
    return lines


def _today(config: Config, store: Store, listed: ListInForce) -> date:
    """The patrol day that is under way."""
    return next_day(time_now(config, store, listed.issued["forecast"]), config.shifts) - timedelta(1)


def _active_pins(store: Store, today: date) -> list[Row]:
    return [pin for pin in store.records("pins", removed_at=None) if pin["until"] >= today]


def _remove(store: Store, place: Row, today: date) -> list[str]:
    there = [pin for pin in _active_pins(store, today) if pin["wkt"] == place["wkt"]]
    for pin in there:
        store.execute("patrol/remove_pin", pin_id=pin["pin_id"], now=utc_now())
    return [
        f"Pin {pin['pin_id']} at {pin['label']} is removed."
        + (f" Its note was: {pin['note']}" if pin["note"] else "")
        for pin in there
    ]


def _check_against_trials(store: Store, place: Row, today: date, until: date, skip: bool) -> list[str]:
    """Raise `InputError` for a stop that a trial forbids.

    Return a warning if a skip costs a trial patrols.
    """
    for (day,) in store.execute("patrol/trial_days", first=today, last=until).fetchall():
        orders = orders_on(store, day)
        trial = orders.trial[0]
        if skip and orders.assigned([place["wkt"]])[0]:
            return [f"Trial {trial['trial_id']} gives it patrols, and each that it misses weakens the trial."]
        if not skip and orders.closed_by_trial([place["wkt"]])[0]:
            sooner = f"Give an --until before {day}, or end" if day > today else "End"
            raise InputError(
                f"{place['label']} is in or within {trial['ring_m']:.0f} m of a hotspot that trial "
                f"{trial['trial_id']} keeps free of extra patrols on {day}. A stop there would hide what "
                f"patrols do. {sooner} the trial with `crimeforecast trial end`."
            )
    return []


def _find(config: Config, store: Store, listed: ListInForce, text: str) -> Row:
    """The place that `text` names, as a row of `PLACE_COLUMNS`."""
    text = " ".join(text.split())
    places = listed.hotspots + listed.flare_ups + listed.tonight + listed.others
    if found := _numbered(listed, text) or [
        row for row in places if row["label"].casefold() == text.casefold()
    ]:
        return {name: found[0][name] for name in PLACE_COLUMNS}
    grid, block = load_grid(store), None
    if position := POSITION.fullmatch(text):
        x, y = grid.from_lon_lat(np.array([float(position[2])]), np.array([float(position[1])]))
    else:
        (x, y), block = locate_addresses(config, store, [text]), str(parse_address(text))
        if np.isnan(x[0]):
            raise InputError(
                f"{text!r} is no hotspot or flare-up, and no incident or [[addresses]] has that address. "
                + HOW_TO_NAME_A_PLACE
            )
    [index] = grid.locate(x, y)
    if index < 0:
        raise InputError(
            f"{text} is outside {config.area.name}." + (" Give the latitude first." if position else "")
        )
    for row in listed.hotspots + listed.tonight:
        if shapely.intersects_xy(shapely.from_wkt(row["wkt"]), *grid.to_lon_lat(x[0], y[0])):
            return {name: row[name] for name in PLACE_COLUMNS} | {"label": block or row["label"]}
    [cell] = store.records("cells", cell_id=int(grid.cell_ids[index]))
    [(cell["district"],)] = store.execute(
        "patrol/nearest_district", lon=cell["lon"], lat=cell["lat"]
    ).fetchall()
    cell["label"] = block or _streets_at(store, listed, cell)
    return {name: cell[name] for name in PLACE_COLUMNS}


def _numbered(listed: ListInForce, text: str) -> list[Row]:
    """The places that text such as "rank 3", "hotspot 7" or "flare-up 12" names; empty for any other text.

    A bare number may be any of the three. A hotspot is preferred, and one that could be two hotspots is
    refused.
    """
    if not (match := NUMBERED.fullmatch(text)):
        return []
    kind, number = (match[1] or "").lower()[:4], int(match[2])
    meanings = {
        f"rank {number}": [row for row in listed.hotspots if row["rank"] == number],
        f"hotspot {number}": [row for row in listed.hotspots if row["hotspot_id"] == number],
        f"flare-up {number}": [row for row in listed.flare_ups if row["flare_up_id"] == number],
    }
    found = {name: rows[0] for name, rows in meanings.items() if rows and name.startswith(kind)}
    if len(found) > 1:
        found.pop(f"flare-up {number}", None)
    if len({row["wkt"] for row in found.values()}) > 1:
        choices = " or ".join(f'"{name}" for {row["label"]}' for name, row in found.items())
        raise InputError(f"{text} is one hotspot's rank and another's id. Give {choices}.")
    if not found:
        raise InputError(f"No hotspot on the list, and no flare-up, is {text!r}. {HOW_TO_NAME_A_PLACE}")
    return list(found.values())


def _streets_at(store: Store, listed: ListInForce, cell: Row) -> str:
    """A label for a cell: the two streets that cross it nearest its centre, or else its position."""
    streets = store.execute("patrol/streets", forecast=listed.issued["forecast"]).fetchall()
    names, _, wkt, _ = np.array(streets, object).reshape(-1, 4).T
    lines, square = shapely.from_wkt(wkt), shapely.from_wkt(cell["wkt"])
    crossing = np.flatnonzero(shapely.intersects(lines, square) & (names != ""))
    nearest = dict.fromkeys(names[crossing[np.argsort(shapely.distance(lines[crossing], square.centroid))]])
    return " near ".join(list(nearest)[:2]) or f"{cell['lat']:.4f}, {cell['lon']:.4f}"
