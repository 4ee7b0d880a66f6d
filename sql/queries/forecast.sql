-- name: drop_other_caches
DELETE FROM private.cache WHERE NOT list_contains($configured, forecast)

-- name: known_hotspots
-- Every hotspot that has been listed, as it was last drawn.
SELECT hotspot_id, max(list_id) AS list_id, arg_max(label, list_id) AS label, arg_max(wkt, list_id) AS wkt
FROM hotspot_history WHERE forecast = $forecast AND replay = $replay
GROUP BY ALL ORDER BY hotspot_id

-- name: latest_list
SELECT max(period_start), max(period_start) FILTER (NOT replay AND period_start <= $today) FROM hotspot_lists

-- name: set_cell_districts
UPDATE cells SET district = given.district
FROM (SELECT unnest($cell_ids) AS cell_id, unnest($districts::TEXT[]) AS district) AS given
WHERE cells.cell_id = given.cell_id

-- name: drop_other_programs
DELETE FROM private.cache WHERE program <> $program

-- name: incidents
SELECT source, offence, address, district, precision, occurred_at, ended_at, reported_at, x, y,
       coalesce(count, 1) AS count, other_offences, premises, coalesce(cell_id, 0) AS cell_id, if(id IS NULL, 0, hash(id) >> 32)::UINTEGER AS id_hash,
       mid_block IS TRUE AS mid_block,
       if(reason = 'outside_area', 0, coalesce(case_key, 0)) AS case_key, replaced_at
FROM incident_rows
WHERE reason IS NULL OR reason IN ('no_position', 'outside_area') OR (reason = 'same_case' AND case_key IS NOT NULL)
   OR replaced_at IS NOT NULL

-- name: newest_row
SELECT max(occurred_at)::DATE FROM incident_rows

-- name: next_list_id
SELECT (SELECT coalesce(max(list_id), 0) + 1 FROM hotspot_lists), (SELECT max(run_id) FROM runs)

-- name: next_hotspot_id
SELECT coalesce(max(hotspot_id), 0) + 1 FROM hotspot_history WHERE forecast = $forecast

-- name: matured_lists
-- Those made with other settings say little of today's list.
SELECT t.period_start, t.period_end, t.incidents, t.caught, t.baseline_caught, s.disputed,
       (SELECT any_value(model) FROM baseline_history WHERE list_id = t.list_id) AS baseline
FROM track_record AS t JOIN hotspot_lists AS l USING (list_id) JOIN list_scores AS s USING (list_id)
WHERE t.forecast = $forecast AND t.matured AND t.period_end <= $as_of AND l.settings = $settings
ORDER BY list_id DESC

-- name: newest_real_list
SELECT list_id, period_start, period_end, settings, o.desks, basis
FROM (FROM hotspot_lists WHERE forecast = $forecast AND NOT replay ORDER BY list_id DESC LIMIT 1)
JOIN private.list_origins AS o USING (list_id)
WHERE withdrawn_on IS NULL

-- name: withdraw
UPDATE hotspot_lists SET withdrawn_on = $day, withdrawn_because = $because WHERE list_id = $list_id

-- name: lists_to_score
SELECT l.list_id, l.forecast, l.replay, l.period_start, l.period_end, l.counts, s.scored_until, s.final, o.boundary, o.desks,
       json_object('incidents', r.configuration->'incidents', 'timezone', r.configuration->'area'->'timezone') AS reading,
       coalesce((SELECT list(hotspot_id ORDER BY rank) FROM hotspot_history WHERE list_id = l.list_id), []) AS hotspot_ids,
       coalesce((SELECT list(wkt ORDER BY rank) FROM hotspot_history WHERE list_id = l.list_id), []) AS shapes,
       coalesce((SELECT list(wkt ORDER BY rank) FROM baseline_history WHERE list_id = l.list_id), []) AS baseline_shapes
FROM hotspot_lists AS l
JOIN runs AS r USING (run_id)
JOIN private.list_origins AS o USING (list_id)
LEFT JOIN list_scores AS s USING (list_id)
WHERE if($in_force, l.list_id IN (SELECT list_id FROM forecast_summary),
         NOT l.replay AND l.withdrawn_on IS NULL AND s.final IS NOT TRUE)
ORDER BY l.list_id
