-- name: busiest_points
-- The busiest positions of a period, with totals over all of them.
WITH points AS (
    SELECT x, y, any_value(cell_id) AS cell_id, count(*) AS rows
    FROM incident_rows
    WHERE reason IS NULL AND occurred_at >= $since AND occurred_at < $before
    GROUP BY x, y
),
totals AS (
    SELECT sum(rows)::BIGINT AS all_rows, count(*) AS all_points, count(DISTINCT cell_id) AS all_cells FROM points
)
SELECT * FROM (SELECT x, y, rows FROM points ORDER BY rows DESC, x, y LIMIT 40), totals
ORDER BY rows DESC, x, y

-- name: cell_shapes
SELECT cell_id, wkb FROM private.cell_shapes ORDER BY cell_id

-- name: daily_rows
-- What each source delivered on each day, whether or not it could be placed.
SELECT source, occurred_at::DATE AS day, count(*) AS rows,
       count(cell_id) AS located, count(offence) AS offence, count(address) AS address, count(id) AS id
FROM incident_rows
WHERE occurred_at < $before AND (reason IS NULL OR reason <> 'filtered')
GROUP BY ALL ORDER BY ALL

-- name: offence_ages
-- Rows of each label, by their age in steps of 30 days back from `last`.
SELECT offence, ($last::DATE - occurred_at::DATE) // 30 AS age, count(*) AS rows
FROM incident_rows
WHERE source = $source AND offence IS NOT NULL AND (reason IS NULL OR reason <> 'filtered')
  AND occurred_at >= $first::DATE AND occurred_at < $last::DATE + 1
GROUP BY ALL ORDER BY ALL

-- name: offence_totals
SELECT offence, count(*) AS rows FROM incident_rows
WHERE reason IS NULL AND offence IS NOT NULL AND occurred_at >= $since AND occurred_at < $before
GROUP BY ALL ORDER BY ALL

-- name: place_classes
-- A class that first appears on or after the as-of date is not known yet.
INSERT INTO private.place_classes
SELECT unnest($configured::TEXT[])
UNION
SELECT class FROM private.place_shapes WHERE known_on IS NULL OR known_on < $before

-- name: place_shapes
SELECT class, name, known_on::TIMESTAMP AS known_on, wkb
FROM private.place_shapes SEMI JOIN private.place_classes USING (class)
ORDER BY position

-- name: point_labels
-- What the rows at the given positions say. `point` counts from 0.
SELECT p.point, i.offence, i.address, i.district, count(*) AS rows
FROM incident_rows AS i
JOIN (SELECT unnest($x::DOUBLE[]) AS x, unnest($y::DOUBLE[]) AS y, unnest(range(len($x))) AS point) AS p USING (x, y)
WHERE reason IS NULL AND occurred_at >= $since AND occurred_at < $before
GROUP BY ALL ORDER BY ALL

-- name: points_near
SELECT x, y, min(lon) AS lon, min(lat) AS lat, count(*) AS incidents
FROM incident_rows
WHERE reason IS NULL AND occurred_at < $before
  AND x BETWEEN $x - $reach AND $x + $reach AND y BETWEEN $y - $reach AND $y + $reach
GROUP BY x, y ORDER BY x, y

-- name: police_places
SELECT wkb FROM private.place_shapes
WHERE regexp_matches(class, 'police|sheriff', 'i') AND known_on IS NULL

-- name: publish_warnings
INSERT INTO data_warnings BY NAME
SELECT 'ingest' AS stage, source, kind, message FROM private.input_warnings ORDER BY ALL
