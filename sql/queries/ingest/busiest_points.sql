-- The busiest positions of a period, with totals over all of them.
WITH points AS (
    SELECT x, y, any_value(cell_id) AS cell_id, count(*) AS rows
    FROM incident_rows
    WHERE reason IS NULL AND occurred_at >= $since AND occurred_at < $before
    GROUP BY x, y
),
totals AS (
    SELECT sum(rows)::BIGINT AS all_rows, count(*) AS all_points, count(DISTINCT cell_id) AS all_cells FROM points
)
SELECT * FROM (SELECT x, y, rows FROM points ORDER BY rows DESC, x, y LIMIT 40), totals
ORDER BY rows DESC, x, y
