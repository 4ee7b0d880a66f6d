-- Every hotspot that has been listed, as it was last drawn.
SELECT hotspot_id, max(list_id) AS list_id, arg_max(label, list_id) AS label, arg_max(wkt, list_id) AS wkt
FROM hotspot_history WHERE forecast = $forecast AND replay = $replay
GROUP BY ALL ORDER BY hotspot_id
