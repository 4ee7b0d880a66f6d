SELECT source, coalesce(reason, 'usable') AS outcome, count(*) AS rows
FROM incident_rows GROUP BY source, reason ORDER BY source, reason NULLS FIRST
