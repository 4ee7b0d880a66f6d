-- name: add_mirror
INSERT INTO private.mirrors (mirror)
SELECT $mirror WHERE NOT EXISTS (FROM private.mirrors WHERE mirror = $mirror)

-- name: list_feeds
INSERT INTO feeds BY NAME
SELECT source, origin, last_attempt, last_success, rows, newest_row, error
FROM private.source_mirrors JOIN private.mirrors USING (mirror)
ORDER BY source

-- name: version
SELECT version FROM private.source_mirrors JOIN private.mirrors USING (mirror) WHERE source = $source
