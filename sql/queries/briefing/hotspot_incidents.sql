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
