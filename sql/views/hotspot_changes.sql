WITH shown AS (SELECT forecast, list_id, previous_list_id FROM forecast_summary JOIN hotspot_lists USING (forecast, list_id)),
now AS (SELECT h.* FROM hotspot_history AS h JOIN shown USING (forecast, list_id)),
before AS (SELECT h.* FROM hotspot_history AS h JOIN shown ON h.list_id = shown.previous_list_id)
SELECT forecast, hotspot_id, now.rank, now.label, now.district,
       before.rank AS previous_rank, before.label AS previous_label, before.district AS previous_district
FROM now FULL JOIN before USING (forecast, hotspot_id)
ORDER BY forecast, now.rank, before.rank
