-- name: by_hour
-- The listed places' incidents in each of the 168 hours of the week; no rows without times.
SELECT sum(share * timed_incidents) FROM hotspot_hours JOIN hotspot_profiles USING (forecast, hotspot_id)
WHERE forecast = $forecast GROUP BY weekday, hour ORDER BY weekday, hour

-- name: hotspots
-- Each hotspot with its week: a list entry for each shift, from Monday's first.
SELECT hotspot_id, rank, label, bounds, district, lon, lat, wkt, week.expected, week.harm, stands_out
FROM hotspots JOIN (
    SELECT forecast, hotspot_id,
           list(expected_each ORDER BY weekday, position) AS expected, list(harm_each ORDER BY weekday, position) AS harm,
           list(stands_out ORDER BY weekday, position) AS stands_out
    FROM hotspot_shifts JOIN shifts USING (forecast, shift) GROUP BY ALL
) AS week USING (forecast, hotspot_id)
WHERE forecast = $forecast ORDER BY rank

-- name: below_the_list
-- As `hotspots`, for districts that have none. Such places have too few incidents for a week of their own.
WITH week AS (
    SELECT list(share ORDER BY weekday, position) AS shares
    FROM (
        SELECT weekday, position, sum(expected_each) / sum(sum(expected)) OVER () AS share
        FROM hotspot_shifts JOIN shifts USING (forecast, shift) WHERE forecast = $forecast GROUP BY weekday, position
    )
)
SELECT -row_number() OVER (ORDER BY district, position) AS hotspot_id, NULL AS rank, label, bounds, district, lon, lat, wkt,
       [p.expected * share FOR share IN shares] AS expected, [NULL FOR share IN shares] AS harm
FROM district_places AS p, week WHERE forecast = $forecast ORDER BY district, position

-- name: next_plan_id
SELECT coalesce(max(plan_id), 0) + 1 FROM plans

-- name: add_visits
INSERT INTO plan_visits BY NAME
SELECT $plan_id AS plan_id, unnest(from_json($stops, '[{"car": "INTEGER", "order": "INTEGER", "hotspot_id": "INTEGER",
    "arrive": "TIMESTAMP", "minutes": "INTEGER", "travel_minutes": "INTEGER", "expected": "DOUBLE", "harm": "DOUBLE",
    "rank": "INTEGER", "label": "TEXT", "bounds": "TEXT", "district": "TEXT", "lon": "DOUBLE", "lat": "DOUBLE", "wkt": "TEXT"}]'),
    recursive := true)

-- name: streets
SELECT coalesce(name, ''), coalesce(major, false), wkt, false AS traced FROM streets
UNION ALL
SELECT name, false, wkt, true FROM traced_streets WHERE forecast = $forecast AND NOT EXISTS (FROM streets)

-- name: to_mail
-- The nightly plans of real lists, for days whose last planned shift has not ended.
SELECT p.* FROM plans AS p JOIN hotspot_lists AS l USING (list_id)
WHERE nightly AND NOT l.replay AND l.withdrawn_on IS NULL AND day <= $latest
QUALIFY max(ends) OVER (PARTITION BY day, p.district) > $now
ORDER BY day, p.district, starts
