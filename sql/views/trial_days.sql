SELECT trial_id, hotspot_id, day, patrol, day >= runs_until AS called_off
FROM trial_assignments JOIN trials USING (trial_id)
