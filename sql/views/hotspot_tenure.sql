WITH after_a_break AS (
    SELECT later.list_id
    FROM hotspot_lists AS later JOIN hotspot_lists AS earlier ON earlier.list_id = later.previous_list_id
    WHERE least(earlier.period_end, earlier.withdrawn_on) < later.period_start
), own AS (
    SELECT *, max(list_id) FILTER (status = 'new' OR list_id IN (SELECT list_id FROM after_a_break))
              OVER (PARTITION BY forecast, hotspot_id, replay) AS joined
    FROM hotspot_history SEMI JOIN hotspots USING (forecast, hotspot_id, replay)
)
SELECT forecast, hotspot_id, min(period_start) FILTER (list_id >= joined) AS listed_since,
       count(*) FILTER (list_id >= joined)::INTEGER AS lists
FROM own
GROUP BY forecast, hotspot_id
