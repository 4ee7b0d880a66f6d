-- Days are numbered as Python's `date.toordinal` numbers them.
SELECT (occurred_at::DATE - DATE '0001-01-01' + 1)::INTEGER AS day, cell_id, x, y, count
FROM forecast_incidents
WHERE forecast = $forecast AND occurred_at >= $since AND occurred_at < $until AND NOT on_default_point
ORDER BY day
