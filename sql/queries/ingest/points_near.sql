SELECT x, y, min(lon) AS lon, min(lat) AS lat, count(*) AS incidents
FROM incident_rows
WHERE reason IS NULL AND occurred_at < $before
  AND x BETWEEN $x - $reach AND $x + $reach AND y BETWEEN $y - $reach AND $y + $reach
GROUP BY x, y ORDER BY x, y
