UPDATE forecast_summary SET list_id = $list_id WHERE forecast = $forecast
