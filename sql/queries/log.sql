-- name: add_delivery
INSERT INTO delivery_log (delivery_id, history, source, origin, received_at, stamp, since, rows, outcome, reason)
SELECT coalesce(max(delivery_id), 0) + 1, $history, $source, $origin, $now, $stamp, $since, $rows, 'held', $reason
FROM delivery_log
RETURNING delivery_id

-- name: changes
-- Those of the accepted deliveries before one, in the order in which they were made.
SELECT delivery_id, state, first_row, c.rows
FROM private.log_changes AS c JOIN delivery_log USING (delivery_id)
WHERE history = $history AND outcome = 'accepted' AND delivery_id < $before
ORDER BY delivery_id

-- name: chunks
SELECT first_row, rows, layout, digests, content, erased FROM private.log_chunks
WHERE history = $history ORDER BY first_row

-- name: next_blob_id
SELECT coalesce(max(blob_id), 0) + 1 FROM private.log_blobs

-- name: blobs
SELECT blob_id, position, piece FROM private.log_blobs
WHERE blob_id BETWEEN $first AND $last AND list_contains($ids, blob_id)

-- name: drop_unused_blobs
DELETE FROM private.log_blobs WHERE blob_id NOT IN (SELECT unnest([digests, content]) FROM private.log_chunks)

-- name: drop_chunks_from
DELETE FROM private.log_chunks WHERE history = $history AND first_row >= $first_row

-- name: drop_unused_layouts
DELETE FROM private.log_layouts
WHERE history = $history AND layout NOT IN (SELECT layout FROM private.log_chunks WHERE history = $history)

-- name: drop_other_readings
DELETE FROM private.log_readings
WHERE history = $history AND layout = $layout AND purpose = $purpose AND version <> $version

-- name: readings
SELECT content FROM private.log_readings WHERE history = $history AND layout = $layout AND purpose = $purpose
ORDER BY rowid

-- name: erasures
-- An erasure outlives a new name for the source, and a new URL.
SELECT mark, erased_row, first_day, last_day
FROM private.erasures WHERE source = $source OR mirror = $history

-- name: newest_of_files
SELECT file_source AS source, outcome, reason, notices, d.rows
FROM private.mirrors JOIN delivery_log AS d ON history = mirror
WHERE file_source IS NOT NULL
QUALIFY delivery_id = max(delivery_id) OVER (PARTITION BY history)

-- name: set_settings
UPDATE private.log_layouts SET settings = $settings
WHERE history = $history AND layout = $layout AND settings::TEXT <> $settings
