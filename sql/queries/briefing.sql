-- name: addresses
SELECT x, y, address, sum(count)::INTEGER AS count
FROM incidents
WHERE cell_id IN (SELECT unnest($cell_ids)) AND occurred_at >= $since AND occurred_at < $until
  AND NOT on_default_point AND address IS NOT NULL
GROUP BY ALL

-- name: cell_districts
SELECT district FROM cells ORDER BY cell_id

-- name: events
-- Days are numbered as Python's `date.toordinal` numbers them.
SELECT (occurred_at::DATE - DATE '0001-01-01' + 1)::INTEGER AS day, cell_id, x, y, count
FROM forecast_incidents
WHERE forecast = $forecast AND occurred_at >= $since AND occurred_at < $until AND NOT on_default_point
ORDER BY day

-- name: hotspot_incidents
-- Stray rows inside a gap are left out, as they are from the forecast. Rows with the same position and minute
-- are one event with several victims or charges: `events` counts it once.
SELECT hotspot_id, occurred_at, ended_at, precision, offence, count,
       if(precision = 'time' AND occurred_at::TIME > '00:00',
          count / greatest(sum(count) OVER (PARTITION BY x, y, occurred_at), 1), count) AS events
FROM hotspot_incidents AS i
WHERE forecast = $forecast AND occurred_at >= $since AND occurred_at < $until AND NOT on_default_point
  AND NOT EXISTS (
      FROM coverage_gaps AS g
      WHERE g.forecast = $forecast AND i.occurred_at >= g.gap_start AND i.occurred_at < g.gap_end
  )
ORDER BY hotspot_id, occurred_at, ended_at, events

-- name: places
-- As in the models, a dated place counts for twelve months.
SELECT class, lon, lat FROM places
WHERE known_on IS NULL OR (known_on >= $as_of::DATE - INTERVAL 1 YEAR AND known_on < $as_of::DATE)

-- name: residents
SELECT * FROM cell_demographics WHERE role IN ('population', 'group')

-- name: scored_lists
-- Lists whose whole period has been scored, newest first. Those made with other settings say little of this one.
SELECT 'track_record' AS kind, t.period_start, t.period_end, t.incidents, t.caught, t.baseline_caught
FROM track_record AS t JOIN hotspot_lists AS l USING (list_id)
WHERE t.forecast = $forecast AND t.matured AND t.period_end <= $as_of AND t.incidents > 0
  AND l.settings = (SELECT settings FROM hotspot_lists WHERE list_id = $list_id)
UNION ALL
SELECT kind, period_start, period_end,
       max(value) FILTER (metric = 'incidents') AS incidents,
       max(value) FILTER (metric = 'caught' AND model = 'hotspots') AS caught,
       max(value) FILTER (metric = 'caught' AND model = 'baseline_list') AS baseline_caught
FROM metrics
WHERE forecast = $forecast AND kind = 'backtest' AND period_end <= $as_of
GROUP BY ALL
HAVING incidents > 0 AND caught IS NOT NULL AND baseline_caught IS NOT NULL
ORDER BY kind DESC, period_end DESC, period_start DESC, caught

-- name: times_of_day
-- How the forecast's incidents are dated: counts by precision and minute of the day.
SELECT precision, 60 * hour(occurred_at) + minute(occurred_at) AS minute, count(*) AS incidents
FROM forecast_incidents
WHERE forecast = $forecast AND occurred_at >= $since AND occurred_at < $until AND NOT on_default_point
GROUP BY ALL
