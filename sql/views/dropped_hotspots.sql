SELECT old.* REPLACE ('dropped' AS status)
FROM forecast_summary AS s
JOIN hotspot_lists AS l USING (list_id)
JOIN hotspot_history AS old ON old.list_id = l.previous_list_id
ANTI JOIN hotspot_history AS kept ON kept.list_id = l.list_id AND kept.hotspot_id = old.hotspot_id
