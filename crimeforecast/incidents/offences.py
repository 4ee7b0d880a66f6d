"""Which offence labels belong to a forecast."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

# These mostly record where police already are. Forecasting them would send patrols back to the same places.
POLICE_ACTIVITY = re.compile(
    r"drug|narcotic|marijuana|cannabis|controlled sub|paraphernalia|warrant|fugitive|parole|probation"
    r"|\btraffic\b|\b(vehicle|pedestrian|subject|person|car) (stop|check)|stop and search|\bd[uw]i\b"
    r"|under the influence|driving while|liquor|drunk|intoxicat|loiter|curfew|vagran|prostitut|gambling"
    r"|resisting|obstruct|interference with|failure to (appear|obey)|proactive"
    r"|weapons? ?(law )?violation|possession of weapons|weapons?\W+(possess|carrying|concealed)",
    re.IGNORECASE,
)
# A robbery is one wherever it happens, a drug store included.
HAS_A_VICTIM = re.compile(r"robbery|burglary|larceny|theft|shoplift|homicide|murder|assault", re.IGNORECASE)


def is_selected(label: str | None, patterns: Sequence[str] | None) -> bool:
    """Patterns are globs, in any case. With none, everything but police activity is selected."""
    label = (label or "").strip().casefold()
    if patterns is None:
        return bool(HAS_A_VICTIM.search(label) or not POLICE_ACTIVITY.search(label))
    return any(label == glob or fnmatchcase(label, glob) for glob in (p.strip().casefold() for p in patterns))
