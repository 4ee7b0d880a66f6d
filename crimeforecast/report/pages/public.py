"""The page for the public. It names no hotspot and links to no other page, so it can be published alone."""

from dataclasses import replace
from typing import Any

from crimeforecast.report.lead import counted_note, record
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.scores import BASELINES
from crimeforecast.report.pages.site import site
from crimeforecast.store.database import Row, Store


def public_page(store: Store) -> str:
    summaries = sorted(store.records("forecast_summary"), key=lambda summary: summary["forecast"])
    return render(
        "public.html.j2",
        site=replace(site(store), links={}),
        forecasts=[_account(store, summary) for summary in summaries],
        classes=store.query("report/place_classes")["class"].tolist(),
        demographics=store.query("report/demographic_predictors")["name"].tolist(),
    )


def _account(store: Store, summary: Row) -> dict[str, Any]:
    forecast = summary["forecast"]
    [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
    return {
        "summary": summary,
        "figures": store.records("briefing_headlines", forecast=forecast, district=None)[0],
        "counts_only": issued["model"] in BASELINES,
        "counted": counted_note(summary),
        "record": record(store, forecast),
        "tenure": store.query_records("report/tenure", forecast=forecast),
        "audit": store.records("exposure_audit", forecast=forecast),
    }
