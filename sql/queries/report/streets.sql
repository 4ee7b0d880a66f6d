SELECT coalesce(name, '') AS name, coalesce(major, false) AS major, wkt FROM streets WHERE wkt LIKE '%LINESTRING%(%' ORDER BY ALL
