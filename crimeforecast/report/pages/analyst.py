"""Two pages for the analyst: each forecast's accuracy, and what was read and dropped from the data."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath
from typing import Any

from crimeforecast.config.offences import CATEGORIES
from crimeforecast.report.pages.model_summary import MODELS, model_summary
from crimeforecast.report.pages.navigation import site
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.scores import model_title, scores
from crimeforecast.report.pages.unplaced_addresses import commonest_misses
from crimeforecast.report.text.data_warnings import data_warnings
from crimeforecast.report.text.district_lists import kept_off_note
from crimeforecast.report.text.opening import accuracy_fact
from crimeforecast.store.database import Store

# Pages get passed around, so the data page leaves out the settings that hold mail addresses or URLs, and
# exact positions, which may be those of homes.
PRIVATE_KEYS = ("email", "to", "url", "dask", "lat", "lon", "default_points", "real_points")
INSTITUTIONS = ("police station", "jail", "court", "hospital")
REASONS = {
    "filtered": "Left out by the source's filter",
    "no_date": "No date that can be read",
    "no_position": "No position",
    "outside_area": "Outside the area",
    "no_count": "No count",
    "duplicate": "A repeat of another row",
    "same_case": "A further row of one case",
}


def accuracy_page(store: Store, forecast: str) -> str:
    [summary] = store.records("forecast_summary", forecast=forecast)
    title = partial(model_title, published=summary["published_model"])
    gains = [
        gain | {"title": title(gain["model"])}
        for gain in store.records("model_gains", forecast=forecast)
        if gain["model"] != "hotspots"
    ]
    tables = (
        "track_record",
        "reliability",
        "blend_weights",
        "comparisons",
        "list_lengths",
        "alert_checks",
        "tonight_record",
    )
    return render(
        "accuracy.html.j2",
        site=site(store, forecast),
        summary=summary,
        issued=store.records("hotspot_lists", list_id=summary["list_id"])[0],
        record=accuracy_fact(store, forecast),
        model_summary=model_summary(store, forecast),
        baseline_catches=store.records("baseline_catches", forecast=forecast),
        model_words=MODELS,
        model_gains=sorted(gains, key=lambda gain: -(gain["gain"] or 0)),
        interval_coverage=store.query("report/interval_coverage", forecast=forecast).to_dict("records"),
        scores=scores(store, forecast),
        by_top=store.query("report/caught_by_top", forecast=forecast).to_dict("records"),
        model_title=title,
        flare_up_record=[
            row | {"name": CATEGORIES[row["category"]]} for row in store.records("flare_up_record")
        ],
        **{table: store.records(table, forecast=forecast) for table in tables},
    )


def data_page(store: Store) -> str:
    runs = store.query("report/recent_runs").to_dict("records")
    configuration = next(
        (run["configuration"] for run in runs if isinstance(run["configuration"], str)), "{}"
    )
    settings = json.loads(configuration)
    findings = sorted(store.records("coverage"), key=lambda finding: finding["period_start"], reverse=True)
    evidence = {point["evidence"] for point in store.records("default_points")}
    return render(
        "data.html.j2",
        site=site(store),
        warnings=data_warnings(store),
        sources=store.query("report/source_rows").to_dict("records"),
        rejected=store.query("report/rejected_rows").to_dict("records"),
        reasons=REASONS,
        placing=store.query_records("report/placing"),
        misses=commonest_misses(store),
        retracted=store.query_records("report/retractions")[0],
        with_position=store.query_records("report/share_with_position"),
        kept_off={name: kept_off_note(store, name, None) for name in site(store).titles},
        not_found=[kind for kind in INSTITUTIONS if not any(kind in each for each in evidence)],
        left_out=store.query_records("report/left_out_offences"),
        months=store.query("report/rows_by_month"),
        runs=runs,
        coverage=list(dict.fromkeys(finding["message"] for finding in findings)),
        settings=list(_flattened(settings)),
        **{
            table: store.records(table)
            for table in ("forecast_summary", "forecast_offences", "report_delays", "default_points", "feeds")
        },
    )


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Settings as ("forecast[assault].horizon", "1 year"), without those that are unset."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if name not in PRIVATE_KEYS:
                yield from _flattened(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for position, table in enumerate(value, 1):
            rest = {name: inner for name, inner in table.items() if name != "name"}
            yield from _flattened(rest, f"{key}[{table.get('name', position)}]")
    elif value not in (None, []):
        yield key, ", ".join(map(str, value)) if isinstance(value, list) else _shown(value)


def _shown(value: Any) -> str:
    """A setting's value as text, without the folder of a path or any house number in a quoted address."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if PurePath(text).is_absolute():
        return PurePath(text).name
    return re.sub(r"'[^']*'", _without_house_number, text)


def _without_house_number(quoted: re.Match[str]) -> str:
    beside_a_word = re.search(r"\d\w? +[^\W\d]|[^\W\d] +\d", quoted[0])
    return re.sub(r"\d+", "#", quoted[0]) if beside_a_word else quoted[0]
