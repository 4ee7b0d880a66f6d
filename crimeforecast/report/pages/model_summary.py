"""The three sentences that open a forecast's accuracy and models pages."""

from crimeforecast.report.formats import counted, percent
from crimeforecast.store.database import Row, Store

MODELS = {
    "blend": "a weighted mix of several models",
    "gamma_poisson": "each square's own history, steadied by what its surroundings suggest",
    "boosted": "a model of boosted decision trees",
    "forest": "a random forest",
    "cubist": "a Cubist model of rules",
    "nb2": "a negative binomial regression",
    "risk_terrain": "a model of nearness to risky places",
    "last_year": "last year's count in each square",
    "three_years": "the last three years' count in each square",
    "kde": "the last three years' incidents, smoothed",
}


def model_summary(store: Store, forecast: str) -> list[str]:
    """Sentences on which model was published and why, where its gain comes from, and its intervals."""
    [summary] = store.records("forecast_summary", forecast=forecast)
    [issued] = store.records("hotspot_lists", list_id=summary["list_id"])
    model, reason = summary["published_model"], summary["published_reason"]
    gains = {row["model"]: row["gain"] for row in store.records("model_gains", forecast=forecast)}
    ranges = store.query_records("report/interval_coverage", forecast=forecast)
    return [
        f"The published forecast is {MODELS.get(model, f'the model {model}')}, because "
        f"{reason[0].lower()}{reason[1:]}",
        # The best baseline has no row, since gains are measured against it.
        _source_of_gain(gains.get("hotspots"), gains.get(model, 0), issued["shape"] == "fitted"),
        _ranges([row for row in ranges if row["unit"] == "hotspots"]),
    ]


def _source_of_gain(of_list: float | None, on_grid: float, fitted: bool) -> str:
    """A sentence on what the list gains on past counts, and whether its shapes or the forecast give that.

    Gains are shares, so 0.2 is a fifth more incidents. `of_list` compares the hotspots with a baseline's
    list, and `on_grid` compares the model's top grid cells with the best baseline's.
    """
    if of_list is None:
        return "Too little of the past could be tested to tell what it gains on past counts."
    tested = f"In tests on past periods, the list held {_against(of_list)} places picked by past counts"
    if not fitted:
        return f"{tested}; its hotspots are plain grid squares, so nothing is gained by their shapes."
    tested += f", and the forecast's best grid squares held {_against(on_grid)} past counts' best"
    if of_list < 0.005:
        return f"{tested}."
    mostly = (
        "the hotspots' shapes, which are fitted to the street" if on_grid < of_list / 2 else "the forecast"
    )
    return f"{tested}, so the gain is mostly in {mostly}."


def _against(gain: float) -> str:
    if not round(100 * gain):
        return "as many incidents as"
    return f"{percent(abs(gain), 0)} {'more' if gain > 0 else 'fewer'} incidents than"


def _ranges(rows: list[Row]) -> str:
    """A sentence on whether past counts fell inside their 90% intervals as often as they should.

    `rows` has one row for each kind of test, such as the backtest. The one with the most counts is quoted.
    """
    if not rows:
        return "Its likely ranges have not been tested yet."
    row = max(rows, key=lambda row: row["units"])
    short = row["promised"] - row["inside"]
    verdict = (
        "hold" if abs(short) <= row["leeway"] else "are too narrow" if short > 0 else "are wider than needed"
    )
    return (
        f"Its likely ranges {verdict}: of {counted(row['units'], 'past count')} in hotspots, "
        f"{percent(row['inside'], 0)} fell inside, where {percent(row['promised'], 0)} was promised."
    )
