-- Stray rows inside a gap are left out, as they are from the forecast.
SELECT hotspot_id, occurred_at, ended_at, precision, offence, count
FROM hotspot_incidents AS i
WHERE forecast = $forecast AND occurred_at >= $since AND occurred_at < $until AND NOT on_default_point
  AND NOT EXISTS (
      FROM coverage_gaps AS g
      WHERE g.forecast = $forecast AND i.occurred_at >= g.gap_start AND i.occurred_at < g.gap_end
  )
ORDER BY hotspot_id, occurred_at, ended_at, count
