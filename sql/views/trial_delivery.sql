WITH days AS (
    SELECT trial_id, patrol, m.visits, m.minutes
    FROM trial_assignments JOIN trials USING (trial_id) JOIN patrol_minutes AS m USING (forecast, hotspot_id, day)
    WHERE day < runs_until AND m.minutes IS NOT NULL
)
SELECT trial_id, count(*)::INTEGER AS visit_days, (count(*) FILTER (patrol))::INTEGER AS known_patrol_days,
       avg((visits > 0)::INTEGER) FILTER (patrol) AS visited_on_patrol_days,
       avg((visits > 0)::INTEGER) FILTER (NOT patrol) AS visited_on_other_days,
       avg(minutes) FILTER (patrol) AS minutes_on_patrol_days,
       avg(minutes) FILTER (NOT patrol) AS minutes_on_other_days
FROM days GROUP BY trial_id
