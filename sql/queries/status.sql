-- name: feeds
-- Files and remote feeds alike. A feed whose first pull failed is in `feeds` only.
WITH newest AS (
    SELECT source, max(occurred_at) AS newest_row FROM incident_rows
    WHERE reason IS NULL AND occurred_at < current_localtimestamp() + INTERVAL 1 DAY  -- a typo is no news
    GROUP BY source
)
SELECT source, coalesce(rows_read, feeds.rows) AS rows_read, rows_usable,
       coalesce(newest.newest_row, feeds.newest_row) AS newest_row, last_success, error
FROM sources FULL JOIN feeds USING (source) LEFT JOIN newest USING (source)
ORDER BY source

-- name: metrics
SELECT forecast, model, kind, count(DISTINCT period_start) AS periods, metric, top, round(avg(value), 4) AS mean
FROM metrics WHERE isfinite(value)
GROUP BY ALL ORDER BY forecast, kind, metric, top, model

-- name: runs
SELECT run_id, command, started_at, finished_at, as_of, replay, outcome, message FROM runs ORDER BY run_id DESC
