SELECT h.*, p.caught
FROM hotspot_history AS h
JOIN forecast_summary USING (forecast, list_id)
LEFT JOIN hotspot_progress AS p USING (forecast, hotspot_id)
ORDER BY h.forecast, h.rank
