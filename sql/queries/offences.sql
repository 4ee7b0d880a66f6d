-- name: rows_by_label
-- A label that only comes beside a graver one in its case is listed too, with no rows of its own.
SELECT offence AS label, count(*) FILTER (reason IS DISTINCT FROM 'same_case') AS rows,
       count(*) FILTER (reason IS NULL) AS located
FROM incident_rows
WHERE (reason IS NULL OR reason IN ('no_position', 'outside_area', 'same_case'))
  AND occurred_at IS NOT NULL
GROUP BY offence ORDER BY rows DESC, label
