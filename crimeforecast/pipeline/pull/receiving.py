"""The one way in: every delivery of dated rows is judged here, from a file, a portal or a database."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date

from crimeforecast.config import Config
from crimeforecast.errors import HeldError
from crimeforecast.incidents.deliveries.comparison import Excused, Verdict
from crimeforecast.incidents.deliveries.judging import judge
from crimeforecast.incidents.deliveries.parts import Part
from crimeforecast.store.feeds import Mirror


def admit(
    config: Config,
    mirror: Mirror,
    stored: Sequence[Part],
    delivered: Sequence[Part],
    *,
    accept: bool,
    start: date | None = None,
) -> Verdict:
    """Raises if the delivery is at fault and the user has not said to `accept` it."""
    state = mirror.state
    verdict = judge(
        stored,
        delivered,
        timezone=config.area.timezone,
        today=config.area.today,
        start=start,
        excused=Excused(state["gaps_until"], state["blanks_until"]),
        orders=mirror.erasures(delivered[0].source.name),
        lacks_repeats=state["stamp"] == "inherited",
    )
    if verdict.fault and (verdict.is_empty or not accept):
        raise HeldError(verdict.fault, can_accept=not verdict.is_empty)
    mirror.note(**asdict(verdict.excused))
    return verdict
