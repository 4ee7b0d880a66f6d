-- The searches behind the newest run.
SELECT t.* EXCLUDE (inputs)
FROM tuning_results AS t JOIN forecast_summary AS s USING (forecast)
WHERE t.tuned_on <= s.as_of
QUALIFY t.tuned_on = max(t.tuned_on) OVER (PARTITION BY t.forecast, t.model)
