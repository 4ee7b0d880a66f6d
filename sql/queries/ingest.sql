-- name: cell_shapes
SELECT cell_id, wkb FROM private.cell_shapes ORDER BY cell_id

-- name: daily_rows
-- What each source delivered on each day, whether or not it could be placed.
SELECT source, occurred_at::DATE AS day, count(*) AS rows,
       count(cell_id) AS located, count(offence) AS offence, count(address) AS address, count(id) AS id
FROM incident_rows
WHERE occurred_at < $as_of AND (reason IS NULL OR reason <> 'filtered')
GROUP BY ALL ORDER BY ALL

-- name: offence_ages
-- Rows of each label, by their age in steps of 30 days back from `last`.
SELECT offence, ($last::DATE - occurred_at::DATE) // 30 AS age, count(*) AS rows
FROM incident_rows
WHERE source = $source AND offence IS NOT NULL AND (reason IS NULL OR reason <> 'filtered')
  AND occurred_at >= $first::DATE AND occurred_at < $last::DATE + 1
GROUP BY ALL ORDER BY ALL

-- name: institutions
SELECT class, name, wkb FROM private.institutions ORDER BY ALL

-- name: place_classes
-- A class that first appears on or after the as-of date is not known yet.
INSERT INTO private.place_classes
SELECT unnest($configured::TEXT[])
UNION
SELECT class FROM private.place_shapes WHERE known_on IS NULL OR known_on < $as_of

-- name: place_shapes
SELECT class, name, known_on::TIMESTAMP AS known_on, wkb
FROM private.place_shapes SEMI JOIN private.place_classes USING (class)
ORDER BY position

-- name: publish_warnings
INSERT INTO data_warnings BY NAME
SELECT 'ingest' AS stage, source, kind, message FROM private.input_warnings ORDER BY ALL
