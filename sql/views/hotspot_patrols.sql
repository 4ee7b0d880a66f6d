WITH newest AS (SELECT max(day) + 1 AS period_end FROM patrol_minutes WHERE minutes IS NOT NULL),
days_off AS (
    SELECT forecast, hotspot_id, day, true AS day_off
    FROM trial_assignments JOIN trials USING (trial_id) WHERE NOT patrol AND day < runs_until
),
days AS (
    SELECT *, day >= period_end - 7 AS lately
    FROM patrol_minutes CROSS JOIN newest LEFT JOIN days_off USING (forecast, hotspot_id, day)
    WHERE day >= period_end - 28 AND minutes IS NOT NULL
),
sums AS (
    SELECT forecast, hotspot_id,
           count(*) FILTER (lately) AS known_days, sum(visits) FILTER (lately) AS visits, sum(minutes) FILTER (lately) AS minutes,
           count(*) FILTER (lately AND day_off IS NULL) AS open_days,
           count(*) AS known_days_28, sum(visits) AS visits_28, sum(minutes) AS minutes_28
    FROM days GROUP BY forecast, hotspot_id
),
shares AS (
    SELECT h.forecast, h.hotspot_id, h.rank, h.label, h.district, sums.* EXCLUDE (forecast, hotspot_id),
           h.rank <= (count(*) OVER list + 1) / 2 AS busy,
           -- What it would get if it were treated like the other hotspots, for the incidents that it expects.
           h.expected * (sum(minutes) OVER list - minutes) / nullif(sum(h.expected) OVER list - h.expected, 0) AS fair_minutes
    FROM hotspots AS h LEFT JOIN sums USING (forecast, hotspot_id)
    WINDOW list AS (PARTITION BY h.forecast)
)
SELECT forecast, hotspot_id, rank, label, district, period_end - 7 AS period_start, period_end,
       coalesce(known_days, 0)::INTEGER AS known_days, visits::INTEGER AS visits, minutes,
       coalesce(known_days_28, 0)::INTEGER AS known_days_28, visits_28::INTEGER AS visits_28, minutes_28,
       CASE WHEN busy AND visits = 0 AND open_days >= 3 THEN 'none'
            -- Three hours a day is a quarter of an hour in every two, round the clock.
            WHEN minutes > known_days * least(180, greatest(45, 4 * fair_minutes / known_days)) THEN 'too_much'
       END AS attention
FROM shares CROSS JOIN newest
WHERE period_end IS NOT NULL
