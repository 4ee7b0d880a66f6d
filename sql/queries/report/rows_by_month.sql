-- The last six years. A month without rows is there, with none.
WITH counted AS (SELECT date_trunc('month', occurred_at) AS month, count(*) AS n FROM incident_rows WHERE reason IS NULL GROUP BY ALL),
-- A few stray dates must not stretch the chart.
span AS (SELECT min(month) AS earliest, max(month) AS latest FROM counted WHERE n >= (SELECT max(n) / 50 FROM counted))
SELECT month::DATE AS month, coalesce(n, 0) AS "rows"
FROM (SELECT unnest(generate_series(greatest(earliest, latest - INTERVAL 71 MONTH), latest, INTERVAL 1 MONTH)) AS month FROM span)
LEFT JOIN counted USING (month)
ORDER BY month
