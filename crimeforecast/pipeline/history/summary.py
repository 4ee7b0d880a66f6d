"""Says what a command did to the history, by comparing the view `deliveries` before and after it."""

from crimeforecast.store.database import Row
from crimeforecast.store.log import ACCEPTED, UNDONE


def what_changed(before: list[Row], after: list[Row]) -> list[str]:
    """A line for each newly accepted delivery, and for a source that has had nothing since an undone one."""
    known = {(row["delivery_id"], row["outcome"], row["reconciled"]) for row in before}
    newest, lines = {row["source"]: row for row in after}, []
    for row in after:
        number = row["delivery_id"]
        name = f"{row['source']}: delivery {number} of {row['received_at']:%Y-%m-%d}"
        if row["outcome"] == ACCEPTED and (number, ACCEPTED, row["reconciled"]) not in known:
            lines.append(
                f"{name} added {row['added']:,}, changed {row['changed']:,} and withdrew "
                f"{row['withdrawn']:,} rows."
            )
        elif row["outcome"] == UNDONE and row is newest[row["source"]]:
            lines.append(f"{name} was undone, and nothing else has come since.")
    return lines
