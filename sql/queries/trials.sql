-- name: next_id
SELECT coalesce(max(trial_id), 0) + 1, (SELECT max(run_id) FROM runs) FROM trial_designs

-- name: overlapping
SELECT * FROM trials WHERE greatest(period_start, $start) < least(runs_until, $end) ORDER BY period_start

-- name: kept_list
-- The list whose shapes a new list of this date must have.
SELECT trial_id, list_id
FROM trials AS trial JOIN hotspot_lists AS list USING (list_id)
WHERE trial.forecast = $forecast AND list.period_start <= $as_of AND $as_of < coalesce(ended_on, trial.period_end)
ORDER BY trial.period_start
LIMIT 1

-- name: rest_days
SELECT wkt, list(day) AS days
FROM trial_days JOIN trial_places USING (trial_id, hotspot_id)
WHERE NOT patrol AND NOT called_off AND day >= $start AND day < $end
GROUP BY trial_id, hotspot_id, wkt

-- name: data_until
SELECT max(data_until) FROM (SELECT data_until FROM forecast_summary UNION ALL SELECT data_until FROM trial_designs)

-- name: result_due
-- Trials that are over, and have no result or one from before their newest visits were read.
SELECT trials.*
FROM trials
LEFT JOIN trial_delivery AS delivery USING (trial_id)
LEFT JOIN (FROM trial_results WHERE measure = 'incidents') AS result USING (trial_id)
WHERE period_start < runs_until AND runs_until <= (SELECT max(data_until) FROM forecast_summary WHERE NOT replay)
  AND (result.measure IS NULL OR coalesce(result.visit_days, 0) <> coalesce(delivery.visit_days, 0))
ORDER BY trial_id
