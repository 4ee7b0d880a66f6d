SELECT l.list_id, l.period_start, l.period_end, coalesce(l.offences, []) AS patterns,
       l.list_id IN (SELECT list_id FROM forecast_summary) AS in_force,
       coalesce((SELECT list(hotspot_id ORDER BY rank) FROM hotspot_history WHERE list_id = l.list_id), []) AS hotspot_ids,
       coalesce((SELECT list(wkt ORDER BY rank) FROM hotspot_history WHERE list_id = l.list_id), []) AS shapes,
       coalesce((SELECT list(wkt ORDER BY rank) FROM baseline_history WHERE list_id = l.list_id), []) AS baseline_shapes
FROM hotspot_lists AS l LEFT JOIN list_scores AS s USING (list_id)
-- The lists of a forecast that is no longer configured run their course along with the first that is.
WHERE (l.forecast = $forecast OR $forecast = $configured[1] AND NOT list_contains($configured, l.forecast)) AND (
    in_force
    OR NOT l.replay AND (s.matured IS NOT TRUE OR l.period_end > $ended_after)
       AND (s.scored_until IS NULL OR s.scored_until <= greatest($until, l.period_start))
)
ORDER BY l.list_id
