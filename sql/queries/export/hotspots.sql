-- Without `caught`, which early in a period would point to single incidents.
SELECT forecast, hotspot_id, rank, label, h.district, status, period_start, period_end,
       round(expected, 4) AS expected, lower, upper, round(h.area_m2, 1) AS area_m2,
       round(lon, 6) AS lon, round(lat, 6) AS lat, list_id, replay, area.simulated, h.wkt
FROM hotspot_history AS h, area
WHERE list_id = $list_id
ORDER BY rank
