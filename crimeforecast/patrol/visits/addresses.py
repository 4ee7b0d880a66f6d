"""A digest of the address in a dispatch log, which is kept with a stop so that `forget` can find it."""

from hashlib import md5

from crimeforecast.addresses.parsing import parse_address


def address_digest(text: str | None) -> int | None:
    """The same number for any spelling of one house, block or crossing; None for a text that names none."""
    address = parse_address(text or "")
    name = f"{address.house.low} {address.house.street}" if address.house else str(address)
    return int.from_bytes(md5(name.upper().encode()).digest()[:6]) if name else None
