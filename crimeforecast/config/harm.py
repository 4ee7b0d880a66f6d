"""A forecast's `harm`: the weight of each category, label or pattern."""

from typing import Annotated

from pydantic import BeforeValidator

MAX_WEIGHT = 1e12  # large enough for costs in any currency, and small enough that sums cannot overflow


def _weights(given: object) -> object:
    table = dict(given) if isinstance(given, tuple) else given
    if not isinstance(table, dict) or not table:
        raise ValueError('give a weight for each kind of offence, as in { robbery = 365, "*shoplift*" = 2 }.')
    for key, weight in table.items():
        if type(weight) not in (int, float) or not 0 <= weight <= MAX_WEIGHT:
            raise ValueError(
                f"the weight of {key!r} must be a number from 0 to {MAX_WEIGHT:.0e}, without quotes. "
                "A label with a full stop in it needs quotes."
            )
    return tuple(table.items())


Weights = Annotated[tuple[tuple[str, float], ...], BeforeValidator(_weights)]
