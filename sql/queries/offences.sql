-- name: rows_by_label
SELECT offence AS label, count(*) AS rows, count(*) FILTER (reason IS NULL) AS located
FROM incident_rows
WHERE (reason IS NULL OR reason IN ('no_position', 'outside_area')) AND occurred_at >= $since AND occurred_at < $before
GROUP BY offence ORDER BY rows DESC, label
