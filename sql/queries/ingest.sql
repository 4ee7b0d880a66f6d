-- name: cell_shapes
SELECT cell_id, wkb FROM private.cell_shapes ORDER BY cell_id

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

-- name: first_rows_by_address
SELECT address, unnest(min_by({'x': x, 'y': y}, (occurred_at, x, y), $rows), recursive := true)
FROM incident_rows WHERE reason IS NULL AND placed_by IS NULL AND address IS NOT NULL
GROUP BY address ORDER BY ALL
