-- A row counts as geocoded if it has a position, inside the area or not, that is no geocoder's default.
SELECT source, year(occurred_at)::INTEGER AS year, count(*) AS incidents,
       count(*) FILTER (reason IS DISTINCT FROM 'no_position' AND d.x IS NULL) AS geocoded,
       geocoded / count(*) AS share, share >= 0.95 AS meets_rule
FROM incident_rows AS i LEFT JOIN default_points AS d USING (x, y)
WHERE occurred_at IS NOT NULL AND coalesce(reason, '') NOT IN ('filtered', 'duplicate')
GROUP BY source, year
