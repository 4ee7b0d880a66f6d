"""Renders a forecast's models page from the store: what each model learnt, and how it scored."""

import json
from operator import itemgetter
from typing import Any

from crimeforecast.grid import METRES_A_DEGREE
from crimeforecast.report import formats
from crimeforecast.report.grouping import grouped
from crimeforecast.report.names import page_name
from crimeforecast.report.pages.charts import STYLES, Series
from crimeforecast.report.pages.model_summary import model_summary
from crimeforecast.report.pages.navigation import site
from crimeforecast.report.pages.predictors import meaning
from crimeforecast.report.pages.render import render
from crimeforecast.store.database import Row, Store

PREDICTORS_CHARTED = 15
CURVE_POINTS = 100
GEOCODING_YEARS = 15
# A chart has room for few lines. It shows the published model, and then these in order.
PREFERRED = ("three_years", "forest", "cubist", "risk_terrain", "nb2", "last_year")


def model_page(store: Store, forecast_name: str) -> str:
    def rows(view: str, **equal: Any) -> list[Row]:
        return store.records(view, forecast=forecast_name, **equal)

    def by_model(view: str) -> dict[str, list[Row]]:
        return grouped(sorted(rows(view), key=model_order), "model")

    [summary] = rows("forecast_summary")
    first = (summary["published_model"], *PREFERRED)

    def model_order(row: Row) -> tuple[int, str]:
        return first.index(row["model"]) if row["model"] in first else len(first), row["model"]

    hotspots = rows("top_hotspots")
    demographics = set(store.query("report/demographic_predictors")["name"])
    rules = store.query_records("models/top_cell_rules", forecast=forecast_name)
    fits = by_model("model_fit")
    return render(
        "models.html.j2",
        site=site(store, forecast_name),
        summary=summary,
        model_summary=model_summary(store, forecast_name),
        drivers=sorted(rows("forecast_drivers"), key=lambda row: (-row["ratio"], row["driver"])),
        weights={row["model"]: row["weight"] for row in rows("blend_weights")},
        briefing=page_name("briefing", forecast_name),
        top_ten=hotspots[:10],
        tested=next((fit for each in fits.values() for fit in each if fit["sample"] == "out"), None),
        errors=sorted(rows("model_errors"), key=model_order),
        fits=fits,
        tuning=by_model("current_tuning"),
        formats=formats,
        settings_text=_settings_text,
        curves=_curves(by_model("ranking_curves"), max(200, 2 * len(hotspots))),
        scatters=by_model("forecast_against_actual"),
        calibration=by_model("count_calibration"),
        importance={model: _bars(each) for model, each in by_model("variable_importance").items()},
        means=_by_contrast(rows("predictor_means")),
        predictors={
            name: meaning(name, demographics)
            for name in sorted(row["feature"] for row in rows("predictor_means"))
        },
        coefficients=by_model("model_coefficients"),
        loadings=grouped(rows("terrain_loadings"), "place_group"),
        boxes=_boxes(rows("cubist_coefficient_boxes", scale="per_sd")),
        rules=grouped(rows("cubist_rules"), "committee"),
        cell_rules=rules,
        top_cell=_top_cell(store, forecast_name, rules[0]["cell_id"]) if rules else None,
        geocoding=_recent_years(store.records("geocoding_by_year"), summary["as_of"].year),
    )


def _top_cell(store: Store, forecast: str, cell_id: int) -> Row | None:
    rows = store.query_records(
        "models/top_cell", forecast=forecast, cell_id=cell_id, metres_a_degree=METRES_A_DEGREE
    )
    return rows[0] if rows else None


def _curves(by_model: dict[str, list[Row]], last_top: int) -> dict[str, Series]:
    """The series of the ranking charts: capture over the whole area; PAI, PEI and RRI up to `last_top`."""
    curves: dict[str, dict[str, tuple[list, list]]] = {"capture": {}, "pai": {}, "pei": {}, "rri": {}}
    for model, rows in list(by_model.items())[:STYLES]:
        whole = [row for row in rows if row["top"] > 1000 or row["top"] % 20 == 0 or row is rows[-1]]
        curves["capture"][model] = (
            [0, *(row["area_share"] for row in whole)],
            [0, *(row["caught_share"] for row in whole)],
        )
        leading = [row for row in rows if row["top"] <= last_top]
        leading = leading[:: max(1, len(leading) // CURVE_POINTS)]
        for metric in ("pai", "pei", "rri"):
            curves[metric][model] = [row["top"] for row in leading], [row[metric] for row in leading]
    return dict(curves)


def _bars(importance: list[Row]) -> list[tuple[str, float]]:
    used = [(row["feature"], row["importance"]) for row in importance if row["importance"]]
    return sorted(used, key=lambda bar: (-bar[1], bar[0]))[:PREDICTORS_CHARTED]


def _boxes(boxes: list[Row]) -> list[tuple]:
    return [
        (f"{box['feature']} ({box['rules']})", box["p10"], box["q1"], box["median"], box["q3"], box["p90"])
        for box in sorted(boxes, key=lambda box: (-box["rules"], box["feature"]))
    ]


def _by_contrast(means: list[Row]) -> list[Row]:
    """The predictors, by how many standard deviations the hotspots' mean is from the other cells'."""

    def contrast(row: Row) -> float:
        known = row["sd"] and row["inside"] is not None and row["outside"] is not None
        return abs(row["inside"] - row["outside"]) / row["sd"] if known else 0

    return sorted(means, key=lambda row: (-contrast(row), row["feature"]))


def _recent_years(rows: list[Row], last_year: int) -> dict[str, list[Row]]:
    recent = [row for row in rows if last_year - GEOCODING_YEARS < row["year"] <= last_year]
    return grouped(sorted(recent, key=itemgetter("source", "year")), "source")


def _settings_text(settings: str) -> str:
    return ", ".join(f"{formats.words(name)} {value}" for name, value in json.loads(settings).items())
