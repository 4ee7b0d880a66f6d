-- How the forecast's incidents are dated: counts by precision and minute of the day.
SELECT precision, 60 * hour(occurred_at) + minute(occurred_at) AS minute, count(*) AS incidents
FROM forecast_incidents
WHERE forecast = $forecast AND occurred_at >= $since AND occurred_at < $until AND NOT on_default_point
GROUP BY ALL
