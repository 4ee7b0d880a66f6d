"""Takes the survey of a table, and returns the text of a commented configuration.

The comments explain each chosen key and show the commonest options, so that the file can be edited without
the manual.
"""

import json
from collections.abc import Iterator

from crimeforecast.incidents.offences import classify
from crimeforecast.starting.survey import Survey

_COMMENTS = {
    "date": "when it happened; a time with no zone is local",
    "end_date": "the latest that it can have happened",
    "reported": "when the police learnt of it",
    "one_per": "rows that agree in these are one case, and count once",
    "query": "one SELECT; it is only read",
    "ignore_zone": "the times are marked as UTC, but are really local",
    "domestic": "marks domestic cases, whose addresses are protected",
    "count": "how many incidents a row stands for; -1 retracts one",
    "address": "labels hotspots, without house numbers, and places rows that have no position",
    "town": "keeps another town's addresses from being placed on this one's streets",
    "premises": "the kind of place, which shows jails, stations and hospitals",
    "status": "reports that it calls unfounded are left out",
}
_WHERE_EXAMPLE = "# where = \"agency = 'City PD'\"  # a DuckDB condition on the source's own columns"
_ONE_PER_EXAMPLE = '# one_per = "case_number"  # counts a case once, where each victim or charge has a row'


def config_text(
    name: str,
    origin: dict[str, object],
    boundary: str,
    area_m2: float,
    found: Survey,
    is_outline: bool,
    references: dict[str, str],
) -> str:
    """The configuration for an area called `name`, as TOML.

    `origin` holds the keys that name the source. `boundary` is a path, and `is_outline` says that it was
    drawn around the incidents. `references` gives the kind of each file of addresses, by path.
    """
    position = found.position
    keys = {
        "name": "incidents",
        **origin,
        "date": found.dates.columns,
        "date_format": found.dates.date_format,
        "end_date": found.dates.end_columns,
        "reported": found.dates.reported_columns,
        "ignore_zone": found.dates.ignore_zone,
        **({"x": position.x, "y": position.y, "crs": position.crs} if position else {}),
        **found.columns,
        "address": found.address,
        "one_per": found.cases.one_per,
    }
    cell_m = _cell_size_m(area_m2)
    lines = [
        "# Written by `crimeforecast init`. Check the columns that it chose, then use `crimeforecast run`.",
        "# Paths are relative to this file.",
        "",
        "[area]",
        _line("name", name),
        _line("timezone", found.timezone),
        _line(
            "boundary",
            boundary,
            "the incidents' outline; the official boundary is better" if is_outline else "",
        ),
        _line("cell_size", f"{cell_m} m"),
        '# districts = "districts.geojson"',
        "",
        "[[incidents]]",
        *(_line(key, value, _COMMENTS.get(key, "")) for key, value in keys.items() if value),
        _WHERE_EXAMPLE,
        *([] if found.cases.one_per else [_ONE_PER_EXAMPLE]),
        *(f"\n[[addresses]]\n{_line('path', path, kind)}" for path, kind in references.items()),
        "",
        "[[forecast]]",
        _line("name", "crime"),
        *_offence_lines(found),
        *_horizon_lines(found),
        _line("hotspots", min(100, max(1, int(area_m2 / cell_m**2 / 20)))),
        "",
        "# Bars, shops, schools and other places, from OpenStreetMap.",
        "# [[places]]",
        '# name = "osm"',
        "# osm = true",
    ]
    return "\n".join(lines) + "\n"


def toml_value(value: object) -> str:
    """A value as TOML; a list of one becomes its item.

    JSON is valid TOML, once the DEL character is escaped.
    """
    single = value[0] if isinstance(value, list) and len(value) == 1 else value
    return json.dumps(single, ensure_ascii=False).replace("\x7f", "\\u007f")


def _line(key: str, value: object, comment: str = "") -> str:
    return f"{key} = {toml_value(value)}" + (f"  # {comment}" if comment else "")


def _cell_size_m(area_m2: float) -> int:
    """150 m, unless that gives an area too few cells or too many."""
    if area_m2 / 150**2 < 50:
        return 50
    return next((size for size in (150, 250, 500, 1000, 2500) if area_m2 / size**2 <= 250_000), 10_000)


def _offence_lines(found: Survey) -> Iterator[str]:
    if found.offences.empty:
        yield "# No column of offences was found, so every row counts."
        return
    yield "# The commonest offences. The view `offences` has them all, and [offences] corrects a category."
    for label, rows in found.offences.head(15).items():
        offence = classify(label)
        verdict = f"left out as {offence.left_out_as}" if offence.left_out_as else offence.category
        yield f"#   {rows / found.offences.sum():4.0%}  {label[:70]}: {verdict}"
    yield "# Without `offences` or `categories`, all count but those that are marked as left out."
    yield '# categories = ["assault", "robbery"]'
    yield f"# offences = [{toml_value(found.offences.index[0])}]  # patterns with * work too, in any case"


def _horizon_lines(found: Survey) -> Iterator[str]:
    """The longest horizon that leaves history to train and test on."""
    if found.days >= 3 * 365 - 60:
        yield _line("horizon", "1 year")
    elif found.days >= 120 or found.dates.times.precision == "month":
        yield _line("horizon", "1 month", 'with three years of data, "1 year" works well too')
    else:
        yield _line("horizon", "1 week", "the data is too short for more")
        yield _line("starts", "monday", "the weekday on which each list begins")
        return
    yield _line("starts", 1, "the day of the month on which each list begins")
