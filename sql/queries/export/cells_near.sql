-- The cell that holds a point is among those with the nearest centres.
SELECT cell_id, wkt FROM cells
ORDER BY ((lon - $lon) * cos(radians($lat))) ** 2 + (lat - $lat) ** 2, cell_id
LIMIT 16
