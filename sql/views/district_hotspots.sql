SELECT district AS shown_to, * FROM hotspots WHERE district IS NOT NULL
UNION ALL
SELECT b.district AS shown_to, h.* FROM hotspots AS h JOIN border_hotspots AS b USING (forecast, hotspot_id)
ORDER BY forecast, shown_to, rank
