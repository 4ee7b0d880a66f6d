-- `day` counts as Python's date.toordinal does. A row that gives only its month stands for every day of it.
WITH counted AS (
    SELECT source, occurred_at::DATE AS first_day, precision = 'month' AS monthly, count(*) AS n
    FROM incident_rows WHERE reason IS NULL GROUP BY ALL
), spread AS (
    SELECT source, monthly, n / if(monthly, day(last_day(first_day)), 1) AS n,
           unnest(generate_series(first_day, if(monthly, last_day(first_day), first_day), INTERVAL 1 DAY))::DATE AS dated_on
    FROM counted
)
SELECT source, (dated_on - DATE '0001-01-01' + 1)::INTEGER AS day, sum(n) AS rows, bool_and(monthly) AS monthly
FROM spread WHERE dated_on <= $until GROUP BY ALL ORDER BY ALL
