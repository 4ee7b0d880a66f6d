INSERT INTO runs (run_id, command, started_at, outcome, version, configuration)
SELECT coalesce(max(run_id), 0) + 1, $command, $now, 'running', $version, $configuration FROM runs
RETURNING run_id
