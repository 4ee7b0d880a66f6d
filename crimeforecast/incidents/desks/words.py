"""Recognises institutions in addresses and in lists of places, and desk paperwork in offence labels.

Text goes in, and a kind of institution or of paperwork comes out. Patterns match lower case without accents.
"""

import re

from crimeforecast.addresses.placeholders import plain

POLICE, JAIL, COURT, HOSPITAL = "police station", "jail", "court", "hospital"
INSTITUTIONS = (POLICE, JAIL, COURT, HOSPITAL)

# What people come to a counter to report, or what officers write up there. Forgery and bad cheques are
# left out because they happen in shops, and medical assists because they happen at home.
PAPERWORK = {
    "lost and found property": r"\b(lost|found|mislaid)\b(?! (person|child|adult|dog|animal|body|dead))"
    r"|extravi|\bperd(id[oa]|u|a|te)|\btrouve|\bachad",
    "fraud": r"^(?!.*\b(check|cheque)).*fraud|decei|decept|pretens|identity|impersonat|swindl|\bscam"
    r"|estafa|estelionato|escroquerie",
    "hit-and-run reports": r"hit\W*(and|n)?\W*run|\bh ?[&/] ?r\b|leav\w* (the )?scene|delit de fuite",
    "arrests": r"(?<!resist )(?<!resisting )(?<!cardiac )(?<!no )\barrest|(?<!search )warrant|fugitive"
    r"|\bbooking|surrender|fail\w* to (appear|register)|offender regist|\bmandad?[ot]\b",
    "assists": r"assist\w*\W+(to )?(an?other|outside|agency|citizen|public)|(agency|citizen|public) assist"
    r"|^assist(ance)?$|(outside|other) (agency|jurisdiction)|courtesy report|information (only|report)",
}
_SHOP = re.compile(r"shop ?lift|retail|from (a )?(shop|store|merchant)|a l.etalage|hurto a comercio")

_INSTITUTION_WORDS = {
    POLICE: r"police|sheriff\W?s?|(p\.?d|public safety) (hq|headquarters|building|station|lobby)|front desk"
    r"|^(precinct|pct)$|\d+(st|nd|rd|th)? (precinct|pct)|(precinct|pct)\W+\d+|station house"
    r"|comisaria|commissariat|gendarmerie|delegacia|policia",
    JAIL: r"jail|gaol|prison|penitentiary|correctional|detention|hmp|carcel|penitenciari[ao]|penitencier",
    COURT: r"court ?house|(crown|county|district|municipal|superior|circuit|family|juvenile|magistrates\W?) "
    r"courts?|law courts|justice cent(er|re)|hall of justice|palais de justice|juzgados?|tribunal",
    # Feeds cut long addresses short.
    HOSPITAL: r"hospital|hosp|hospita?$|hopital|medical (cent(er|re)|ctr)|infirmary|emergency room",
}
STREET_KINDS = (
    r"st|street|ave?|avenue|rd|road|blvd|boulevard|dr|drive|ln|lane|way|pkwy|parkway|hwy|highway"
    r"|cir|circle|ct|loop|trail|trl|ter|terrace|close|hill|row"
)
# A street named after an institution has shops and homes too. A plaza is the institution's own.
_STREET_AFTER = rf"(?! (\w+ )?({STREET_KINDS})\b)"
_NOT_ITSELF = re.compile(
    r"\b(calle|avenida|avda|rua|rue|avenue|boulevard|chemin|camino|estrada) (d[eoau]l? )?(la |l.)?"
    r"(hosp|hop|carcel|prison|trib|comi|polic)|\b(animal|pet|vet\w*|old|former|museum)\b|[&/@]"
)
_IN_TEXT = {kind: re.compile(rf"\b({words})\b{_STREET_AFTER}") for kind, words in _INSTITUTION_WORDS.items()}
_BUILDING = (
    r"( (station|office|hq|headquarters|department|dept|facilit(y|ie)|cent(er|re)|precinct|building"
    r"|location|desk)s?)*"
)
_CLASSES = {
    POLICE: r"police|sheriff|precinct|law enforcement|comisaria|commissariat|delegacia",
    JAIL: r"jail|prison|detention|correction(al)?|carcel",
    COURT: r"court ?house|^court|law court|tribunal",
    HOSPITAL: r"hospital|hospitale|hopital|medical",
}
# In a list of this sort only the name says what a place is. Elsewhere "The Jailhouse" is a bar.
_MIXED_CLASS = re.compile(
    r"\b(place|poi|facilit|building|landmark|government|public|civic|institution|site|station)"
)


def institution_named(text: str) -> str | None:
    """The kind of institution that an address or a name refers to, or None."""
    text = plain(text)
    kind = next((kind for kind, words in _IN_TEXT.items() if words.search(text)), None)
    return None if kind is None or _NOT_ITSELF.search(text) else kind


def institution_of(class_: str, name: str | None) -> str | None:
    """The kind of institution that a known place is, or None.

    `class_` is its class, such as "police_stations" or "amenity=prison". Its `name` is used only where the
    class is a broad one, such as "public buildings".
    """
    class_ = re.sub(r"[\W_]+", " ", plain(class_))
    for kind, words in _CLASSES.items():
        if re.search(rf"\b({words})s?{_BUILDING}$", class_) and not re.search("animal|vet|medical$", class_):
            return kind
    return institution_named(name) if name and _MIXED_CLASS.search(class_) else None


def paperwork_kind(label: str) -> int:
    """The position in `PAPERWORK` of the kind that an offence label names, or -1 for none."""
    label = plain(label).replace("_", " ")
    return next((at for at, words in enumerate(PAPERWORK.values()) if re.search(words, label)), -1)


def is_shoplifting(label: str) -> bool:
    return bool(_SHOP.search(plain(label)))
