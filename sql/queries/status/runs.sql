SELECT run_id, command, started_at, finished_at, as_of, replay, outcome, message FROM runs ORDER BY run_id DESC
