-- name: hotspots
-- Each hotspot with its week: a list entry for each shift from Monday's first, and for each hour from Monday 00:00.
SELECT hotspot_id, rank, label, bounds, district, lon, lat, wkt, week.expected, week.harm, stands_out,
       hour_shares, timed_incidents, mix.offences, peak_start_hour, peak_end_hour
FROM hotspots JOIN (
    SELECT forecast, hotspot_id,
           list(expected_each ORDER BY weekday, position) AS expected, list(harm_each ORDER BY weekday, position) AS harm,
           list(stands_out ORDER BY weekday, position) AS stands_out
    FROM hotspot_shifts JOIN shifts USING (forecast, shift) GROUP BY ALL
) AS week USING (forecast, hotspot_id)
LEFT JOIN (
    SELECT forecast, hotspot_id, list(share ORDER BY weekday, hour) AS hour_shares FROM hotspot_hours GROUP BY ALL
) USING (forecast, hotspot_id)
LEFT JOIN (
    SELECT forecast, hotspot_id, list(offence ORDER BY position) AS offences
    FROM hotspot_offences WHERE offence IS NOT NULL GROUP BY ALL
) AS mix USING (forecast, hotspot_id)
LEFT JOIN hotspot_profiles USING (forecast, hotspot_id)
WHERE forecast = $forecast ORDER BY rank

-- name: other_places
SELECT * FROM district_places WHERE forecast = $forecast ORDER BY district, position

-- name: pins
SELECT * FROM pins WHERE since <= $day AND $day <= until AND removed_at IS NULL ORDER BY pin_id

-- name: trial_places
SELECT trial_id, wkt, patrol, ring_m
FROM trial_days JOIN trial_places USING (trial_id, hotspot_id) JOIN trial_designs USING (trial_id)
WHERE day = $day AND NOT called_off ORDER BY hotspot_id

-- name: trial_days
SELECT DISTINCT day FROM trial_days WHERE day BETWEEN $first AND $last AND NOT called_off ORDER BY day

-- name: missed
-- Of each place's planned stops in the week before a day, the share that are known not to have been made.
SELECT hotspot_id, any_value(wkt) AS wkt, avg((outcome = 'missed')::INTEGER) AS share
FROM stops_made WHERE forecast = $forecast AND outcome <> 'unknown' AND day BETWEEN $day - 7 AND $day - 1
GROUP BY hotspot_id, if(hotspot_id IS NULL, stops_made.wkt, '')

-- name: newest_plan_id
SELECT coalesce(max(plan_id), 0) FROM plans

-- name: add_visits
INSERT INTO plan_visits BY NAME
SELECT $plan_id AS plan_id, unnest(from_json($stops, '[{"car": "INTEGER", "order": "INTEGER", "round": "INTEGER",
    "hotspot_id": "INTEGER", "arrive": "TIMESTAMP", "minutes": "INTEGER", "travel_minutes": "INTEGER", "expected": "DOUBLE",
    "harm": "DOUBLE", "rank": "INTEGER", "label": "TEXT", "bounds": "TEXT", "district": "TEXT", "lon": "DOUBLE",
    "lat": "DOUBLE", "wkt": "TEXT", "kind": "TEXT", "pinned": "BOOLEAN", "happens": "TEXT", "flare_up": "TEXT",
    "flare_up_id": "INTEGER", "note": "TEXT"}]'),
    recursive := true)

-- name: stops
SELECT * FROM plan_visits WHERE list_contains($plan_ids, plan_id) ORDER BY plan_id, car, "order"

-- name: planned_forecasts
SELECT DISTINCT forecast FROM plans ORDER BY forecast

-- name: not_over
SELECT * FROM plans WHERE forecast = $forecast AND ends > $now ORDER BY starts, district, nightly

-- name: visited_earlier
SELECT DISTINCT wkt FROM plan_visits JOIN plans USING (plan_id) WHERE day = $day AND starts < $starts AND nightly = $nightly

-- name: current
-- The plans that pages link to: from the day before the forecasts' date, whose night may not be over.
SELECT * FROM plans WHERE day >= (SELECT min(as_of) - 1 FROM forecast_summary) ORDER BY day, district, starts, forecast, nightly

-- name: streets
SELECT coalesce(name, ''), coalesce(major, false), wkt, false AS traced FROM streets
UNION ALL
SELECT name, false, wkt, true FROM traced_streets WHERE forecast = $forecast AND NOT EXISTS (FROM streets)

-- name: to_mail
-- The nightly plans of real lists, for days whose last planned shift has not ended.
SELECT p.* FROM plans AS p JOIN hotspot_lists AS l USING (list_id)
WHERE nightly AND NOT l.replay AND day <= $latest
QUALIFY max(ends) OVER (PARTITION BY day, p.district) > $now
ORDER BY day, p.district, starts

-- name: nearest_district
SELECT arg_min(district, ((lon - $lon) * cos(radians($lat))) ** 2 + (lat - $lat) ** 2) FROM cells WHERE district IS NOT NULL

-- name: next_pin_id
SELECT coalesce(max(pin_id), 0) + 1 FROM pins

-- name: remove_pin
UPDATE pins SET removed_at = $now WHERE pin_id = $pin_id
