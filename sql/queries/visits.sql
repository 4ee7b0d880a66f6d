-- name: fences
-- Each place at which stops are looked for, and when, on the wall clock. A list is in force until the next is
-- issued, and at most a day past its end, for which plans still use it. A replay counts before any real list.
WITH lists AS (
    SELECT list_id, least(
        period_end + 1,
        withdrawn_on,
        lead(period_start) OVER (PARTITION BY forecast, replay ORDER BY period_start, list_id),
        CASE WHEN replay THEN min(period_start) FILTER (NOT replay) OVER (PARTITION BY forecast) END
    ) AS ends
    FROM hotspot_lists
), places AS (
    SELECT 'list ' || forecast AS layer, hotspot_id, wkt, period_start::TIMESTAMP AS starts, ends::TIMESTAMP AS ends
    FROM hotspot_history JOIN lists USING (list_id)
    UNION ALL
    SELECT 'list ' || forecast, hotspot_id, wkt, period_start + to_minutes(day_start), runs_until + to_minutes(day_start)
    FROM trial_places JOIN trials USING (trial_id)
    UNION ALL
    SELECT DISTINCT 'plan ' || p.forecast, NULL, s.wkt, p.starts - to_minutes($early), p.ends
    FROM plan_stops AS s JOIN plans AS p USING (plan_id)
)
SELECT layer, ('0x' || left(md5(wkt), 15))::BIGINT AS outline, coalesce(hotspot_id, outline) AS place, wkt, starts, ends
FROM places WHERE starts < ends ORDER BY ALL

-- name: planned
WITH standing AS (
    FROM plans WHERE starts <= $now
    QUALIFY row_number() OVER (PARTITION BY forecast, day, shift, district ORDER BY nightly, plan_id DESC) = 1
)
SELECT plan_id, car, "order", p.forecast, p.day, p.shift, s.district, hotspot_id, label, wkt, s.minutes AS planned_minutes,
       arrive, p.starts, p.ends, 'plan ' || p.forecast AS layer, ('0x' || left(md5(wkt), 15))::BIGINT AS place
FROM plan_stops AS s JOIN standing AS p USING (plan_id) ORDER BY plan_id, arrive, car

-- name: next_read_id
SELECT coalesce(max(read_id), 0) + 1 FROM private.visit_reads

-- name: replaced
-- Earlier versions of the same batch that a new one makes needless: it is the same, or it has rows on all their
-- days and in most of their hours. A file that has moved on to later days replaces nothing.
WITH new AS (SELECT hour FROM private.visit_hours WHERE read_id = $read_id)
SELECT old.read_id
FROM private.visit_reads AS old
JOIN private.visit_reads AS this ON this.read_id = $read_id AND this.source = old.source AND this.batch = old.batch
LEFT JOIN private.visit_hours AS h ON h.read_id = old.read_id
WHERE old.read_id < $read_id
GROUP BY old.read_id, old.stamp, this.stamp, this.usable, this.unusable
HAVING ($settled AND old.stamp = this.stamp AND this.usable + this.unusable > 0) OR count(hour) = 0
    OR (bool_and(floor(hour / 86400) IN (SELECT floor(hour / 86400) FROM new)) AND avg((hour IN (FROM new))::INTEGER) >= 0.5)

-- name: stops
SELECT source, layer, place, unit, started, ended
FROM private.visit_stops JOIN private.visit_reads USING (read_id)
WHERE list_contains($sources::TEXT[], source) GROUP BY ALL ORDER BY ALL

-- name: hours
SELECT hour, sum(rows)::BIGINT AS rows
FROM (
    SELECT hour, max(rows) AS rows FROM private.visit_hours JOIN private.visit_reads USING (read_id)
    WHERE source = $source GROUP BY batch, hour
)
GROUP BY hour ORDER BY hour

-- name: made_on
SELECT * FROM stops_made WHERE forecast = $forecast AND day = $day ORDER BY plan_id, car, "order"
