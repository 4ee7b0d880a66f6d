"""The sheet that comes with a plan, on which a department with no tracking notes the stops that were made."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import shapely

COLUMNS = ("date", "shift", "car", "place", "planned", "arrived", "minutes", "latitude", "longitude")
FILE_NAME = "visits.csv"


def blank_sheet(plan: Mapping[str, Any], stops: Sequence[Mapping[str, Any]]) -> str:
    """As CSV, from a row of `plans` and its rows of `plan_stops`. `arrived` and `minutes` are left blank."""
    text = io.StringIO()
    text.write("\ufeff")  # or Excel garbles accents
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for stop in stops:
        inside, when = shapely.from_wkt(stop["wkt"]).point_on_surface(), stop["arrive"]
        about = [f"{when:%Y-%m-%d}", _plain(plan["shift"]), stop["car"], _plain(stop["label"])]
        writer.writerow([*about, f"{when:%H:%M}", "", "", f"{inside.y:.6f}", f"{inside.x:.6f}"])
    return text.getvalue()


def _plain(name: str) -> str:
    """Without what a spreadsheet would take for a formula, or for the end of a cell."""
    return re.sub(r"^[\s\"=+@-]+", "", re.sub(r"[;\t\r\n]", " ", name))
