-- name: top_cell_rules
-- The rules that apply to the cell with Cubist's highest forecast, of those that may be shown.
WITH top_cell AS (
    SELECT cell_id, expected FROM forecasts
    WHERE forecast = $forecast AND model = 'cubist'
      AND cell_id NOT IN (SELECT cell_id FROM latest_forecast WHERE forecast = $forecast AND pooled)
    ORDER BY expected DESC, cell_id
    LIMIT 1
)
SELECT top_cell.*, r.*
FROM cubist_rules AS r JOIN cubist_rule_cells AS c USING (forecast, rule_id), top_cell
WHERE r.forecast = $forecast AND list_contains(c.cell_ids, top_cell.cell_id)
ORDER BY r.rule_id

-- name: top_cell
-- A cell's position, with the hotspot whose centre is nearest.
SELECT c.lon, c.lat, h.rank, h.label,
       $metres_a_degree * sqrt((h.lat - c.lat) ** 2 + ((h.lon - c.lon) * cos(radians(c.lat))) ** 2) AS metres
FROM cells AS c LEFT JOIN (FROM hotspots WHERE forecast = $forecast) AS h ON true
WHERE c.cell_id = $cell_id
ORDER BY metres, h.rank
LIMIT 1
