SELECT forecast, hotspot_id, min(own.period_start) FILTER (own.list_id >= joined) AS listed_since,
       count(*) FILTER (own.list_id >= joined)::INTEGER AS lists
FROM (
    SELECT *, max(list_id) FILTER (status = 'new') OVER (PARTITION BY forecast, hotspot_id, replay) AS joined
    FROM hotspot_history SEMI JOIN hotspots USING (forecast, hotspot_id, replay)
) AS own
GROUP BY forecast, hotspot_id
