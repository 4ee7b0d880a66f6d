"""Stores how each offence label is read."""

from datetime import date

from crimeforecast.config import Config
from crimeforecast.errors import DataWarning
from crimeforecast.incidents.offences import classify_all
from crimeforecast.store.database import Store


def store_offences(config: Config, store: Store) -> list[DataWarning]:
    found = store.query_records("offences/rows_by_label", since=date.min, before=date.max)
    read = classify_all([row["label"] for row in found], config.offences).drop(columns="private")
    counts = {name: [row[name] for row in found] for name in ("rows", "located")}
    store.replace("offences", read.assign(**counts))
    return []
