"""The steps of `ingest` that examine the stored rows: labels, feed checks, desks and classes of place."""

from datetime import date

from crimeforecast.config import Config
from crimeforecast.errors import DataWarning
from crimeforecast.incidents.desks.notices import default_points
from crimeforecast.incidents.offences import classify_all
from crimeforecast.incidents.reading.intake import review
from crimeforecast.pipeline.inputs import load_incidents
from crimeforecast.store.database import Store


def store_offences(config: Config, store: Store) -> list[DataWarning]:
    found = store.query_records("offences/rows_by_label")
    read = classify_all([row["label"] for row in found], config.offences).drop(columns="private")
    counts = {name: [row[name] for row in found] for name in ("rows", "located")}
    store.replace("offences", read.assign(**counts))
    return []


def store_checks(config: Config, store: Store, as_of: date | None) -> list[DataWarning]:
    as_of = as_of or date.max
    store.delete("private.place_classes")
    configured = [
        name
        for source in config.places
        for name in (source.classes or () if source.class_ else [source.name])
    ]
    store.execute("ingest/place_classes", configured=configured, as_of=as_of)

    store.delete("default_points")
    incidents = load_incidents(config, store)
    store.append("default_points", default_points(incidents.desks.on(as_of), incidents.grid))
    return review(incidents, config.offences, as_of)
