"""Works out what a briefing says, from the stored forecast and list, and stores it for the reports."""

from crimeforecast.evaluation import profiles
from crimeforecast.grid import Grid
from crimeforecast.periods import Period
from crimeforecast.pipeline.forecast.briefing.audit import store_exposure
from crimeforecast.pipeline.forecast.briefing.cards import store_profiles
from crimeforecast.pipeline.forecast.briefing.context import Context, load_history
from crimeforecast.pipeline.forecast.briefing.headlines import store_headlines
from crimeforecast.pipeline.forecast.briefing.off_forecast import store_alerts
from crimeforecast.store.database import Store


def store_briefing(store: Store, forecast_name: str, grid: Grid) -> None:
    """Fill the briefing's tables. The caller has cleared this forecast's rows, and stored its list."""
    [summary] = store.records("forecast_summary", forecast=forecast_name)
    as_of = summary["as_of"]
    quarters = profiles.QUARTER.before(min(as_of, summary["data_until"] or as_of), profiles.QUARTERS)
    years = Period(quarters[0].start, quarters[-1].end)
    dating = store.query("briefing/times_of_day", forecast=forecast_name, since=years.start, until=years.end)
    history = load_history(store, forecast_name, grid, years)
    context = Context(store, forecast_name, grid, as_of, quarters, history, dating)
    hotspots = store.read("hotspots", forecast=forecast_name)
    shapes = grid.from_wkt(hotspots["wkt"].to_numpy())

    store_headlines(context, summary["list_id"])
    if len(hotspots):
        store_profiles(context, hotspots["hotspot_id"].to_numpy(), shapes)
    store_alerts(context)
    store_exposure(context, shapes, summary["list_id"])
