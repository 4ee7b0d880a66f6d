"""Explains the weekly sheet's changes: which offence labels and which blocks account for them.

It reads the tables `weekly_labels` and `weekly_blocks`, which `forecasting.weekly_breakdown` makes, and gives
`weekly.html.j2` its tables of labels and its sentences. Those tables protect victims: sexual and domestic
offences have no label, and a block's count is NULL where it is under five.

A span is a period that the sheet counts, such as a week. It is compared with the period just "before" it, and
with the same period "last_year". The year so far has no period before it, so its `before_start` is None.
"""

from crimeforecast.config.offences import ALL_CRIME
from crimeforecast.report.formats import number, readable_label
from crimeforecast.report.grouping import grouped
from crimeforecast.store.database import Row, Store

LABELS_SHOWN, LABELS_NAMED = 8, 2
NO_LABEL = "Not broken down"  # for sexual and domestic offences, and for rows that came with no label


class Breakdown:
    """Looks up the labels and blocks behind the rows of `weekly_sheet` that its methods are given."""

    def __init__(self, store: Store) -> None:
        self._labels = grouped(store.records("weekly_labels"), "district", "category", "span")
        self._blocks = grouped(store.records("weekly_blocks"), "district", "category", "span", "comparison")

    def labels(self, spans: tuple[Row, ...]) -> list[tuple[str, list[int | None]]]:
        """A category's commonest labels, each with its count now and before for every span in turn.

        `spans` holds the category's row for each span, shortest first. A count is None where the category's
        own is unknown. Two or more labels beyond `LABELS_SHOWN` are summed in one last line.
        """
        columns = [
            (row, period)
            for row in spans
            for period in ("incidents", "before" if row["before_start"] else "last_year")
        ]
        counts: dict[str, list[int]] = {}
        for at, (row, period) in enumerate(columns):
            for label in self._labels.get(_key(row), []):
                counts.setdefault(label["label"] or NO_LABEL, [0] * len(columns))[at] = label[period] or 0
        # The last two columns are the year so far's. They only break ties, or they would outweigh the rest.
        ordered = sorted(counts.items(), key=lambda label: (-sum(label[1][:-2]), -sum(label[1]), label[0]))
        if len(rest := [figures for _, figures in ordered[LABELS_SHOWN:]]) > 1:
            ordered[LABELS_SHOWN:] = [(f"{len(rest)} more", list(map(sum, zip(*rest, strict=True))))]
        known = [row[period] is not None for row, period in columns]
        return [
            (name, [count if is_known else None for count, is_known in zip(figures, known, strict=True)])
            for name, figures in ordered
        ]

    def reason(self, row: Row, comparison: str) -> str:
        """Sentences that name the labels and blocks that add most to a row's change.

        `comparison` is "before" or "last_year". The text is empty if there is no change or no verdict.
        """
        change = (row["incidents"] or 0) - (row[comparison] or 0)
        if not change or row[f"verdict_on_{comparison}"] is None:
            return ""

        def share(label: Row) -> float:
            return (label["incidents"] - label[comparison]) / change

        labels = sorted(self._labels.get(_key(row), []), key=lambda label: (-share(label), _title(label)))
        moves = [
            f"{_title(label)} went from {number(label[comparison])} to {number(label['incidents'])}"
            for label in labels[:LABELS_NAMED]
            if share(label) > 0 and len(labels) > 1 and row["category"] != ALL_CRIME
        ]
        sentences = [f"{'; '.join(moves)}."] if moves else []
        if blocks := self._blocks.get((*_key(row), comparison)):
            named = (
                f"{block['block']} ({_block_count(block['earlier'])} to {_block_count(block['incidents'])})"
                for block in sorted(blocks, key=lambda block: block["position"])
            )
            sentences.append(f"The blocks that {'rose' if change > 0 else 'fell'} most: {'; '.join(named)}.")
        elif row["before_start"]:  # blocks are not looked for in the year so far
            sentences.append("No block with five or more accounts for it.")
        return " ".join(sentences)


def _key(row: Row) -> tuple:
    return row["district"], row["category"], row["span"]


def _title(label: Row) -> str:
    return readable_label(label["label"]) if label["label"] else NO_LABEL


def _block_count(events: int | None) -> str:
    return "under 5" if events is None else number(events)
