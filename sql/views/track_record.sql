SELECT forecast, list_id, period_start, period_end, scored_until, matured, unknown_days,
       area_share, baseline_area_share,
       expected, lower, upper, incidents, caught, baseline_caught, final, reported_share
FROM hotspot_lists JOIN list_scores USING (list_id)
WHERE NOT replay AND withdrawn_on IS NULL
