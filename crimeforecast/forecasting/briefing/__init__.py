"""Works out the figures that a briefing shows, from the forecast and its hotspot list."""

import pandas as pd

from crimeforecast.forecasting.backtest import Backtest
from crimeforecast.forecasting.briefing.alerts import alert_tables
from crimeforecast.forecasting.briefing.audit import exposure_audit
from crimeforecast.forecasting.briefing.beside_list import beside_list_tables
from crimeforecast.forecasting.briefing.cards import card_tables
from crimeforecast.forecasting.briefing.context import BriefingContext, recent_forecast, tested_forecast
from crimeforecast.forecasting.briefing.headlines import headlines
from crimeforecast.forecasting.inputs import EarlierRuns, HotspotList
from crimeforecast.forecasting.training import Trained


def briefing_tables(
    context: BriefingContext,
    trained: Trained,
    backtest: Backtest,
    hotspots: HotspotList,
    earlier: EarlierRuns,
) -> dict[str, pd.DataFrame]:
    """The rows for the store, by table name."""
    question = context.question
    tested = tested_forecast(question, trained.published, backtest.scored)
    return {
        "briefing_headlines": headlines(question, trained.expected, hotspots, earlier),
        "exposure_audit": exposure_audit(context, hotspots, tested or recent_forecast(context)),
        **beside_list_tables(question, hotspots),
        **card_tables(context, hotspots),
        **alert_tables(context),
    }
