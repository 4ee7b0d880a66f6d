-- Lists whose whole period has been scored, newest first. Those made with other settings say little of this one.
SELECT 'track_record' AS kind, t.period_start, t.period_end, t.incidents, t.caught, t.baseline_caught
FROM track_record AS t JOIN hotspot_lists AS l USING (list_id)
WHERE t.forecast = $forecast AND t.matured AND t.period_end <= $as_of AND t.incidents > 0
  AND l.settings = (SELECT settings FROM hotspot_lists WHERE list_id = $list_id)
UNION ALL
SELECT kind, period_start, period_end,
       max(value) FILTER (metric = 'incidents') AS incidents,
       max(value) FILTER (metric = 'caught' AND model = 'hotspots') AS caught,
       max(value) FILTER (metric = 'caught' AND model = 'baseline_list') AS baseline_caught
FROM metrics
WHERE forecast = $forecast AND kind = 'backtest' AND period_end <= $as_of
GROUP BY ALL
HAVING incidents > 0 AND caught IS NOT NULL AND baseline_caught IS NOT NULL
ORDER BY kind DESC, period_end DESC, period_start DESC, caught
