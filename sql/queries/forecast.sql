-- name: addresses
SELECT x, y, address, sum(count)::BIGINT AS count
FROM forecast_incidents
WHERE forecast = $forecast AND address IS NOT NULL AND NOT on_default_point AND occurred_at < $as_of
GROUP BY ALL ORDER BY ALL

-- name: daily_rows
-- `day` counts as Python's date.toordinal does. A row that gives only its month stands for every day of it.
WITH counted AS (
    SELECT source, occurred_at::DATE AS first_day, precision = 'month' AS monthly, count(*) AS n
    FROM incident_rows WHERE reason IS NULL GROUP BY ALL
), spread AS (
    SELECT source, monthly, n / if(monthly, day(last_day(first_day)), 1) AS n,
           unnest(generate_series(first_day, if(monthly, last_day(first_day), first_day), INTERVAL 1 DAY))::DATE AS dated_on
    FROM counted
)
SELECT source, (dated_on - DATE '0001-01-01' + 1)::INTEGER AS day, sum(n) AS rows, bool_and(monthly) AS monthly
FROM spread WHERE dated_on <= $until GROUP BY ALL ORDER BY ALL

-- name: drop_other_caches
DELETE FROM private.cache WHERE NOT list_contains($configured, forecast)

-- name: forget_scores
DELETE FROM list_scores WHERE list_contains($list_ids::INTEGER[], list_id)

-- name: incidents
-- `day` counts as Python's date.toordinal does. Rows that give only their month are dealt out over its days.
WITH dated AS (
    SELECT source, offence, cell_id, x, y, count, occurred_at::DATE AS dated_on
    FROM incidents WHERE NOT on_default_point AND precision <> 'month'
    UNION ALL
    SELECT source, offence, cell_id, x, y, count,
           occurred_at::DATE + (
               (abs(x + 7 * y)::BIGINT + 13 * row_number() OVER (PARTITION BY source, offence, occurred_at, x, y, count))
               % day(last_day(occurred_at))
           )::INTEGER
    FROM incidents WHERE NOT on_default_point AND precision = 'month'
)
SELECT source, offence, cell_id, x, y, count, (dated_on - DATE '0001-01-01' + 1)::INTEGER AS day
FROM dated
ORDER BY dated_on, x, y, count

-- name: known_hotspots
-- Every hotspot that has been listed, as it was last drawn.
SELECT hotspot_id, max(list_id) AS list_id, arg_max(label, list_id) AS label, arg_max(wkt, list_id) AS wkt
FROM hotspot_history WHERE forecast = $forecast AND replay = $replay
GROUP BY ALL ORDER BY hotspot_id

-- name: latest_list
SELECT max(period_start), max(period_start) FILTER (NOT replay) FROM hotspot_lists

-- name: lists_to_score
SELECT l.list_id, l.period_start, l.period_end, coalesce(l.offences, []) AS patterns,
       l.list_id IN (SELECT list_id FROM forecast_summary) AS in_force,
       coalesce((SELECT list(hotspot_id ORDER BY rank) FROM hotspot_history WHERE list_id = l.list_id), []) AS hotspot_ids,
       coalesce((SELECT list(wkt ORDER BY rank) FROM hotspot_history WHERE list_id = l.list_id), []) AS shapes,
       coalesce((SELECT list(wkt ORDER BY rank) FROM baseline_history WHERE list_id = l.list_id), []) AS baseline_shapes
FROM hotspot_lists AS l LEFT JOIN list_scores AS s USING (list_id)
-- The lists of a forecast that is no longer configured run their course along with the first that is.
WHERE (l.forecast = $forecast OR $forecast = $configured[1] AND NOT list_contains($configured, l.forecast)) AND (
    in_force
    OR NOT l.replay AND (s.matured IS NOT TRUE OR l.period_end > $ended_after)
       AND (s.scored_until IS NULL OR s.scored_until <= greatest($until, l.period_start))
)
ORDER BY l.list_id

-- name: next_ids
SELECT (SELECT coalesce(max(list_id), 0) + 1 FROM hotspot_lists),
       (SELECT coalesce(max(hotspot_id), 0) + 1 FROM hotspot_history WHERE forecast = $forecast),
       (SELECT max(run_id) FROM runs)

-- name: put_in_force
UPDATE forecast_summary SET list_id = $list_id WHERE forecast = $forecast

-- name: recent_districts
-- Districts get redrawn, so a row's say halves with each month of its age. Ties go to the first name.
-- A code with a sliver of a usual district's rows is a placeholder or a typo.
WITH votes AS (
    SELECT cell_id, district, count(*) AS n, sum((1e6 * 0.5 ** (($as_of - occurred_at::DATE) / 30))::BIGINT) AS weight
    FROM incidents
    WHERE district IS NOT NULL AND NOT on_default_point AND occurred_at < $as_of AND occurred_at >= $since
    GROUP BY ALL
), sizes AS (
    SELECT district, sum(n) AS n FROM votes GROUP BY ALL
), kept AS (
    SELECT district FROM sizes WHERE n >= 0.03 * (SELECT sum(n * n) / sum(n) FROM sizes)
)
SELECT cell_id, first(district ORDER BY weight DESC, district) AS district
FROM votes SEMI JOIN kept USING (district) GROUP BY ALL

-- name: set_cell_districts
UPDATE cells SET district = given.district
FROM (SELECT unnest($cell_ids) AS cell_id, unnest($districts::TEXT[]) AS district) AS given
WHERE cells.cell_id = given.cell_id
