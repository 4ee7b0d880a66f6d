SELECT forecast, model, kind, count(DISTINCT period_start) AS periods, metric, top, round(avg(value), 4) AS mean
FROM metrics WHERE isfinite(value)
GROUP BY ALL ORDER BY forecast, kind, metric, top, model
