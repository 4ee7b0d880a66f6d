"""Breaks the weekly sheet's figures down by offence label, and finds the blocks that changed most."""

import numpy as np
import pandas as pd

from crimeforecast.arrays import take_rows, true_indices
from crimeforecast.config.offences import ALL_CRIME, NO_CRIMES
from crimeforecast.evaluation.profiles import FEWEST
from crimeforecast.forecasting.briefing.blocks import block_names
from crimeforecast.forecasting.weekly_sheet import COMPARISONS
from crimeforecast.incidents.homes import NO_HOME
from crimeforecast.incidents.known import Known
from crimeforecast.incidents.offences import classify, labels_of

KEY = ["district", "category", "span"]
PERIODS = {"incidents": "period", "before": "before", "last_year": "last_year"}  # with their dates' prefix
BLOCKS_NAMED = 3
COLUMNS = ["offence", "district", "count", "address", "precision", "occurred_at", "x", "y"]


def weekly_breakdown(known: Known, sheet: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables `weekly_labels` and `weekly_blocks`, for the rows of the weekly `sheet`."""
    if sheet.empty:
        return {}
    labels, blocks = [], []
    for span, figures in sheet.groupby("span"):
        periods = {
            name: _rows_during(known, figures.iloc[0], prefix)
            for name, prefix in PERIODS.items()
            if pd.notna(figures.iloc[0].get(f"{prefix}_start"))
        }
        labels.append(_counts(periods, "label").assign(span=span))
        if "before" in periods:  # a year's change is never a few blocks'
            by_block = _counts({name: _events_on_blocks(rows) for name, rows in periods.items()}, "block")
            blocks += [_most_changed(by_block, figures, comparison) for comparison in COMPARISONS]
    by_label = pd.concat(labels).merge(sheet[[*KEY, *PERIODS]], on=KEY, suffixes=("", "_on_sheet"))
    for name in PERIODS:  # where the category's count is unknown, so is each label's
        by_label[name] = by_label[name].astype("Int64").mask(by_label.pop(f"{name}_on_sheet").isna())
    return {"weekly_labels": by_label[by_label["category"] != ALL_CRIME], "weekly_blocks": pd.concat(blocks)}


def _rows_during(known: Known, figures: pd.Series, prefix: str) -> pd.DataFrame:
    """The rows that the sheet counts in one period, with `category`, `label` and `nameable`.

    A row is `nameable` if its block may be named: it has a true position and is not at a home.
    """
    table = known.coverage.table
    first, end = (
        known.incidents.rows_before(figures[f"{prefix}_{edge}"].date()) for edge in ("start", "end")
    )
    own = (table["cell"].to_numpy()[first:end] >= 0) | np.isnan(table["x"].to_numpy()[first:end])
    chosen = first + true_indices(own & known.coverage.known[first:end])
    rows = take_rows(table, chosen, COLUMNS)
    names, codes = labels_of(rows["offence"].array), rows["offence"].array.codes
    offences = [classify(label, known.offences.corrections) for label in names]
    shown = [None if offence.private else label for label, offence in zip(names, offences, strict=True)]
    return rows.assign(
        category=pd.Categorical([offence.category for offence in offences])[codes],
        label=pd.Categorical(shown)[codes],
        nameable=known.coverage.usable[chosen] & (known.homes is None or known.homes[chosen] == NO_HOME),
    )


def _events_on_blocks(rows: pd.DataFrame) -> pd.DataFrame:
    """The nameable rows with their `block`. Rows of one position and time count once."""
    timed = (rows["precision"] == "time") & (rows["occurred_at"] > rows["occurred_at"].dt.normalize())
    rows = rows[rows["nameable"] & ~(timed & rows.duplicated(["category", "occurred_at", "x", "y", "count"]))]
    rows = rows.assign(block=block_names(rows["address"].array))
    return rows[rows["block"] != ""]


def _counts(periods: dict[str, pd.DataFrame], by: str) -> pd.DataFrame:
    """A column for each period, by district, category and `by`; also for the whole area and for all crime."""
    keys = ["district", "category", by]
    totals = [
        rows.groupby(keys, dropna=False, observed=True)["count"].sum().rename(name).reset_index()
        for name, rows in periods.items()
    ]
    counts = pd.concat(totals).astype(dict.fromkeys(keys, "str"))
    counts = pd.concat([counts.dropna(subset="district"), counts.assign(district=None)])
    counts = pd.concat([counts, counts[~counts["category"].isin(NO_CRIMES)].assign(category=ALL_CRIME)])
    counts = counts.astype({"district": "str"}).groupby(keys, dropna=False)[list(periods)].sum()
    return counts.clip(lower=0).astype(int).reset_index()


def _most_changed(by_block: pd.DataFrame, figures: pd.DataFrame, comparison: str) -> pd.DataFrame:
    """For each of the sheet's `figures`, the blocks that rose most if it rose, or fell most if it fell.

    A block's count is left blank if it is under `FEWEST`, and a block with both counts so low is not named.
    """
    direction = np.sign(figures["incidents"] - figures[comparison])
    compared = figures[KEY].assign(direction=direction)[figures[f"verdict_on_{comparison}"].notna()]
    busy = by_block[by_block[["incidents", comparison]].max(axis=1) >= FEWEST]
    blocks = busy.rename(columns={comparison: "earlier"}).merge(compared.astype({"district": "str"}))
    blocks["moved"] = (blocks["incidents"] - blocks["earlier"]) * blocks["direction"]
    blocks = blocks[blocks["moved"] > 0].sort_values(["moved", "block"], ascending=[False, True])
    blocks["position"] = blocks.groupby(KEY, dropna=False).cumcount() + 1
    for name in ("incidents", "earlier"):
        blocks[name] = blocks[name].astype("Int64").mask(blocks[name] < FEWEST)
    named = blocks[blocks["position"] <= BLOCKS_NAMED]
    return named[[*KEY, "position", "block", "incidents", "earlier"]].assign(comparison=comparison)
