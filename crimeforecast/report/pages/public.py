"""The page for the public. It names no hotspot and links to no other page, so it can be published alone."""

from dataclasses import replace
from typing import Any

from crimeforecast.report.pages.navigation import site
from crimeforecast.report.pages.render import render
from crimeforecast.report.pages.scores import BASELINES
from crimeforecast.report.text.opening import accuracy_fact, counted_note
from crimeforecast.report.text.trial_results import finished_trials
from crimeforecast.store.database import Row, Store


def public_page(store: Store) -> str:
    summaries = sorted(store.records("forecast_summary"), key=lambda summary: summary["forecast"])
    return render(
        "public.html.j2",
        site=replace(site(store), links={}),
        trials=finished_trials(store),
        forecasts=[_forecast_section(store, summary) for summary in summaries],
        classes=store.query("report/place_classes")["class"].tolist(),
        demographics=store.query("report/demographic_predictors")["name"].tolist(),
        sources=store.query_records("report/source_rows"),
        contact=store.query_records("report/contact")[0]["contact"],
    )


def _forecast_section(store: Store, summary: Row) -> dict[str, Any]:
    forecast = summary["forecast"]
    [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
    has_others = bool(store.records("predictor_means", forecast=forecast, feature="rate_other"))
    is_learnt = issued["model"] not in (*BASELINES, "risk_terrain")
    return {
        "summary": summary,
        "figures": store.records("briefing_headlines", forecast=forecast, district=None)[0],
        "counts_only": issued["model"] in BASELINES,
        # Reworded, because an offence that is not forecast may still be used as a predictor.
        "counted": counted_note(summary)
        .replace("Counted:", "It forecasts:")
        .replace(" Left out: nothing.", "")
        .replace("Left out:", "Not forecast:"),
        "uses_other_offences": has_others and (issued["shape"] == "fitted" or is_learnt),
        "record": accuracy_fact(store, forecast),
        "tenure": store.query_records("report/tenure", forecast=forecast),
        "audit": store.records("exposure_audit", forecast=forecast),
    }
