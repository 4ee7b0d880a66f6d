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

-- name: erasures
-- An order outlives a new name for the source, and a new address.
SELECT mark FROM private.erasures WHERE source = $source OR mirror = $mirror

-- name: inherited_rows
-- Rows that were filtered out or counted elsewhere cannot be judged anew, since the file's own columns are gone.
SELECT CASE WHEN bool_and(precision = 'month') OVER () THEN strftime(occurred_at, '%Y-%m')
            ELSE strftime(occurred_at, '%Y-%m-%d %H:%M:%S') END AS "stored date",
       ended_at AS "stored end_date", lon AS "stored x", lat AS "stored y", id AS "stored id",
       offence AS "stored offence", count AS "stored count", address AS "stored address", district AS "stored district"
FROM incident_rows
WHERE source = $source AND coalesce(reason, '') NOT IN ('filtered', 'duplicate', 'same_case')
