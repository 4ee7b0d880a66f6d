-- name: addresses
SELECT DISTINCT upper(address) FROM incident_rows WHERE address IS NOT NULL

-- name: positions
SELECT DISTINCT lon, lat, x, y FROM incident_rows WHERE lon IS NOT NULL

-- name: positions_at
SELECT DISTINCT lon, lat, x, y FROM incident_rows WHERE lon IS NOT NULL AND occurred_at IN (SELECT unnest($times::TIMESTAMP[]))

-- name: other_names
-- Names that come from maps, and not from any incident's address.
SELECT name FROM (SELECT name FROM streets UNION SELECT name FROM places UNION SELECT district FROM districts)
WHERE name IS NOT NULL

-- name: shapes
-- A trial's places stay, since its result cannot be worked out without them.
(SELECT wkt FROM hotspot_history UNION SELECT wkt FROM baseline_history UNION SELECT wkt FROM plan_visits UNION SELECT wkt FROM pins)
EXCEPT SELECT wkt FROM trial_places

-- name: text_columns
SELECT table_name, column_name FROM duckdb_columns()
WHERE database_name = current_database() AND schema_name = 'main' AND list_contains($tables, table_name)
  AND data_type IN ('VARCHAR', 'VARCHAR[]') AND column_name <> 'wkt'

-- name: set_default_points
UPDATE private.list_origins SET desks = $points WHERE list_id = $list_id AND desks IS NOT NULL

-- name: delete_unlisted_stops
DELETE FROM private.visit_stops
WHERE layer LIKE 'list %' AND (layer, place) NOT IN (SELECT 'list ' || forecast, hotspot_id FROM hotspot_history)

-- name: keep_out_addresses
INSERT INTO private.erased_addresses SELECT unnest($digests::BIGINT[]), epoch(now())

-- name: delete_stops
DELETE FROM private.visit_stops WHERE address_digest IN (SELECT address_digest FROM private.erased_addresses WHERE started < erased_at)

-- name: unused_visit_reads
SELECT read_id, source FROM private.visit_reads WHERE NOT list_contains($sources::TEXT[], source)

-- name: lists_in_force
-- Each forecast's newest real list, and any newer replay. The run's tables may be empty after an earlier `forget`.
SELECT list_id, period_start, counts FROM hotspot_lists
QUALIFY withdrawn_on IS NULL AND list_id IN (
    max(list_id) OVER (PARTITION BY forecast), max(list_id) FILTER (NOT replay) OVER (PARTITION BY forecast)
)

-- name: flare_up_incidents
SELECT occurred_at::DATE AS day, category, lon, lat, sum(count) AS incidents
FROM incidents JOIN offences ON offence = label
WHERE occurred_at >= (SELECT min(first_day) FROM flare_up_history)
GROUP BY ALL

-- name: incidents_before
SELECT lon, lat, offence, years, count(*) AS incidents
FROM incidents
JOIN (VALUES (1), (3)) AS spans (years) ON occurred_at < $day AND occurred_at >= $day::DATE - to_years(years)
GROUP BY ALL

-- name: remove_flare_up_words
UPDATE plan_visits SET flare_up = nullif(trim(replace(flare_up, $words, '')), '') WHERE contains(flare_up, $words)
