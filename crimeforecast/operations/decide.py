"""The commands that overrule the rules on one delivery: `undo`, and `ingest --reconcile --delivery`.

Either one changes that delivery's outcome, judges all later ones again, and publishes the history at once.
"""

from collections.abc import Callable

from crimeforecast.config import Config
from crimeforecast.errors import InputError
from crimeforecast.pipeline.commands import command
from crimeforecast.pipeline.history import judging
from crimeforecast.pipeline.history.reading import SourceHistory, history_of
from crimeforecast.pipeline.stages import ingest_alone
from crimeforecast.store import STATE_FILE, nothing_stored
from crimeforecast.store.database import Row
from crimeforecast.store.log import ACCEPTED, UNDONE


def undo(config: Config, delivery_id: int | None = None) -> list[str]:
    """Undo a delivery: by default, the one that `_newest_accepted` finds. Returns what to tell the user."""

    def change(history: SourceHistory, delivery: Row) -> None:
        if delivery["outcome"] == UNDONE:
            raise InputError(f"Delivery {delivery['delivery_id']} is undone already.")
        judging.undo(history, delivery["delivery_id"])
        if len(config.incidents) == 1 and not history.mirror.state["rows"]:
            raise InputError(
                f"Without delivery {delivery['delivery_id']} there would be no incidents, so it stays. "
                "Deliver the right rows first, with `crimeforecast ingest`, and then undo it."
            )

    return _decide(config, "undo", delivery_id, change)


def accept(config: Config, delivery_id: int) -> list[str]:
    """Accept a delivery that was held or undone. Returns what to tell the user."""

    def change(history: SourceHistory, delivery: Row) -> None:
        if not delivery["rows"]:
            raise InputError(f"Delivery {delivery_id} has no readable rows, so there is nothing to accept.")
        judging.accept(history, [delivery])

    return _decide(config, "ingest", delivery_id, change)


def _decide(
    config: Config, name: str, delivery_id: int | None, change: Callable[[SourceHistory, Row], None]
) -> list[str]:
    """Find the delivery, apply `change` to it as the command `name`, and say what came of that."""
    if not (config.out / STATE_FILE).exists():
        raise nothing_stored(config.out)
    with command(config, name) as store, store.transaction():
        histories = [history_of(config, store, source) for source in config.incidents]
        known = {
            row["delivery_id"]: (history, row) for history in histories for row in history.log.deliveries()
        }
        delivery_id = (
            _newest_accepted([row for _, row in known.values()]) if delivery_id is None else delivery_id
        )
        if delivery_id not in known:
            raise InputError(
                f"There is no delivery {delivery_id} of these sources. The view `deliveries` lists them."
            )
        history, delivery = known[delivery_id]
        before = history.mirror.state["rows"]
        change(history, delivery)
        ingest_alone(config, store, read_files=False)
        said = [
            f"Delivery {row['delivery_id']} of {row['received_at']:%Y-%m-%d %H:%M} UTC, with "
            f"{row['rows']:,} rows, is now {row['outcome']}."
            for row in history.log.deliveries()
            if row["outcome"] != known[row["delivery_id"]][1]["outcome"] or row["delivery_id"] == delivery_id
        ]
        return [
            *said,
            f"{history.source.name} has {history.mirror.state['rows']:,} rows, where it had {before:,}.",
        ]


def _newest_accepted(deliveries: list[Row]) -> int:
    """The id of the newest accepted delivery, passing over pulls that changed nothing, as most do.

    A delivery of files, which alone has a `stamp`, counts even if it changed nothing.
    """
    candidates = [
        row["delivery_id"]
        for row in deliveries
        if row["outcome"] == ACCEPTED and (row["stamp"] or row["added"] or row["changed"] or row["withdrawn"])
    ]
    if not candidates:
        raise InputError("No delivery has been accepted, so there is nothing to undo.")
    return max(candidates)
