-- name: finish
UPDATE runs SET finished_at = $now, outcome = $outcome, message = $message WHERE run_id = $run_id

-- name: is_backup
SELECT count(*) > 0 FROM duckdb_tables() WHERE schema_name = 'private' AND table_name = 'backup_mark'

-- name: latest
SELECT max(run_id) FROM runs

-- name: mark_interrupted
-- Only one process works at a time, so a run that is still open was killed.
UPDATE runs SET outcome = 'interrupted' WHERE outcome = 'running'

-- name: set_date
UPDATE runs SET as_of = $as_of, replay = $replay WHERE outcome = 'running'

-- name: start
INSERT INTO runs (run_id, command, started_at, outcome, version, configuration)
SELECT coalesce(max(run_id), 0) + 1, $command, $now, 'running', $version, $configuration FROM runs
RETURNING run_id

-- name: new_revision
UPDATE store_version SET revision = uuid()
