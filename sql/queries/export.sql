-- name: cells_near
-- The cell that holds a point is among those with the nearest centres.
SELECT cell_id, wkt FROM cells
ORDER BY (((lon - $lon + 540) % 360 - 180) * cos(radians($lat))) ** 2 + (lat - $lat) ** 2, cell_id
LIMIT 16

-- name: hotspots
-- Without `caught`, which early in a period would point to single incidents.
SELECT forecast, hotspot_id, rank, label, bounds, h.district, status, period_start, period_end,
       round(expected, 4) AS expected, lower, upper, round(h.area_m2, 1) AS area_m2,
       round(lon, 6) AS lon, round(lat, 6) AS lat, list_id, replay, area.simulated, round(harm, 1) AS harm, h.wkt
FROM hotspot_history AS h, area
WHERE list_id = $list_id
ORDER BY rank

-- name: list_on
-- The list in force on a day is the last one issued by then. A replay's counts only if there is no other.
SELECT list_id, period_end FROM hotspot_lists
WHERE forecast = $forecast AND period_start <= $day
ORDER BY replay, period_start DESC, list_id DESC
LIMIT 1
