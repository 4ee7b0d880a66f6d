WITH endings AS (
    SELECT trial_id, ended_on, ended_because FROM trial_endings
    UNION ALL
    SELECT trial_id, withdrawn_on, concat_ws(' ', 'Its list was withdrawn.', withdrawn_because)
    -- Every later list has the trial's shapes, and its replacement must be free of them.
    FROM trial_designs AS trial
    JOIN hotspot_lists AS list ON list.forecast = trial.forecast AND list.list_id >= trial.list_id
    WHERE withdrawn_on < trial.period_end
)
SELECT trial.*, ended_on, ended_because, greatest(period_start, coalesce(ended_on, period_end)) AS runs_until
FROM trial_designs AS trial
LEFT JOIN (SELECT DISTINCT ON (trial_id) * FROM endings ORDER BY trial_id, ended_on, ended_because) USING (trial_id)
