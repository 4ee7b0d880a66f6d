SELECT (SELECT coalesce(max(list_id), 0) + 1 FROM hotspot_lists),
       (SELECT coalesce(max(hotspot_id), 0) + 1 FROM hotspot_history WHERE forecast = $forecast),
       (SELECT max(run_id) FROM runs)
