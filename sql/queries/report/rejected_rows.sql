SELECT source, reason, count(*) AS "rows", count(*) / any_value(rows_read) AS share
FROM incident_rows JOIN (SELECT source, rows_read FROM sources WHERE kind = 'incidents') USING (source)
WHERE reason IS NOT NULL
GROUP BY ALL ORDER BY source, "rows" DESC, reason
