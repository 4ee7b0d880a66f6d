"""Recognises what a source writes, such as "UNKNOWN" or "redacted", in place of an address.

Without this, such a word would be taken for the name of a street.
"""

import re
import unicodedata

_NOT_KNOWN = re.compile(
    r"^[\dx\W]*(block( of)? )?(unk(\w*wn|n)?|n/a|n\.a|na$|none|null|nan$|nk[_ ]+loc"
    r"|no (address|location|fixed)"
    r"|not (known|available|given|listed|provided|recorded|specified|stated|applicable|found|geocoded)"
    r"|(address|location|place) (unk\w*|not|withheld)|redacted|withheld|confidential|unspecified|undetermined"
    r"|offset to protect|desconocid[oa]|sin (datos?|direccion|informacion)|no especificad[oa]|inconnue?"
    r"|non precise|desconhecid[oa]|nao informad[oa]|ignorad[oa])\b"
)


def plain(text: str) -> str:
    """The text in lower-case ASCII, without accents and with single spaces."""
    return " ".join(unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode().split())


def is_placeholder(address: str) -> bool:
    """Whether an address says that the place is not known."""
    return bool(_NOT_KNOWN.match(plain(address)))
