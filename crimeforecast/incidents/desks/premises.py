"""Reads a column of premises, which gives the kind of place of each incident, such as "Parking lot".

A value may show that a point is a jail or a station. `init` also uses these words to recognise the column.
"""

import re

import numpy as np
import pandas as pd

from crimeforecast.incidents.desks.words import COURT, HOSPITAL, JAIL, POLICE, STREET_KINDS, plain

_INSTITUTIONS = {
    # First, since "Police lock-up" and "Sheriff's jail" are jails.
    JAIL: r"jails?|gaol|prisons?|penitentiar\w*|correction\w*|detention|lock.?up facility|police lock.?up"
    r"|carcel|penitenciari[ao]|presidio|reclusorio",
    POLICE: r"(police|sheriff\W?s?|law enforcement)\W+(station|facilit\w+|department|dept|precinct|building"
    r"|headquarters|hq|office|premises)|^police( / |$)|^precinct$|station house|comisaria|commissariat"
    r"|delegacia|poste de police|(estacion|instalaciones) de (la )?policia",
    COURT: r"court ?(house|room|building)|law courts?|^courts?$|juzgados?|tribunal|palais de justice",
    HOSPITAL: r"hospitals?|hospitales|hopital|emergency room",
}
# NIBRS has one class for "Drug store/Doctor's office/Hospital", and a pharmacy does need patrols.
_SHARED_CLASS = re.compile(r"drug|pharm|animal|\bvet|school|shelter|\b(non|not)\b")
_PREMISES = re.compile(
    r"\b(residen\w*|home|house|dwelling|apartments?|apt|condo\w*|single family|street|sidewalk|highway|road"
    r"|roadway|alley|parking|garage|driveway|yard|porch|park|playground|field|woods|store|shop|retail|mall"
    r"|supermarket|grocery|market|restaurant|bar|tavern|night ?club|hotel|motel|school|college|church|bank"
    r"|office|commercial|business|industrial|warehouse|gas station|service station|transit|bus|train|subway"
    r"|airport|government|public|outside|outdoors?|open space|educational|vehicle|construction"
    r"|cent(er|re)|station|plaza|homes|estate|towers|via publica"
    r"|vivienda|casa|comercio|calle|parque|residencia|estabelecimento|rue|commerce)s?\b"
)
# An address, a crossing or an offence has such words too: "100 Park Road", "Theft from a vehicle".
_SOMETHING_ELSE = re.compile(
    r"^\d+x* (?!-)| (&|and) \w+ (st|street|road)$|\b(theft|burglary|robbery|assault)\b"
)


def institution_at(premises: str) -> str | None:
    """The kind of institution that a value of the column names, or None."""
    text = plain(premises).replace("_", " ")
    named = (kind for kind, words in _INSTITUTIONS.items() if re.search(rf"\b({words})\b", text))
    return None if _SHARED_CLASS.search(text) else next(named, None)


def is_bare_name(address: str) -> bool:
    """Whether an address has no number, crossing, kind of street or kind of premises."""
    text = plain(address)
    return not (re.search(rf"[\d&/@]| and |\b({STREET_KINDS})\b", text) or _PREMISES.search(text))


def share_of_premises(rows_by_value: pd.Series) -> float:
    """The share of a column's rows that read as kinds of place. `rows_by_value` counts each value's rows.

    A column of street names can score too, but has far more distinct values than the few hundred of premises.
    """
    texts = [plain(value).replace("_", " ") for value in rows_by_value.index]
    fits = [
        (_PREMISES.search(text) or institution_at(text)) and not _SOMETHING_ELSE.search(text)
        for text in texts
    ]
    return float(rows_by_value[np.array(fits, bool)].sum() / max(rows_by_value.sum(), 1))
