-- `day` counts as Python's date.toordinal does. Rows that give only their month are dealt out over its days.
WITH dated AS (
    SELECT source, offence, cell_id, x, y, count, occurred_at::DATE AS dated_on
    FROM incidents WHERE NOT on_default_point AND precision <> 'month'
    UNION ALL
    SELECT source, offence, cell_id, x, y, count,
           occurred_at::DATE + (
               (abs(x + 7 * y)::BIGINT + 13 * row_number() OVER (PARTITION BY source, offence, occurred_at, x, y, count))
               % day(last_day(occurred_at))
           )::INTEGER
    FROM incidents WHERE NOT on_default_point AND precision = 'month'
)
SELECT source, offence, cell_id, x, y, count, (dated_on - DATE '0001-01-01' + 1)::INTEGER AS day
FROM dated
ORDER BY dated_on, x, y, count
