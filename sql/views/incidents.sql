SELECT i.* EXCLUDE (reason, case_key, replaced_at, unplaced, mid_block) REPLACE (coalesce(placed_by, 'source') AS placed_by),
       d.x IS NOT NULL AS on_default_point
FROM incident_rows AS i LEFT JOIN default_points AS d USING (x, y)
WHERE reason IS NULL
