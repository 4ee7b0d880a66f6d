SELECT offence, count(*) AS rows FROM incident_rows
WHERE reason IS NULL AND offence IS NOT NULL AND occurred_at >= $since AND occurred_at < $before
GROUP BY ALL ORDER BY ALL
