SELECT p.hotspot_id, i.* FROM forecast_incidents AS i JOIN hotspot_positions AS p USING (forecast, x, y)
