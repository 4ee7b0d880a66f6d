SELECT x, y, address, sum(count)::BIGINT AS count
FROM forecast_incidents
WHERE forecast = $forecast AND address IS NOT NULL AND NOT on_default_point AND occurred_at < $as_of
GROUP BY ALL ORDER BY ALL
